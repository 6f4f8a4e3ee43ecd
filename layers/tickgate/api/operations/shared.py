"""Shared limits as admins see them, and the rule that ties them to jobs."""

from collections.abc import Iterable

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import etag_of
from tickgate.engine.shared import read_front, read_limit, read_shares
from tickgate.policy.lines import Line
from tickgate.policy.shared.limit import Limit
from tickgate.records import Key, Permit, Share, SharedLimit, Tenant, Wait

WAITERS_SHOWN = 50


def settings_key(call: Call, name: str) -> Key:
    return SharedLimit.key_in(call.address.scheduler, name)


def limiting_concurrency(call: Call, names: Iterable[str]) -> list[str]:
    items = call.read(keys := [settings_key(call, name) for name in names])
    found = (item for key in keys if isinstance(item := items[key], SharedLimit))
    return [limit.name for limit in found if limit.spec.concurrency is not None]


def present_limit(call: Call, settings: SharedLimit) -> models.SharedLimit:
    call.items[settings.key] = settings
    limit = read_limit(call.engine, call.address.scheduler, settings.name, call.items)
    held = [permit for permit in limit.out("slot") if not permit.returned_at]
    waiters = _waiters(call, limit)
    usage = models.SharedUsage(
        in_flight=len(held),
        starts=limit.starts,
        holders=_holders(call, held),
        waiting_tenants=sum(limit.state.waiting.values()),
        waiters=waiters,
        oldest_wait=max((waiter.oldest_wait for waiter in waiters), default=None),
    )
    etag = etag_of(settings.spec, settings.changed)
    return models.SharedLimit(
        **dict(settings.spec), name=settings.name, usage=usage, changed=settings.changed, etag=etag
    )


def _holders(call: Call, held: list[Permit]) -> list[models.Holder]:
    ages_s: dict[str, list[float]] = {}
    for permit in held:
        ages_s.setdefault(permit.tenant, []).append(call.seconds_since(permit.since))
    holders = (
        models.Holder(tenant=t, in_flight=len(a), held_for=max(a)) for t, a in ages_s.items()
    )
    return sorted(holders, key=lambda holder: -holder.in_flight)


def _waiters(call: Call, limit: Limit) -> list[models.Waiter]:
    for lane in limit.state.waiting:
        read_shares(
            call.engine, limit, read_front(call.engine, limit.state.pk, lane, WAITERS_SHOWN)[0]
        )
    in_line = (share for share in limit.shares.values() if share.in_line)
    shares = sorted(in_line, key=lambda share: (limit.turn_s(share), share.since))[:WAITERS_SHOWN]
    keys = [Tenant.key_for(call.address._replace(tenant=share.tenant).pk) for share in shares]
    items = call.read(keys)
    found = [
        (s, t) for s, key in zip(shares, keys, strict=True) if isinstance(t := items[key], Tenant)
    ]
    call.read(key for share, tenant in found for key in _heads(share, tenant))
    waiters = (_waiter(call, share, tenant) for share, tenant in found)
    return [waiter for waiter in waiters if waiter.runs]


def _lines(share: Share, tenant: Tenant) -> list[str]:
    return [name for name in tenant.lines if Line.named(name).lane == share.lane]


def _heads(share: Share, tenant: Tenant) -> list[Key]:
    return [
        Wait.key_for(tenant.pk, f"{n}#{tenant.heads.get(n)}") for n in _lines(share, tenant)[:4]
    ]


def _waiter(call: Call, share: Share, tenant: Tenant) -> models.Waiter:
    heads = (call.items[key] for key in _heads(share, tenant))
    since = min((wait.since for wait in heads if isinstance(wait, Wait)), default=share.since)
    return models.Waiter(
        tenant=share.tenant,
        weight=tenant.spec.weight,
        runs=sum(tenant.lines[name] for name in _lines(share, tenant)),
        oldest_wait=call.seconds_since(since),
    )
