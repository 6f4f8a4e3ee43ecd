"""The test kit's clients, which spare a test its set-up."""

from collections.abc import Callable
from typing import Any, Unpack

from tickgate.client import Client, TenantClient
from tickgate.client.options import TenantOptions
from tickgate.client.transport import Send, Transport
from tickgate.errors import NotFound
from tickgate.jobs import Job
from tickgate.models import Tenant


class Deploying(Transport):
    """Deploys a job when a request first names it by its object."""

    def __init__(
        self,
        send: Send,
        key: str | None,
        sleep: Callable[[float], None],
        deploy: Callable[[Job[..., Any]], None],
    ) -> None:
        super().__init__(send, key, sleep)
        self._deploy = deploy

    def will_use(self, job: Job[..., Any]) -> None:
        self._deploy(job)


class Onboarding(Client):
    """Onboards a tenant when it is first named."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._known = dict[str, TenantClient]()

    def tenant(self, id: str) -> TenantClient:
        if id not in self._known:
            self._known[id] = _Onboarded(self._http, self.name, id)
        return self._known[id]


class _Onboarded(TenantClient):
    """It starts pooled, to be active at once. The test did not ask for that, so a plan ends it."""

    def __init__(self, http: Transport, scheduler: str, id: str) -> None:
        super().__init__(http, scheduler, id)
        self._pooled_unasked = False
        try:
            self.get()
        except NotFound:
            self.onboard(queue="pooled")
            self._pooled_unasked = True

    def onboard(self, *, etag: str | None = None, **settings: Unpack[TenantOptions]) -> Tenant:
        return super().onboard(etag=etag, **self._as_asked(settings))

    def update(self, *, etag: str | None = None, **settings: Unpack[TenantOptions]) -> Tenant:
        return super().update(etag=etag, **self._as_asked(settings))

    def _as_asked(self, settings: TenantOptions) -> TenantOptions:
        if self._pooled_unasked and ("queue" in settings or settings.get("plan")):
            self._pooled_unasked = False
            settings.setdefault("queue", None)
        return settings
