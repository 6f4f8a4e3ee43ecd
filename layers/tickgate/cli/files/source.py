"""YAML as plain values with their lines, and back.

PyYAML's own loader reads `no` as false and `12:30` as 750, lets a repeated key win, and expands
aliases without bound. So this builds on its parser's events instead.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from typer import get_binary_stream

from tickgate.errors import Invalid

MAX_BYTES = 50_000_000
MAX_DEPTH = 50
MAX_WEIGHT = 2 * MAX_BYTES
"""Of the file with its aliases expanded: a value weighs its length, plus `NODE_WEIGHT`."""
NODE_WEIGHT = 16

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]+)?$")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_DOUBTFUL = ("yes", "no", "on", "off")

Place = tuple[str | int, ...]


@dataclass
class Source:
    name: str
    text: str
    lines: dict[Place, int] = field(default_factory=dict)

    @classmethod
    def read(cls, file: str) -> "Source":
        name = "stdin" if file == "-" else file
        with get_binary_stream("stdin") if file == "-" else Path(file).open("rb") as stream:
            raw = stream.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise Invalid(f"{name}: expected at most {MAX_BYTES // 10**6} MB; split the file")
        try:
            return cls(name, raw.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise Invalid(f"{name}:{line}: this is not UTF-8; save the file as UTF-8") from None

    def on_line(self, line: int, text: str) -> str:
        return f"{self.name}:{line}: {text}"

    def at(self, place: Sequence[str | int], text: str) -> str:
        """On the line of as much of the place as the file has."""
        known: Place = ()
        for part in place:
            known = (*known, part) if (*known, part) in self.lines else known
        return self.on_line(self.lines.get(known, 1), text)

    def load(self) -> Any:
        try:
            return _Reader(self).document()
        except yaml.MarkedYAMLError as error:
            raise Invalid(self._word(error)) from None
        except yaml.reader.ReaderError as error:
            line = self.text.encode().count(b"\n", 0, error.position) + 1
            raise Invalid(self.on_line(line, f"{error.reason}; is the file UTF-8?")) from None

    def _word(self, error: yaml.MarkedYAMLError) -> str:
        mark, began = error.problem_mark, error.context_mark
        assert mark
        near = self.text.split("\n")[max(0, mark.line - 1) : mark.line + 1]
        line = near[-1] if near else ""
        text = f"this is not YAML: {error.problem}"
        if re.match(r" *\t", line):
            text += "; indent with spaces, not tabs"
        elif "\xa0" in "".join(near):
            text += "; there is a no-break space on this line or the one before"
        elif re.search(r"(:|-|\[|,) *[*@]", line):
            text += "; text that starts with * or @ needs quotes"
        elif began and began.line != mark.line:
            text += f", {error.context} that starts on line {began.line + 1}"
        return self.on_line(mark.line + 1, text)


class _Node(NamedTuple):
    value: Any
    weight: int
    height: int


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._anchors = source, dict[str, _Node]()
        self._weight = 0
        self._events = yaml.parse(source.text, yaml.CBaseLoader)

    def _refuse(self, event: yaml.Event, text: str) -> Invalid:
        return Invalid(self._source.on_line(_line(event), text))

    def document(self) -> Any:
        value = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                found = self._node(event, ()).value
                if found is not None and value is not None:
                    raise self._refuse(event, "expected one document, but a second starts here")
                value = value if found is None else found
        return value

    def _node(self, event: yaml.NodeEvent, place: Place) -> _Node:
        self._source.lines.setdefault(place, _line(event))
        if (tag := getattr(event, "tag", None)) not in (None, "tag:yaml.org,2002:str"):
            raise self._refuse(event, f"tags are not read, got {tag}; for text, use quotes")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refuse(event, f"no anchor &{event.anchor} is complete before this")
            node = self._anchors[event.anchor]
            self._spend(event, node.weight, len(place) + node.height)
            return node
        before = self._weight
        self._spend(event, NODE_WEIGHT + len(getattr(event, "value", "")), len(place))
        if isinstance(event, yaml.ScalarEvent):
            value, children = self._scalar(event), list[_Node]()
        elif isinstance(event, yaml.MappingStartEvent):
            value, children = self._mapping(place)
        else:
            value, children = self._sequence(place)
        height = max((child.height + 1 for child in children), default=0)
        node = _Node(value, self._weight - before, height)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _spend(self, event: yaml.Event, weight: int, depth: int) -> None:
        self._weight += weight
        if self._weight > MAX_WEIGHT:
            limit = f"{MAX_WEIGHT // 10**6} MB"
            raise self._refuse(event, f"with its aliases expanded, the file is over {limit} here")
        if depth > MAX_DEPTH:
            raise self._refuse(event, f"expected nesting at most {MAX_DEPTH} deep")

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        text = event.value
        if event.style or event.tag:
            return text
        if text.lower() in _DOUBTFUL:
            meaning = "true" if text.lower() in ("yes", "on") else "false"
            raise self._refuse(event, f'{text} is ambiguous: write {meaning}, or "{text}" for text')
        return json.loads(text) if _NUMBER.match(text) else _WORDS.get(text.lower(), text)

    def _sequence(self, place: Place) -> tuple[Any, list[_Node]]:
        items: list[_Node] = []
        while isinstance(event := next(self._events), yaml.NodeEvent):
            items.append(self._node(event, (*place, len(items))))
        return [item.value for item in items], items

    def _mapping(self, place: Place) -> tuple[Any, list[_Node]]:
        """A key is always text, as it was written."""
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        children, lines = [], self._source.lines
        while isinstance(key := next(self._events), yaml.NodeEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._refuse(key, "expected a name before the colon")
            if (inner := (*place, key.value)) in lines:
                raise self._refuse(key, f"{key.value!r:.80} is on line {lines[inner]} already")
            lines[inner] = _line(key)
            self._spend(key, len(key.value), len(inner))
            start = next(self._events)
            assert isinstance(start, yaml.NodeEvent)
            children.append(child := self._node(start, inner))
            if key.value != "<<" or key.style:
                own[key.value] = child.value
                continue
            for each in reversed(child.value) if isinstance(child.value, list) else [child.value]:
                if not isinstance(each, dict):
                    raise self._refuse(key, "expected << to be given a mapping, or a list of them")
                merged.update(each)
        return merged | own, children


def _line(event: yaml.Event) -> int:
    assert event.start_mark
    return int(event.start_mark.line) + 1


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
# Text is quoted if either YAML's usual rules or those above would read it as something else.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-0123456789"))
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:bool", re.compile(f"(?i)({'|'.join([*_WORDS, *_DOUBTFUL])})$"), None
)


def dump(value: Any, as_json: bool = False) -> str:
    """Accents stay legible, and what cannot be seen is escaped."""
    if as_json:
        text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    else:
        text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    unseen = (each for each in set(text) if "\x7f" <= each <= "\uffff" and not each.isprintable())
    return text.translate({ord(each): f"\\u{ord(each):04x}" for each in unseen})
