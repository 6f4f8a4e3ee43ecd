"""Jobs, and the collections that an application declares them in."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import update_wrapper
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, TypeVar
from weakref import WeakSet

from pydantic import TypeAdapter

from tickgate.base.times import DurationLike, parse_duration
from tickgate.jobs.context import Context
from tickgate.jobs.signature import Signature
from tickgate.models import Declaration, Retry
from tickgate.models.fields import Name

P = ParamSpec("P")
T = TypeVar("T")

Around = Callable[[Context], AbstractContextManager[object]]
AroundFunction = TypeVar("AroundFunction", bound=Callable[[Context], Iterator[object]])
OnStart = TypeVar("OnStart", bound=Callable[[], object])


@dataclass(frozen=True)
class BoundJob:
    """A job with its data, ready to be scheduled."""

    job: "Job[..., Any]"
    data: dict[str, Any]
    """As JSON."""


@dataclass(eq=False, repr=False)
class Job(Generic[P, T]):
    """A declared job. It can still be called like the function that it wraps."""

    name: str
    function: Callable[Concatenate[Context, P], T]
    signature: Signature
    declaration: Declaration
    aliases: Sequence[str]
    share_result: bool
    home: "Jobs"

    EVERY: ClassVar[WeakSet["Job[..., Any]"]] = WeakSet()
    """In this process, so that those which were never included can be reported."""

    def __post_init__(self) -> None:
        update_wrapper(self, self.function, updated=())
        self.EVERY.add(self)

    def __repr__(self) -> str:
        return f"<job {self.name}>"

    def __call__(self, ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.function(ctx, *args, **kwargs)

    def bind(self, /, *args: P.args, **kwargs: P.kwargs) -> BoundJob:
        return BoundJob(self, self.signature.to_json(self.signature.by_name(args, kwargs)))


JobLike = BoundJob | Job[[], Any] | str
"""A job with its data, one that needs none, or the name of one."""


class Jobs(dict[str, Job[..., Any]]):
    """The jobs of an application, or of one part of it, by name."""

    def __init__(self, *jobs: Any) -> None:
        super().__init__(*jobs)
        self.parts: list[Jobs] = []
        self.included_by: Jobs | None = None
        self.arounds: list[Around] = []
        self.on_starts: list[Callable[[], object]] = []

    def job(
        self,
        name: str,
        *,
        retry: Retry | None = None,
        timeout: DurationLike = "5m",
        recover: bool = True,
        group: str | None = None,
        concurrency: int | None = None,
        concurrency_by: str | None = None,
        shared_limits: Sequence[str] = (),
        aliases: Sequence[str] = (),
        share_result: bool = False,
    ) -> Callable[[Callable[Concatenate[Context, P], T]], Job[P, T]]:
        """The name is what is stored, so it outlives any move or renaming of the function."""
        if callable(name):
            raise TypeError('a job needs a name: @jobs.job("report.send")')
        for option, names in (("aliases", aliases), ("shared_limits", shared_limits)):
            if isinstance(names, str):
                raise TypeError(f"{option}: expected a list, as [{names!r}]")
        TypeAdapter(list[Name]).validate_python([name, *aliases])

        def declare(function: Callable[Concatenate[Context, P], T]) -> Job[P, T]:
            signature = Signature(function)
            declaration = Declaration(
                retry=retry or Retry(),
                timeout=parse_duration(timeout),
                recover=recover,
                group=group,
                concurrency=concurrency,
                concurrency_by=concurrency_by,
                shared_limits=list(shared_limits),
                required=signature.required,
                optional=signature.optional,
            )
            declaration.check_key_has_limit()
            job = Job(name, function, signature, declaration, aliases, share_result, self)
            self._add([job])
            return job

        return declare

    def include(self, *parts: "Jobs") -> None:
        """Take in the jobs of other modules. This collection's hooks go around theirs."""
        for part in parts:
            if not isinstance(part, Jobs):
                raise TypeError(f"expected a Jobs, as `jobs.include(billing.jobs)`, got {part!r}")
            if any(each is self for each in part.with_parts()):
                raise ValueError("a Jobs cannot include itself")
            self._add(part.values())
            self.parts.append(part)
            part.included_by = self

    @property
    def outermost(self) -> "Jobs":
        return self if self.included_by is None else self.included_by.outermost

    def with_parts(self) -> Iterator["Jobs"]:
        yield self
        for part in self.parts:
            yield from part.with_parts()

    def around(self, hook: AroundFunction) -> AroundFunction:
        """Each job runs at the hook's `yield`, and whatever it raises is raised there."""
        if not bool(inspect.isgeneratorfunction(hook)):
            raise TypeError("expected a plain `def` that yields once; it serves async jobs too")
        self.arounds.append(contextmanager(hook))
        return hook

    def on_start(self, hook: OnStart) -> OnStart:
        """Called once in each worker, before its first job. It may be `async`."""
        self.on_starts.append(hook)
        return hook

    def _add(self, jobs: Iterable[Job[..., Any]]) -> None:
        for job in jobs:
            if self.setdefault(job.name, job) is not job:
                raise ValueError(f"job {job.name!r} is declared twice")
