"""Who is calling, and what they may do. Every such decision is made here."""

import hmac
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from tickgate.base.settings import Settings
from tickgate.base.tokens import digest
from tickgate.errors import Forbidden, Unauthorized
from tickgate.models import Allow, JobSpec, Stamp
from tickgate.models.targets import AwsTarget, EventBridgeTarget
from tickgate.models.tenants import Role
from tickgate.policy.allow import confined, objection_to_target, objection_to_use
from tickgate.policy.state import Catalogue
from tickgate.records import Address, Credential, Job, Tenant, Trigger
from tickgate.store import Store

_TOKEN = re.compile(r"tg\.([\w-]{0,64})\.([\w-]{0,64})\.(\w{12})\.\w{40}", re.ASCII)


class Need(Enum):
    NOTHING = "no key"
    ANY_KEY = "any key"
    VIEWER = "a key of this tenant, or an admin key"
    OPERATOR = "an operator key of this tenant, or an admin key"
    ADMIN = "an admin key of this scheduler"
    GLOBAL_ADMIN = "an admin key of all schedulers"


@dataclass(frozen=True)
class Principal:
    id: str
    role: Role
    scheduler: str | None = None
    tenant: str | None = None
    incarnation: str | None = None
    manages_keys: bool = True
    parent: str | None = None
    """The run whose `ctx.enqueue` is asking."""

    @property
    def admin(self) -> bool:
        return self.role == "admin"


ROOT = Principal("root", "admin")
JOB = Principal("job", "admin", manages_keys=False)
CLIENT = Principal("client", "admin", manages_keys=False)
"""Any function that was given `grant_client`."""
PLAN = Principal("plan", "admin", manages_keys=False)
"""Writes what a tenant has from its plan."""
FixedKeys = Mapping[Principal, Callable[[], str]]
"""The keys that a deployment keeps in secrets, and not in its table."""


def token_for(scheduler: str | None, tenant: str | None, key_id: str, secret: str) -> str:
    """The scope is in the token only to say where its hash is stored."""
    return f"tg.{scheduler or ''}.{tenant or ''}.{key_id}.{secret}"


def authenticate(header: str | None, store: Store, fixed: FixedKeys) -> Principal:
    scheme, _, token = (header or "").strip().partition(" ")
    if scheme.lower() != "bearer" or not (token := token.strip()):
        raise Unauthorized("expected the header `Authorization: Bearer KEY`")
    if parts := _TOKEN.fullmatch(token):
        scheduler, tenant, key_id = parts.groups()
        pk, home = Credential.partition(scheduler, tenant), Address(scheduler, tenant).pk
        items = store.read([Credential.key_for(pk, key_id), *[Tenant.key_for(home)] * bool(tenant)])
        key, owner = items.find(Credential, pk, key_id), tenant and items.find(Tenant, home)
        incarnation = (
            owner.incarnation if isinstance(owner, Tenant) and not owner.deleting else None
        )
        if key and key.incarnation == incarnation and hmac.compare_digest(key.hash, digest(token)):
            return Principal(key_id, key.role, scheduler or None, tenant or None, incarnation)
    else:
        for who, secret in fixed.items():
            if hmac.compare_digest(digest(token), digest(secret().strip())):
                return who
    raise Unauthorized("this key is unknown, or has been revoked")


def authorize(who: Principal, need: Need, scheduler: str | None, tenant: str | None) -> None:
    everywhere = who.admin and who.scheduler is None
    admin_here = everywhere or (who.admin and who.scheduler == scheduler)
    at_home = tenant is not None and (who.scheduler, who.tenant) == (scheduler, tenant)
    granted = {
        Need.ANY_KEY: True,
        Need.VIEWER: admin_here or at_home,
        Need.OPERATOR: admin_here or (at_home and who.role == "operator"),
        Need.ADMIN: admin_here,
        Need.GLOBAL_ADMIN: everywhere,
    }
    if not granted.get(need, False):
        raise Forbidden(f"this needs {need.value}")


def may_manage_keys(who: Principal) -> None:
    if not who.manages_keys:
        raise Forbidden("jobs and functions with `grant_client` cannot manage keys")


def may_override(who: Principal, stamp: Stamp | None, what: str) -> None:
    if stamp and stamp.admin and not who.admin:
        raise Forbidden(f"{what} is an admin's, and a tenant key cannot change it", "admin_owned")


def may_pass_pause(who: Principal, trigger: Trigger | None) -> None:
    """A run that is asked for by hand passes its trigger's pause, so asking needs that right."""
    if trigger and trigger.pause:
        may_override(who, trigger.pause.by, f"the pause of trigger {trigger.name!r}")
        may_override(who, trigger.changed, f"paused trigger {trigger.name!r}")


def may_use(who: Principal, allow: Allow, name: str, stored: Job | None, code: Catalogue) -> None:
    if not who.admin and (objection := objection_to_use(allow, name, stored, code.aliases)):
        raise Forbidden(objection, "not_allowed")


def may_store(who: Principal, allow: Allow, name: str, spec: JobSpec, code: Catalogue) -> None:
    if who.admin:
        return
    if objection := objection_to_target(allow, name, spec, code.aliases):
        raise Forbidden(objection, "not_allowed")
    if name in code.declared:  # It would take over the triggers that an admin wrote.
        raise Forbidden(f"{name!r} is declared in code, and only an admin can replace it")
    declared = code.declared.get(code.code_behind(name, spec) or "")
    if declared and (declared.concurrency or declared.group not in (None, spec.group)):
        raise Forbidden("that job's code has limits that a stored job would escape; use its name")
    if set(spec.shared_limits) != set(declared.shared_limits if declared else ()):
        raise Forbidden("shared_limits: only an admin can name others than the code declares")
    strictest = confined(spec, declared) if declared else spec
    for option in ("retry", "timeout", "recover"):
        if getattr(spec, option) != getattr(strictest, option):
            raise Forbidden(f"{option}: only an admin can make it looser than the code declares")


def check_not_own(spec: JobSpec, settings: Settings) -> None:
    """No key may aim a job at Tickgate itself. The job role's denies are the backstop."""
    if not isinstance(target := spec.target, AwsTarget):
        return
    name = _name_in(target.resource)
    if isinstance(target, EventBridgeTarget):
        if target.source == "tickgate":
            raise Forbidden("target.source: 'tickgate' marks Tickgate's own events", "own_resource")
        own = name == settings.event_bus
    else:
        known = (
            settings.wake_queue_url,
            settings.pooled_queue_url,
            settings.transient_queue_url,
            settings.provision_queue_url,
            settings.dead_letter_arn,
            settings.executor_arn,
        )
        own = target.SERVICE in ("lambda", "sqs") and (
            name.startswith((f"{settings.queue_prefix}-", f"{settings.queue_prefix}_"))
            or name in map(_name_in, filter(None, known))
        )
    if own:
        detail = f"target.{target.FIELD}: {name!r} is one of Tickgate's own names"
        raise Forbidden(detail, "own_resource")


def _name_in(resource: str) -> str:
    """What every spelling of a resource has in common."""
    head = r"^(arn:([^:]*:){4}(function:)?|\d{12}:function:)"
    return re.sub(head, "", resource).rpartition("/")[2].partition(":")[0]
