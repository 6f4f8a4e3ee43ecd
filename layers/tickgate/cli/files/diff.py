"""Changes and notes, as `apply` prints them: what is repeated is said once."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rich.text import Text

from tickgate.base.validation import same_json
from tickgate.cli.files.changes import Change, Note
from tickgate.cli.output.layout import NAMES_SHOWN, gist, plain, some_of

_MARKS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "pause": ("~", "yellow"),
    "reset": ("~", "yellow"),
    "resend": ("?", "dim"),
    "delete": ("-", "red"),
}


def diff(changes: Iterable[Change], each: bool = False) -> Text:
    """Updates are alike whatever their names. What comes or goes is always named."""
    alike: dict[object, list[Change]] = {}
    for number, change in enumerate(changes):
        nameless = change.action == "update" or change.kind in ("tenant", "run")
        likeness = change.kind, change.action, nameless or change.name, *_details(change)
        alike.setdefault(number if each else likeness, []).append(change)
    groups = (
        group
        for found in alike.values()
        for group in ([found] if len(found) > NAMES_SHOWN else [[one] for one in found])
    )
    return Text("\n").join(map(_entry, groups))


def _entry(group: list[Change]) -> Text:
    (mark, style), (words, lines) = _MARKS[group[0].action], _details(group[0])
    first = Text("  ").join(
        [plain(f"{mark} {_subject(group)}", style), *(plain(w, "dim") for w in words)]
    )
    return Text("\n").join([first, *(plain(f"    {line}") for line in lines)])


def _subject(group: list[Change]) -> str:
    first, count = group[0], len(group)
    kind = first.kind.replace("_", " ")
    names = ["/".join(map(str, change.place[1::2])) for change in group]
    if count == 1:
        return f"{kind} {names[0]}"
    if all(change.name == first.name for change in group):
        tenants = some_of([change.tenant or "" for change in group])
        return f"{kind} {first.name} of {count:,} tenants ({tenants})"
    return f"{count:,} {kind}s ({some_of(names)})"


def _details(change: Change) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words on its own line, and the lines below it."""
    after, words, lines = change.after or {}, list[Any](), list[str]()
    if change.action == "resend":
        words = ["its secrets cannot be compared, so they are sent again"]
    elif change.action == "pause":
        words = ["paused"]
    elif change.action == "create":
        plan, schedule = after.get("plan"), after.get("schedule", {}).values()
        words = [
            plan and f"plan {plan}",
            after.get("job"),
            *schedule,
            after.get("paused") and "paused",
        ]
    elif change.action == "update":
        lines = list(_differences("", change.before, after))
    return tuple(gist(word) for word in (*words, change.effect) if word), tuple(lines)


def once_each(notes: Iterable[Note]) -> list[str]:
    alike: dict[str, list[Note]] = {}
    for note in notes:
        alike.setdefault(note.text, []).append(note)
    said: list[str] = []
    for first, *rest in alike.values():
        if len(rest) < NAMES_SHOWN:
            said += map(str, (first, *rest))
        else:
            others = some_of([note.tenant for note in rest])
            said.append(f"{first} (and so for {len(rest):,} more tenants: {others})")
    return said


def _differences(path: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = f"{path}.{key}" if path else key
            yield from _differences(inner, before.get(key), after.get(key))
    elif not same_json(before, after):
        old, new = (gist(json.dumps(each, ensure_ascii=False), 200) for each in (before, after))
        yield f"{path}: {old} -> {new}"


def summary(
    changes: list[Change], unchanged: int, dry_run: bool, finished: bool, secrets: dict[str, str]
) -> Text:
    counts = Counter(c.action if c.action in ("create", "delete") else "update" for c in changes)
    parts = [
        f"{counts[action]:,} " + (f"to {action}" if dry_run else f"{action}d")
        for action in ("create", "update", "delete")
        if counts[action]
    ]
    sentence = ", ".join([*parts, f"{unchanged:,} unchanged."])
    if not finished:
        sentence += " It stopped part of the way; applying again does the rest."
    elif dry_run or not changes:
        sentence += " Nothing was written."
    lines = [f"Signing secret of {job}, shown this once: {key}" for job, key in secrets.items()]
    return Text("\n").join([*map(plain, lines), plain(sentence, "bold")])
