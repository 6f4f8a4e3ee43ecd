"""The client's arguments, as parts of a request's body."""

from collections.abc import Mapping
from typing import Any

from tickgate.base.validation import Model
from tickgate.client.options import PlanOptions
from tickgate.client.transport import Transport
from tickgate.jobs import BoundJob, Job, JobLike
from tickgate.models.fields import check_json


def work_of(http: Transport, job: JobLike, data: Mapping[str, Any] | None) -> dict[str, Any]:
    if isinstance(job, str):
        return {"job": job, "data": check_json(dict(data or {}))}
    bound = job if isinstance(job, BoundJob) else BoundJob(job, {})
    http.will_use(bound.job)
    more = bound.job.signature.to_json(data or {})
    return {"job": bound.job.name, "data": check_json(bound.data | more)}


def as_given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without a model's defaults, which the API would take for given."""
    return {
        name: value.model_dump(mode="json", exclude_unset=True)
        if isinstance(value, Model)
        else value
        for name, value in fields.items()
    }


def plan_of(http: Transport, options: PlanOptions) -> dict[str, Any]:
    body: dict[str, Any] = dict(options)
    if isinstance(jobs := options.get("jobs"), Mapping):
        body["jobs"] = as_given(jobs)
    if isinstance(triggers := options.get("triggers"), Mapping):
        body["triggers"] = {name: _trigger_of(http, each) for name, each in triggers.items()}
    return body


def _trigger_of(http: Transport, trigger: object) -> object:
    if isinstance(trigger, Mapping) and isinstance(trigger.get("job"), Job | BoundJob):
        return {**trigger, **work_of(http, trigger["job"], trigger.get("data"))}
    return trigger
