"""What a run counts against, and the names of the lines in which it can wait."""

import json
import re
from typing import Literal, NamedTuple, Self

from tickgate.base.tokens import digest
from tickgate.models import JobSpec
from tickgate.records import Run


class Claim(NamedTuple):
    """One of the tenant's limits that a run counts against for as long as it has a slot."""

    scope: Literal["job", "key", "group"]
    subject: str
    """The job or the group."""
    limit: int | None
    value: str = ""
    """For a key: a digest of its value."""
    alias: str | None = None
    """The old name by which the run knows its job. Each name has a line of its own."""

    @property
    def name(self) -> str:
        return f"{self.scope}:{self.subject}" + (self.value and f":{self.value}")

    @property
    def line(self) -> str:
        return self._replace(subject=self.alias or self.subject).name


class Line(NamedTuple):
    """Spelt `claim|lane@edition`. The main line has none of the three.

    A run moves to a claim's line only when that claim is what holds it, so a full group is never
    in the way of other work. Runs that need shared limits never mix with those that don't.
    """

    claim: str = ""
    lane: str = ""
    edition: str = ""
    """New whenever a job changes what it lines up by. Nothing closes a line of an earlier edition,
    so each of its runs is judged again."""

    @classmethod
    def named(cls, name: str) -> Self:
        rest, _, edition = name.partition("@")
        claim, _, lane = rest.partition("|")
        return cls(claim, lane, edition)

    @property
    def name(self) -> str:
        return self.claim + (self.lane and f"|{self.lane}") + (self.edition and f"@{self.edition}")

    @property
    def parts(self) -> tuple[str, str, str]:
        """Its claim's scope, subject and value."""
        scope, _, subject = self.claim.partition(":")
        return (scope, *subject.rpartition(":")[::2]) if scope == "key" else (scope, subject, "")

    @property
    def job(self) -> str | None:
        scope, subject, _ = self.parts
        return subject if scope in ("job", "key") else None


def key_value(run: Run, job: JobSpec) -> str:
    """Spellings that a job cannot tell apart, as 7 and 7.0 or a UUID's cases, are one value."""
    value = (job.data | run.data).get(job.concurrency_by or "")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, str) and re.fullmatch(r"(?i)([\da-f]{4}-?){8}", value):
        value = value.lower().replace("-", "")
    return digest(json.dumps(value, sort_keys=True))[:16]
