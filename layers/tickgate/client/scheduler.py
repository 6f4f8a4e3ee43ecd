"""The client of one scheduler."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Literal, Unpack

from tickgate import models
from tickgate.base.times import InstantLike
from tickgate.client.bodies import plan_of
from tickgate.client.nearby import Wherever, nearby
from tickgate.client.options import PlanOptions
from tickgate.client.tenant import TenantClient
from tickgate.client.transport import Transport, given, segment
from tickgate.errors import NotFound
from tickgate.models.plans import Latest
from tickgate.schedules.specs import Schedule


class Client:
    """Without a URL it reaches the scheduler that runs this job, or the test kit.

    Elsewhere the URL and key default to `TICKGATE_URL` and `TICKGATE_KEY`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        scheduler: str | None = None,
        timeout_s: float = 35,
        transport: Transport | None = None,
    ) -> None:
        self._http = transport or Wherever(url, key, timeout_s)
        self._name = "default" if scheduler is None and (url or transport) else scheduler
        segment(self.name)

    @property
    def name(self) -> str:
        return nearby.scheduler if self._name is None else self._name

    @property
    def _path(self) -> str:
        return f"/v1/schedulers/{segment(self.name)}"

    def tenant(self, id: str) -> TenantClient:
        """Makes no request."""
        return TenantClient(self._http, self.name, id)

    def scheduler(self, name: str) -> "Client":
        """Another scheduler of the same deployment."""
        return type(self)(scheduler=name, transport=self._http)

    def tenants(
        self, prefix: str | None = None, *, attention: bool = False, plan: str | None = None
    ) -> Iterator[models.Tenant]:
        """With `attention`, only those that have runs in line, or are not active themselves."""
        filters = {"prefix": prefix, "attention": attention or None, "plan": plan}
        return self._http.each(models.Tenant, f"{self._path}/tenants", **filters)

    def holdings(self, tenants: Iterable[str], *, runs: bool = False) -> Iterator[models.Holdings]:
        """All that these tenants have defined, in few requests."""
        query = {"tenants": ",".join(tenants), "runs": runs or None}
        return self._http.each(models.Holdings, f"{self._path}/holdings", **query)

    def schedulers(self) -> Iterator[models.Scheduler]:
        return self._http.each(models.Scheduler, "/v1/schedulers")

    def declared_jobs(self) -> Iterator[models.DeclaredJob]:
        return self._http.each(models.DeclaredJob, f"{self._path}/jobs")

    def failures(self, since: InstantLike | None = None) -> Iterator[models.Run]:
        """Failed runs of all tenants, latest first."""
        return self._http.each(models.Run, f"{self._path}/runs", state="failed", since=since)

    def create(self, store: Literal["durable", "transient"] | None = None) -> models.Scheduler:
        """Without a `store`, a new one is durable, and one that exists stays as it is."""
        if store is None:
            with suppress(NotFound):
                return self.get()
        return self._http.request(models.Scheduler, "PUT", self._path, given(store=store))

    def get(self) -> models.Scheduler:
        return self._http.request(models.Scheduler, "GET", self._path)

    def delete(self) -> None:
        self._http.request(type(None), "DELETE", self._path)

    def pause(self, *, prefix: str | None = None, reason: str | None = None) -> models.Scheduler:
        body = given(prefix=prefix, reason=reason)
        return self._http.request(models.Scheduler, "POST", f"{self._path}/pause", body)

    def resume(self, *, prefix: str | None = None) -> models.Scheduler:
        body = given(prefix=prefix)
        return self._http.request(models.Scheduler, "POST", f"{self._path}/resume", body)

    def put_shared_limit(
        self,
        name: str,
        *,
        concurrency: int | None = None,
        rate: models.Rate | Mapping[str, Any] | None = None,
        etag: str | None = None,
    ) -> models.SharedLimit:
        """Create or replace a limit on all tenants' runs of the jobs that name it."""
        body = given(concurrency=concurrency, rate=rate)
        return self._http.request(models.SharedLimit, "PUT", self._limit(name), body, etag=etag)

    def shared_limit(self, name: str) -> models.SharedLimit:
        return self._http.request(models.SharedLimit, "GET", self._limit(name))

    def shared_limits(self) -> Iterator[models.SharedLimit]:
        return self._http.each(models.SharedLimit, f"{self._path}/shared-limits")

    def delete_shared_limit(self, name: str, *, etag: str | None = None) -> None:
        """The runs of jobs that still name it wait until it is made again."""
        self._http.request(type(None), "DELETE", self._limit(name), etag=etag)

    def _limit(self, name: str) -> str:
        return f"{self._path}/shared-limits/{segment(name)}"

    def put_plan(
        self, name: str, *, etag: str | None = None, **plan: Unpack[PlanOptions]
    ) -> models.Plan:
        """Create or replace a plan. The change then reaches its tenants in the background."""
        body = plan_of(self._http, plan)
        return self._http.request(models.Plan, "PUT", self._plan(name), body, etag=etag)

    def dry_run_plan(self, name: str, **plan: Unpack[PlanOptions]) -> models.DryRun:
        """Count whom `put_plan` would change, and write nothing."""
        path, body = self._plan(name, "dry-run"), plan_of(self._http, plan)
        ask = partial(self._http.request, models.DryRun, "POST", path, body)
        found = ask()
        while found.next:
            found = found.plus(ask(query={"cursor": found.next}))
        return found

    def plan(self, name: str) -> models.Plan:
        return self._http.request(models.Plan, "GET", self._plan(name))

    def plans(self) -> Iterator[models.Plan]:
        return self._http.each(models.Plan, f"{self._path}/plans")

    def delete_plan(self, name: str, *, etag: str | None = None) -> None:
        """Refused while it has tenants."""
        self._http.request(type(None), "DELETE", self._plan(name), etag=etag)

    def move_tenants(self, plan: str, *, to: str | None) -> models.Plan:
        """Start to move all of a plan's tenants to another, or with None off any plan."""
        return self._http.request(models.Plan, "POST", self._plan(plan, "move"), {"to": to})

    def plan_trigger(
        self, plan: str, trigger: str, *, outcome: Latest | None = None
    ) -> models.PlanTrigger:
        """The trigger's latest occurrence for each tenant. `outcome` narrows `items` only."""
        path = self._plan(plan, "triggers", trigger)
        ask = partial(self._http.request, models.PlanTrigger, "GET", path)
        page = ask(query=given(outcome=outcome))
        counts, items = Counter(page.counts), list(page.items)
        while page.next:
            page = ask(query=given(outcome=outcome, cursor=page.next))
            counts.update(page.counts)
            items += page.items
        return models.PlanTrigger(counts=counts, items=items)

    def _plan(self, *parts: str) -> str:
        return "/".join([self._path, "plans", *map(segment, parts)])

    def preview(
        self, schedule: Schedule, *, after: InstantLike | None = None, count: int = 5
    ) -> models.Preview:
        body = given(schedule=schedule, after=after, count=count)
        return self._http.request(models.Preview, "POST", "/v1/preview", body)

    def raw(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """The items of any list below the scheduler's path, as plain JSON."""
        return self._http.each(dict[str, Any], f"{self._path}/{path}", **query)

    def check_health(self) -> None:
        """Raises Unavailable unless the API and its table answer."""
        self._http.request(dict, "GET", "/healthz")

    def openapi(self) -> dict[str, Any]:
        return self._http.request(dict, "GET", "/openapi.json")

    def whoami(self) -> models.ApiKey:
        return self._http.request(models.ApiKey, "GET", "/v1/me")

    def _keys(self, all_schedulers: bool) -> str:
        return "/v1/keys" if all_schedulers else f"{self._path}/keys"

    def create_key(
        self, *, label: str | None = None, all_schedulers: bool = False
    ) -> models.NewApiKey:
        """An admin key."""
        path = self._keys(all_schedulers)
        return self._http.request(
            models.NewApiKey, "POST", path, given(label=label), repeatable=False
        )

    def keys(self, *, all_schedulers: bool = False) -> Iterator[models.ApiKey]:
        return self._http.each(models.ApiKey, self._keys(all_schedulers))

    def revoke_key(self, id: str, *, all_schedulers: bool = False) -> None:
        self._http.request(type(None), "DELETE", f"{self._keys(all_schedulers)}/{segment(id)}")
