"""Text and tables for people. All of users' text reaches the terminal through `plain`."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from rich.cells import cell_len, set_cell_size
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from tickgate import models
from tickgate.base.times import DAY, HOUR, MINUTE, SECOND, format_duration
from tickgate.cli.output.terminal import printable

_COLOURS = {
    "green": "active succeeded",
    "cyan": "reserved running provisioning",
    "yellow": "paused waiting retrying skipped snoozed",
    "red": "failed error timed_out lost deleting",
    "dim": "finished cancelled",
}
_STYLES = {word: style for style, words in _COLOURS.items() for word in words.split()}
NAMES_SHOWN = 5
LONG = 500
"""A table with more rows is only padded: fitting it to the terminal would take seconds."""


def plain(value: object, style: str = "") -> Text:
    """Neither markup nor escape sequences have any effect in it."""
    if isinstance(value, Text):
        return value
    if isinstance(value, datetime):
        value = f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z"
    elif isinstance(value, timedelta):
        value = format_duration(value)
    elif isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    return Text("" if value is None else printable(str(value)), style)


def state(name: str | None) -> Text:
    return plain(name, _STYLES.get(name or "", ""))


def gist(text: str | None, length: int = 100) -> str:
    first = (text or "").strip().partition("\n")[0]
    return first if len(first) <= length else f"{first[: length - 1]}…"


def clipped(text: str) -> Text:
    """In a table, it keeps to one line."""
    line = plain(text)
    line.no_wrap, line.overflow = True, "ellipsis"
    return line


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + ", ..." * (len(names) > NAMES_SHOWN)


def roughly(span: timedelta) -> str:
    """To two units."""
    steps = ((DAY, HOUR), (HOUR, MINUTE), (SECOND, SECOND))
    unit = next((unit for least, unit in steps if span >= least), SECOND / 1000)
    return format_duration(span // unit * unit)


def seconds(count: float | None) -> str | None:
    return None if count is None else roughly(count * SECOND)


def relative(instant: datetime | None, now: datetime) -> str:
    if instant is None:
        return ""
    if abs(instant - now) < SECOND:
        return "now"
    span = roughly(abs(instant - now))
    return f"in {span}" if instant > now else f"{span} ago"


def when(instant: datetime | None, now: datetime) -> Text | None:
    if instant is None:
        return None
    return Text.assemble(plain(instant), (f" ({relative(instant, now)})", "dim"))


def who(stamp: models.Stamp | None) -> str | None:
    return f"key {stamp.key} at {plain(stamp.at)}" if stamp else None


def pause_of(pause: models.Pause | None) -> str | None:
    if pause is None:
        return None
    scope = f"{pause.prefix}* " if pause.prefix else ""
    return f"{scope}by {who(pause.by)}" + (f": {pause.reason}" if pause.reason else "")


def table(headers: str, rows: Iterable[Sequence[object]], empty: str = "") -> RenderableType:
    """A header that ends in `~` may be narrowed to fit. Empty columns are left out."""
    cells = [[plain(cell) for cell in row] for row in rows]
    if not cells:
        return plain(empty, "dim")
    names = headers.split("|")
    kept = [index for index in range(len(names)) if any(row[index] for row in cells)]
    if len(cells) > LONG:
        heads = [plain(name.rstrip("~").upper()) for name in names]
        return _padded([[row[at].plain for at in kept] for row in (heads, *cells)])
    columns = (
        Column(names[at].rstrip("~").upper(), no_wrap=not names[at].endswith("~"), overflow="fold")
        for at in kept
    )
    grid = Table(*columns, box=None, pad_edge=False, header_style="bold dim")
    for row in cells:
        grid.add_row(*(row[index] for index in kept))
    return grid


def _padded(rows: list[list[str]]) -> Text:
    rows = [[cell.replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return Text("\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows))


def facts(**named: object) -> Table:
    """A label and a value to a line, less those that have no value."""
    grid = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for label, value in named.items():
        if value not in (None, "", {}):
            grid.add_row(label.replace("_", " ").capitalize(), plain(value))
    return grid
