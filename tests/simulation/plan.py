"""What a seed is about: its pace, its size, its faults, and what its users do.

A seed that drew evenly from everything would seldom do two related things to one trigger. So each
has a theme, a few jobs and a few kinds of fault.
"""

from dataclasses import dataclass, replace
from random import Random

from tests.simulation.aws.chaos import ODDS
from tests.simulation.users import damage, jobs, plans, runs, schedulers, sharing, tenants, triggers
from tests.simulation.users.user import ACTIONS

OVERLAPS = ["buffer_one", "buffer_all", "buffer_all", "allow", "skip", "cancel_previous"]
REPEATING = ["every", "cron", "rrule"]
SHAPES = [*REPEATING, "counted", "at", "local_at", "yearly"]
JOBS = ["work", "once", "brief", "serial", "report", "stored"]
QUICK = {"seconds": 0.01}
BEHAVIOURS = [QUICK] * 4 + [{"seconds": each} for each in (0.2, 1, 4, 12)]
FAILING = [{"aborts": True}, {"aborts": True}, {"fails": 1}, {"fails": 9}]
BEHAVIOURS += [*FAILING, {"crashes": 1}, {"crashes": 9}, {"steps": 2}]
PAUSES = [tenants.pause_tenant, triggers.pause_trigger, schedulers.pause_scheduler]
SHARING = ["query", "query", "call", "both", "sync", "stored"]
TIMED = [{"seconds": each} for each in (0.2, 1, 1, 4)]
ROLL_OUTS = [plans.edit_plan, plans.meddle_with_a_roll_out]
ROLL_OUTS += [plans.move_a_tenant, plans.move_all_tenants]
LIMIT_EDITS = [sharing.put_shared_limit, sharing.lower_shared_limit, sharing.delete_shared_limit]


@dataclass
class Plan:
    actions: list
    beats: tuple = (5, 5, 60, 1200)
    """Seconds between firings, to choose from."""
    length: int = 10
    """In beats."""
    deeds: int = 8
    opening: list = ()
    """Actions with which the storm begins."""
    rush: int = 3
    """How many runs each tenant asks for, when all do at once."""
    jobs: list = tuple(JOBS)
    behaviours: list = tuple(BEHAVIOURS)
    shapes: list = (*REPEATING, *SHAPES)
    overlaps: list = tuple(OVERLAPS)
    # The odds of each of these, and once the plan is drawn, whether it has it.
    rate: float = 0.1
    batches: float = 0.3
    operators: float = 0.25
    backlog: float = 0.03
    outage: float = 0.08
    month: float = 0.03
    """A wait that outlasts the history."""
    shared: float = 0
    """Limits that all tenants share, which jobs may name."""
    calm: float = 0
    """No faults in requests or messages."""
    tenants: tuple = (1, 1, 1, 2, 2, 4)
    members: tuple = (0,)
    """How many tenants are on plans, to choose from."""
    customers: tuple = (0,)
    """How many values a job's key takes, to choose from."""
    crowd: tuple = (0,)
    """How many triggers are due together, to choose from."""
    lines: tuple = (0,)
    """How many jobs have a limit, and a line, of their own."""

    theme: str = ""
    beat: int = 0
    odds: dict | None = None

    @property
    def end(self):
        return self.length * self.beat

    @property
    def damage(self):
        return self.theme.startswith("damage")


