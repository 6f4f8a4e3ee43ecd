"""All that a tenant has, for reading many at once and for moving one."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, WithJsonSchema

from tickgate.base.times import Instant
from tickgate.base.validation import Model
from tickgate.models.fields import Data, Name, Priority, check_json, matching
from tickgate.models.jobs import StoredJob
from tickgate.models.runs import RUNS_PER_REQUEST
from tickgate.models.tenants import Count, Tenant
from tickgate.models.triggers import BrokenTrigger, Calendar, Trigger

TENANTS_PER_REQUEST = 100
"""Their ids fit in the 10 KB that API Gateway allows a request's line and headers."""

_RUN_ID = r"[0-9a-f]{24,25}"
RunId = Annotated[
    str,
    matching(_RUN_ID, "a run's id"),
    WithJsonSchema({"type": "string", "pattern": f"^{_RUN_ID}$"}),
]


class RunSpec(Model):
    """What a direct run takes with it to another deployment."""

    job: Name
    at: Instant
    data: Data = {}
    priority: Priority = 0
    key: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    fingerprint: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """Of the request that gave it its key, so that the same request still gives this run."""
    checkpoint: Annotated[Any, AfterValidator(check_json)] = None
    snoozes: Count = 0


class IdentifiedRun(RunSpec):
    id: RunId


class UnfinishedRun(IdentifiedRun):
    movable: bool
    """It is a direct run, and has no slot."""


class RunImport(Model):
    items: Annotated[list[IdentifiedRun], Field(min_length=1, max_length=RUNS_PER_REQUEST)]
    dry_run: StrictBool = False
    """Only say which are new."""


class Imported(Model):
    created: list[str]
    existing: list[str]


class Holdings(Model):
    id: str
    tenant: Tenant | None = None
    """None if there is no such tenant."""
    complete: bool = True
    """If not, the tenant has too much for this answer, and the lists below are left empty."""
    calendars: list[Calendar] = []
    jobs: list[StoredJob] = []
    triggers: list[Trigger | BrokenTrigger] = []
    """Without their `last_run`."""
    runs: list[UnfinishedRun] = []
