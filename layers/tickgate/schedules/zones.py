"""IANA time zones, from the tzdata package alone, so that every machine gives the same answer."""

import re
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from tickgate.schedules.errors import ScheduleError, quote


def zone_name(text: str) -> str:
    """The IANA spelling of a name, whatever its case and white space."""
    names = _names()
    folded = re.sub("_?/_?", "/", "_".join(text[:128].lower().split()))
    if folded in names:
        return names[folded]
    spellings = {key.rpartition("/")[2]: name for key, name in names.items()} | names
    near = get_close_matches(folded, spellings, n=1, cutoff=0.75)
    hint = f'did you mean "{spellings[near[0]]}"?' if near else 'expected one like "Europe/Paris"'
    raise ScheduleError(f"unknown time zone {quote(text)}; {hint}")


def load_zone(name: str) -> ZoneInfo:
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in (files("tzdata") / "zones").read_text("ascii").split()}