# fmt: off
THEMES = {
    "anything": (16, Plan(list(ACTIONS), deeds=12)),
    "anything shared": (6, Plan(
        list(ACTIONS), deeds=12, jobs=[*SHARING, "keyed", "work"], shared=1, customers=(3,),
        beats=(5, 5, 60), tenants=(2, 3))),
    "shared limits": (8, Plan(
        [*LIMIT_EDITS, sharing.rush, sharing.rush, sharing.change_weight, runs.cancel, runs.retry,
                 tenants.change_concurrency, tenants.change_rate, *PAUSES],
        opening=[sharing.rush], jobs=[*SHARING, "work"], shared=1, tenants=(2, 3, 4), beats=(5,),
        length=6, deeds=6, behaviours=[*TIMED, *BEHAVIOURS], customers=(3,))),
    "jobs that share": (4, Plan(
        [jobs.put_job, jobs.put_job, jobs.delete_job, jobs.deploy_other_limits,
                 jobs.deploy_other_limits, jobs.deploy_without_a_job, sharing.rush, *LIMIT_EDITS],
        opening=[sharing.rush], jobs=[*SHARING, "work", "keyed"], shared=1, tenants=(1, 2, 3),
        beats=(5,), length=5, deeds=6, behaviours=TIMED, customers=(3,))),
    "tenants that share": (3, Plan(
        [tenants.recreate_tenant, tenants.recreate_tenant, sharing.rush, tenants.change_queue,
                 sharing.lower_shared_limit],
        opening=[sharing.rush], jobs=SHARING[:4], shared=1, tenants=(2, 3), beats=(5,), length=5,
        deeds=5, behaviours=[*TIMED, {"seconds": 12}])),
    "fair shares": (3, Plan(
        [sharing.change_weight, runs.enqueue_many], opening=[sharing.rush], rush=25, calm=0.8,
        jobs=SHARING[:4], shared=1, tenants=(2, 3), beats=(60,), length=1, deeds=1, rate=0,
        behaviours=TIMED, shapes=["yearly"], batches=0)),
    "a long line of tenants": (1, Plan(
        [sharing.change_weight, tenants.recreate_tenant, *LIMIT_EDITS], opening=[sharing.rush],
        rush=2, jobs=SHARING[:4], shared=1, tenants=(20, 30), beats=(5,), length=4, deeds=3,
        behaviours=TIMED, shapes=["yearly"])),
    "keys": (4, Plan(
        [runs.enqueue_many, runs.enqueue_many, runs.cancel, runs.debounce, jobs.put_job,
                 jobs.deploy_other_limits, tenants.change_concurrency],
        opening=[sharing.rush], rush=8, jobs=["keyed", "keyed", "stored"], customers=(2, 4),
        tenants=(1,), beats=(5,), length=5, deeds=5, behaviours=[QUICK, *TIMED, {"seconds": 12}])),
    "many keys": (1, Plan(
        [runs.enqueue_many, tenants.change_concurrency], opening=[sharing.rush], rush=75,
        jobs=["keyed", "sync"], shared=1, customers=(60,), tenants=(1,), beats=(5,), length=4,
        deeds=3, behaviours=TIMED, shapes=["yearly"], rate=0)),
    "debounce": (5, Plan(
        [runs.debounce] * 5 + [runs.cancel, runs.retry, runs.repeat_keys,
                 tenants.change_concurrency, tenants.pause_tenant, sharing.lower_shared_limit],
        jobs=["work", "keyed", "query", "single", "former"], shared=1, customers=(3,),
        tenants=(1,), beats=(5,), length=4, deeds=6)),
    "plans": (8, Plan(
        [*ROLL_OUTS, *ROLL_OUTS, plans.join_a_plan, plans.erase_a_member, plans.override_a_setting,
                 plans.refuse_some_of_a_plan, *[plans.pause_a_plans_trigger, plans.detach] * 2],
        members=(2, 3, 5), beats=(5, 5, 60), length=5, deeds=12, tenants=(1,), shapes=["yearly"])),
    "a plan of many tenants": (0.4, Plan(
        ROLL_OUTS, members=(30, 30, 120), beats=(60,), length=2, deeds=3, tenants=(1,),
        shapes=["yearly"])),
    "limits": (12, Plan(
        [tenants.change_concurrency, tenants.change_concurrency, tenants.change_group_limit,
                 runs.retry, runs.retry, runs.cancel, triggers.edit_trigger, runs.enqueue],
        behaviours=[*BEHAVIOURS, *FAILING * 3], shapes=REPEATING)),
    "pauses": (12, Plan(
        [*PAUSES, tenants.change_concurrency, triggers.respell_schedule, triggers.backfill],
        length=16, deeds=5, shapes=REPEATING, behaviours=[QUICK], backlog=0.25, outage=0.2,
        beats=(5, 60, 60, 1200))),
    "a backlog": (2, Plan(
        [triggers.edit_trigger], length=14, deeds=1, beats=(60,), shapes=REPEATING,
        behaviours=[QUICK], backlog=1, rate=0)),
    "a full buffer": (2, Plan(
        [tenants.pause_while_held] * 3 + [tenants.change_concurrency, *PAUSES], length=48,
        deeds=4, beats=(5, 60), shapes=REPEATING, behaviours=[QUICK], overlaps=["buffer_all"],
        operators=0)),
    "edits between merges": (2, Plan(
        [triggers.edit_trigger], deeds=4, beats=(5,), shapes=REPEATING, jobs=["serial"],
        behaviours=[{"seconds": 12}], overlaps=["buffer_one"], operators=0)),
    "stopping": (9, Plan(
        [*PAUSES, runs.cancel, runs.cancel, triggers.delete_triggers, runs.enqueue_many,
                 runs.enqueue_many],
        jobs=["work"], behaviours=[{"seconds": 0.05}, {"seconds": 0.2}], batches=0.9, length=6)),
    "rates": (8, Plan(
        [tenants.change_rate, runs.enqueue, runs.enqueue_many, runs.cancel, *PAUSES[:2]],
        rate=1, length=6, deeds=6, behaviours=[QUICK, {"seconds": 1}])),
    "jobs": (11, Plan(
        [jobs.put_job, jobs.delete_job, jobs.deploy_other_limits, jobs.rename_a_job,
                 jobs.deploy_without_a_job, jobs.run_older_code, tenants.change_group_limit,
                 tenants.narrow_allow, runs.enqueue, runs.repeat_keys, jobs.leave_a_closed_group],
        jobs=["report", "narrow", "stored", "serial"], operators=0.5, length=6, deeds=6,
        month=0.1)),
    "arguments": (5, Plan(
        [jobs.deploy_other_arguments, jobs.deploy_other_arguments, triggers.edit_trigger,
                 triggers.edit_trigger, runs.enqueue, runs.cancel, runs.retry, PAUSES[1]],
        jobs=["work", "single", "former", "stored"], beats=(5, 60), length=6, deeds=6,
        behaviours=[QUICK, {"size": "large"}, {"size": "large", "fails": 1}], shapes=REPEATING)),
    "aliases": (2, Plan(
        [runs.enqueue, runs.enqueue_many, jobs.deploy_other_limits], jobs=["single", "former"],
        beats=(5,), length=4, deeds=5, behaviours=[{"seconds": 1}, {"seconds": 4}])),
    "children": (5, Plan(
        [runs.enqueue, runs.retry, runs.cancel, tenants.recreate_tenant, *PAUSES[:2]],
        jobs=["work", "brief"], beats=(5, 60), length=4, deeds=6,
        behaviours=[{"children": 2} | each for each in (QUICK, {"fails": 2}, {"fails": 9})])),
    "timing": (12, Plan(
        [tenants.change_zone, tenants.change_zone, tenants.put_calendar, triggers.reschedule,
                 triggers.put_trigger, triggers.respell_schedule, tenants.pause_tenant],
        beats=(60, 1200, 7200), shapes=SHAPES, behaviours=[QUICK])),
    "history": (4, Plan(
        [runs.enqueue, runs.repeat_keys, triggers.backfill, triggers.repeat_backfills,
                 triggers.run_now, tenants.pause_tenant, tenants.change_concurrency],
        length=5, shapes=REPEATING, month=0.7)),
    "tenants": (4, Plan(
        [tenants.recreate_tenant, tenants.change_queue, triggers.put_trigger, runs.enqueue,
                 jobs.put_job],
        operators=0.7, beats=(5, 60), length=6, deeds=6)),
    "busy tenants": (3, Plan(
        [tenants.get_busy] * 8 + [tenants.change_queue, tenants.recreate_tenant], beats=(60,),
        length=6, deeds=2, jobs=["work"], behaviours=[QUICK], rate=0)),
    "timers": (4, Plan(
        [schedulers.set_timers] * 3 + [jobs.run_older_code], jobs=["work"], batches=0.8,
        operators=0.6, beats=(5,), length=3, deeds=3)),
    "damage": (4, Plan(
        [damage.damage_bookkeeping, damage.damage_bookkeeping, damage.damage_runs,
                 damage.damage_a_trigger, runs.enqueue_many, tenants.change_concurrency],
        beats=(5, 60), length=6, deeds=6, crowd=(0, 6, 12))),
    "damage to what is shared": (5, Plan(
        [damage.damage_a_limits_bookkeeping] * 3 + [damage.damage_a_shared_limit, sharing.rush,
                 damage.damage_asks, damage.damage_bookkeeping, damage.damage_runs],
        opening=[sharing.rush], jobs=SHARING[:4], shared=1, tenants=(2, 3), beats=(5,), length=4,
        deeds=6, behaviours=[*TIMED, {"seconds": 12}])),
    "damage to debouncing": (1, Plan(
        [runs.debounce, damage.damage_debouncing], opening=[runs.debounce], jobs=["work"],
        tenants=(1,), beats=(5,), length=3, deeds=5)),
    "damage behind a buffer": (2, Plan(
        [damage.damage_a_trigger], beats=(5,), deeds=2, shapes=REPEATING, jobs=["serial"],
        behaviours=[{"seconds": 12}], overlaps=["buffer_all"], rate=0)),
    "damage to many slots": (0.5, Plan(
        [damage.damage_many_runs], beats=(5,), length=3, deeds=2, jobs=["work"],
        behaviours=[QUICK], batches=0, rate=0)),
    "a crowd": (2, Plan(
        [triggers.delete_triggers, triggers.delete_triggers, *PAUSES[:2], tenants.change_zone],
        beats=(60, 1200), length=3, deeds=3, crowd=(26, 50, 50), jobs=["narrow", "work"],
        behaviours=[QUICK], rate=0)),
    "many lines": (1.2, Plan(
        [runs.enqueue, runs.enqueue_many, tenants.change_concurrency], beats=(5,), length=4,
        deeds=4, lines=(12, 30, 30), behaviours=[{"seconds": 0.5}, {"seconds": 2}], rate=0)),
    "a flood": (0.8, Plan(
        [runs.enqueue, tenants.pause_tenant], beats=(60,), length=1, deeds=1,
        crowd=(120, 120, 250, 500), jobs=["work"], behaviours=[QUICK, {"seconds": 1}], batches=0.5,
        rate=0)),
}
"""Each with its weight."""
# fmt: on


