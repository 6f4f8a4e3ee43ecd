"""Waiting for a plan to reach its tenants."""

from collections.abc import Iterator
from datetime import timedelta

from tickgate import models
from tickgate.base.times import SECOND
from tickgate.cli.session import Session


def await_rollout(session: Session, name: str, timeout: timedelta | None = None) -> models.Plan:
    """Raises TimeoutError, and the roll-out goes on."""
    began, plan = session.clock.now(), session.client.plan(name)

    def tenants_reached() -> Iterator[int]:
        nonlocal plan
        seen = 0
        while plan.rollout.state != "done":
            yield from range(seen, seen := max(seen, plan.rollout.reached))
            if timeout is not None and session.clock.now() - began >= timeout:
                raise TimeoutError(f"plan {name} is still {progress_of(plan.rollout)}")
            session.clock.sleep(SECOND)
            plan = session.client.plan(name)

    session.gather(f"Rolling out {name}", tenants_reached(), plan.rollout.total)
    return plan


def progress_of(rollout: models.Rollout) -> str:
    if rollout.state == "done":
        return "done"
    doing = f"moving to {rollout.moving_to or 'no plan'}" if rollout.moving else "rolling out"
    return f"{doing}, at {rollout.reached:,} of {rollout.total:,}"


def failures_of(plan: models.Plan) -> list[str]:
    rollout = plan.rollout
    lines = [
        f"{each.tenant} lacks some of plan {plan.name}: {each.error}" for each in rollout.failures
    ]
    more = rollout.failed - len(lines)
    return [f"{rollout.failed:,} tenants lack some of plan {plan.name}"] * (more > 0) + lines
