"""`tickgate jobs check`: the stored work that some code could not run, were it deployed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tickgate.models import DeclaredJob


class Misfit(NamedTuple):
    tenant: str
    kind: str
    name: str
    problem: str


def misfits(holdings: dict[str, Any], declared: dict[str, DeclaredJob]) -> Iterator[Misfit]:
    tenant, stored = holdings["id"], {job["name"]: job for job in holdings["jobs"]}

    def objection(name: str, data: dict[str, Any]) -> str | None:
        code = name
        if job := stored.get(name):
            if job["target"]["type"] != "python":
                return None
            code, data = job["target"].get("job") or name, job["data"] | data
        if code not in declared:
            return f"job {code!r} does not exist"
        return declared[code].objection_to(name, data)

    for trigger in holdings["triggers"]:
        live = "job" in trigger and trigger["state"] != "finished"
        if live and (problem := objection(trigger["job"], trigger["data"])):
            yield Misfit(tenant, "trigger", trigger["name"], problem)
    for run in holdings["runs"]:
        if problem := objection(run["job"], run["data"]):
            yield Misfit(tenant, "run", run["id"], problem)