def draw(chance: Random):
    (theme,) = chance.choices(list(THEMES), [weight for weight, _ in THEMES.values()])
    plan = replace(THEMES[theme][1], theme=theme)
    unwanted = [damage.__name__] * (not plan.damage) + [plans.__name__] * (not any(plan.members))
    plan.actions = [each for each in plan.actions if each.__module__ not in unwanted]
    plan.beat = chance.choice(plan.beats)
    plan.jobs = chance.sample(plan.jobs, min(len(plan.jobs), chance.randint(1, 3)))
    for name in ("rate", "batches", "backlog", "outage", "month", "shared", "calm"):
        setattr(plan, name, chance.random() < getattr(plan, name))
    # A shared limit that has tenants in line is woken each minute, which is dear for a month.
    plan.month &= not (plan.damage or plan.shared)
    for name in ("tenants", "members", "customers", "crowd", "lines"):
        setattr(plan, name, chance.choice(getattr(plan, name)))
    # Where nothing goes wrong, the checks can be at their strictest.
    share = 0 if plan.calm else chance.choice([0, 0, 0.2, 0.6, 1])
    plan.odds = {name: odds for name, odds in ODDS.items() if chance.random() < share}
    if chance.random() < 0.5:
        plan.odds["frozen monotonic clock"] = 1
    return plan
