"""Checks on the construct's options, so that a mistake fails the synth and not the deploy."""

import re
from collections.abc import Mapping, Sequence


def check_range(name: str, value: int | None, least: int, most: int | None = None) -> None:
    if value is not None and (value < least or (most is not None and value > most)):
        expected = f"{least} or more" if most is None else f"{least} to {most}"
        raise ValueError(f"{name}: expected {expected}, got {value}")


def check_lists(**options: Sequence[str]) -> None:
    for name, value in options.items():
        if isinstance(value, str):
            raise ValueError(f"{name}: expected a list, such as [{value!r}]")


def check_variables(environment: Mapping[str, object], secrets: Mapping[str, object]) -> None:
    for option, names in {"environment": environment, "secrets": secrets}.items():
        for name in names:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]+", name):
                raise ValueError(f"{option}: {name!r} is not a name that Lambda allows a variable")
            if name.startswith("TICKGATE_") and name not in ("TICKGATE_URL", "TICKGATE_KEY"):
                raise ValueError(f"{option}: {name} is reserved for Tickgate's own settings")
    if both := environment.keys() & secrets.keys():
        raise ValueError(f"secrets: {', '.join(sorted(both))} is also in `environment`")
