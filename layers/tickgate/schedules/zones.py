"""IANA time zones, from the tzdata package alone, so that every machine gives the same answer."""

import re
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from tickgate.model import suggestion
from tickgate.schedules.errors import ScheduleError, quote


def zone_name(text: str) -> str:
    """The IANA spelling of a name, whatever its case and white space."""
    names = _names()
    folded = re.sub("_?/_?", "/", "_".join(text[:128].lower().split()))
    if folded in names:
        return names[folded]
    by_city = {key.rpartition("/")[2]: name for key, name in names.items()}
    hint = suggestion(folded, by_city | names)
    hint = re.sub('"(.+)"', lambda near: quote((by_city | names)[near[1]]), hint)
    raise ScheduleError(
        f"unknown time zone {quote(text)}" + (hint or '; expected a name like "Europe/Paris"')
    )


def load_zone(name: str) -> ZoneInfo:
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in (files("tzdata") / "zones").read_text("ascii").split()}
