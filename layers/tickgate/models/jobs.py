"""Jobs: what to do, and how hard to try."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, model_validator

from tickgate.base.times import HOUR, MINUTE, SECOND, Duration, DurationLike, format_duration
from tickgate.base.validation import Model, suggestion
from tickgate.models.envelopes import FromPlan, Stamp
from tickgate.models.fields import Concurrency, Data, Name
from tickgate.models.schemas import Checker
from tickgate.models.targets import PythonTarget, Target

# A Lambda invocation has 15 minutes, and the executor needs one for itself.
LONGEST_TIMEOUT = 14 * MINUTE


def _check_timeout(timeout: timedelta) -> timedelta:
    if not timedelta(0) < timeout <= LONGEST_TIMEOUT:
        raise ValueError(
            f"expected more than 0s and at most 14m, got {format_duration(timeout)}; "
            "longer work can raise Snooze with a checkpoint"
        )
    return timeout


def _check_shared_limits(names: list[str]) -> list[str]:
    if len(distinct := list(dict.fromkeys(names))) > 2:
        raise ValueError(f"expected at most two shared limits, got {len(distinct)}")
    return distinct


class Retry(Model):
    """Up to `attempts` tries. The wait starts at `delay` and grows by `factor` to `max_delay`."""

    attempts: Annotated[StrictInt, Field(ge=1, le=100)] = 5
    delay: Duration = 30 * SECOND
    factor: Annotated[float, Field(ge=1, le=10)] = 2
    max_delay: Duration = 24 * HOUR
    jitter: StrictBool = True

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            attempts: int = ...,
            delay: DurationLike = ...,
            factor: float = ...,
            max_delay: DurationLike = ...,
            jitter: bool = ...,
        ) -> None: ...


class JobOptions(Model):
    retry: Retry = Retry()
    timeout: Annotated[Duration, AfterValidator(_check_timeout)] = 5 * MINUTE
    recover: StrictBool = True
    group: Name | None = None
    concurrency: Annotated[Concurrency, Field(ge=1)] | None = None
    concurrency_by: Annotated[str, Field(min_length=1, max_length=128)] | None = None
    """A field of the data. `concurrency` then applies to each of its values."""
    shared_limits: Annotated[list[Name], AfterValidator(_check_shared_limits)] = []

    def check_key_has_limit(self) -> None:
        """Not a validator, since a stored job may take its `concurrency` from the code."""
        if self.concurrency_by and not self.concurrency:
            raise ValueError("concurrency_by: expected a `concurrency` too, for each value")

    @property
    def lines_up_by(self) -> tuple[object, ...]:
        """All that decides which line its runs wait in."""
        return self.group, self.concurrency_by, *self.shared_limits


class JobSpec(JobOptions):
    target: Target
    data: Data = {}

    @model_validator(mode="before")
    @classmethod
    def _be_an_object(cls, value: object) -> object:
        """Pydantic's own error would repeat the value, with any secret in it."""
        if not isinstance(value, dict | JobSpec):
            raise ValueError(f"expected an object, got a {type(value).__name__}")
        return value


class Declaration(JobOptions):
    """A job declared in code, as the manifest describes it."""

    required: list[str] = []
    optional: list[str] | None = None
    """None where the function takes `**kwargs`."""

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        if problem := self.objection_to_key(self):
            raise ValueError(problem)
        return self

    def objection_to_key(self, options: JobOptions) -> str | None:
        """A misspelt field would put every run under one value."""
        name, known = options.concurrency_by, [*self.required, *(self.optional or [])]
        if name and self.optional is not None and name not in known:
            return f"concurrency_by: the job takes no {name!r:.80}{suggestion(name, known)}"
        return None

    def objection(self, given: set[str]) -> str | None:
        """What the function would have against being called with these arguments."""
        known = [*self.required, *(self.optional or [])]
        if self.optional is not None and (unknown := sorted(given - set(known))):
            return f"takes no {unknown[0]!r:.80}{suggestion(unknown[0], known)}"
        if missing := [name for name in self.required if name not in given]:
            return f"needs {', '.join(map(repr, missing))}"
        return None

    @cached_property
    def spec(self) -> JobSpec:
        options = {name: getattr(self, name) for name in JobOptions.model_fields}
        return JobSpec(target=PythonTarget(type="python"), **options)


class StoredJob(FromPlan, JobSpec):
    name: str
    changed: Stamp
    etag: str


class DeclaredJob(Declaration):
    name: str
    aliases: list[str] = []
    share_result: bool = False
    data_schema: dict[str, Any] | None = None
    """JSON Schema."""
    result_schema: dict[str, Any] | None = None

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.data_schema or {})

    def objection_to(self, job: str, data: Mapping[str, Any], whole: bool = True) -> str | None:
        """Why it cannot take this data when it is run as `job`. A stored job's is not `whole`."""
        if problem := self.objection({*data, *(() if whole else self.required)}):
            return f"data: job {job!r} {problem}"
        return self.checker.objection(data) if data and self.data_schema else None


def by_every_name(jobs: Iterable[DeclaredJob]) -> dict[str, DeclaredJob]:
    return {name: job for job in jobs for name in (job.name, *job.aliases)}
