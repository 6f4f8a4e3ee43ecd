"""The jobs that the simulated team deploys. All have one function, in one of two versions."""

from functools import cache

from tests.world.work import work
from tickgate import Jobs, Retry

ALIASES = {"former": "single"}


def _loose(ctx, *, size: int | str = 0, children: int = 0, **rest) -> str:
    for _ in range(children * (ctx.scheduler == "default")):
        ctx.enqueue("spare", data={"tenant": rest["tenant"], "child": True})
    ctx.progress(ctx.attempt)
    work(ctx, **rest)
    return f"{ctx.run_id} {ctx.attempt}"


def _strict(ctx, *, size: int = 0, children: int = 0, **rest) -> str:
    return _loose(ctx, children=children, **rest)


@cache
def job(name, limited=None, strict=False):
    options = {
        "once": {"retry": Retry(attempts=1), "recover": False},
        "brief": {"retry": Retry(attempts=2, delay=1), "timeout": "3s"},
    }.get(name, {"retry": Retry(attempts=3, delay=4)})
    aliases = [old for old, new in ALIASES.items() if new == name]
    declare = Jobs().job(name, aliases=aliases, **options, **(limited.options if limited else {}))
    return declare(_strict if strict else _loose)
