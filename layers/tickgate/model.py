"""The base of everything that a user writes: immutable, and strict about unknown fields."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator

FROM_TICKGATE = {"from_tickgate": True}
"""Validation context for Tickgate's own answers, to which a later release may add fields."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A tail for an error message that names the nearest known word, if one is near."""
    nearest = get_close_matches(word[:128].lower(), list(known), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _know_every_field(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, dict):
            return value
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [name for name in value if name not in known]
        if not unknown:
            return value
        if info.context == FROM_TICKGATE:
            return {name: value[name] for name in value if name in known}
        hint = suggestion(str(unknown[0]), known) or f"; expected one of {', '.join(known)}"
        raise ValueError(f"unknown field {unknown[0]!r:.80}{hint}")
