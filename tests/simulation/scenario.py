"""One seed's story: a storm, a lull in which nothing is put right, and then calm."""

import random
from collections import Counter
from contextlib import suppress
from functools import partial
from unittest.mock import patch

from tests.simulation.aws.chaos import Chaos
from tests.simulation.aws.deployment import Runaway
from tests.simulation.checks import Checker
from tests.simulation.checks.stalls import PATIENCE_S
from tests.simulation.model.plans import Plans
from tests.simulation.model.story import Limited, Story, Tenant
from tests.simulation.model.timing import DAY_S, Timing
from tests.simulation.model.trace import slots_in
from tests.simulation.plan import draw
from tests.simulation.users import jobs, plans, runs, schedulers, sharing, tenants, triggers
from tests.simulation.users.user import Gone, User

LONGEST_STALL_S = 25
IDS = ["acme", "zeta", "nova", "orbit", *(f"firm{number}" for number in range(26))]
MOMENTS = {
    "as a slot is taken": lambda slot: not slot.owner,
    "as a slot starts": lambda slot: slot.owner,
}


class Scenario:
    def __init__(self, settings, seed):
        self.settings, self.chance = settings, random.Random(seed)
        self.plan, self.story, self.reached = draw(self.chance), Story(Plans()), Counter()
        self.being_changed, self.unhindered_admins, self.at_work = set(), [], 0

    def play(self):
        """Gives the checker, with its findings."""
        with patch("tickgate.base.tokens.chance", random.Random(self.chance.random())):
            self.world = Chaos(self.settings, self.chance, self.plan.odds)
            self.checker = Checker(self.world, self.story)
            try:
                self._play()
            except Runaway as error:
                self.checker.violations["requests_are_in_proportion_to_work"].append(str(error))
            finally:
                self.world.close()
        return self.checker

    def _play(self):
        self._as_admin(self._set_up)
        self._storm()
        self._lull()
        if self.plan.month and not self.checker.violations:
            self._month()
        # Once something has stalled, what follows would only repeat it at great cost.
        if not self.checker.violations:
            self._as_admin(self._put_right)
            self._lull()
            self.world.advance(DAY_S)  # A change of zone may have put a one-shot off by hours.
            self.checker.look()
            self.checker.look_at_the_end()
        self.checker.look_back()

    # Users.

    def _start(self, work):
        def counted():
            try:
                with suppress(Gone):
                    work()
            finally:
                self.at_work -= 1

        self.at_work += 1
        self.world.spawn("user", counted)

    def _finish(self):
        while self.at_work:
            self.world.advance(min(self.plan.beat, 60) if self.world.stormy else 0.5)

    def _as_admin(self, work):
        self._start(work)
        self._finish()

    def _some_user(self):
        """Most are at work on the first tenant, so that they get in each other's way."""
        if not (living := self.story.living):
            raise Gone
        tenant = self.chance.choice([living[0]] * 4 + living)
        return User(self, tenant, self.chance.random() < self.plan.operators)

    def _do_something(self, action=None, overtaking=False):
        user, action = self._some_user(), action or self.chance.choice(self.plan.actions)
        self.reached["action", action.__name__] += 1
        if not overtaking and self.chance.random() < 0.25:
            self._overtake(user)
        elif not user.operator:
            self.unhindered_admins.append(user)
        action(user)

    def _overtake(self, user):
        """This user's first write stalls while somebody else does something."""
        world, actor = self.world, self.world.clock.actor

        def stall(_):
            stall_s = self.chance.choice([0.3, 3, LONGEST_STALL_S])
            world.note("overtaken write", stall_s)
            self._start(lambda: self._do_something(overtaking=True))
            world.sleep(stall_s)

        world.ambushes.append(
            (lambda request: world.clock.actor is actor and request.actions, stall)
        )

    def _deed(self):
        """At any time, just as triggers fire, or just as the engine takes some step."""
        chance, world, beat = self.chance, self.world, self.plan.beat
        at = chance.randrange(self.plan.length) * beat
        moment = chance.choice([None, None, "on the beat", *MOMENTS])
        world.sleep(at + chance.uniform(*(-0.2, 0.2) if moment else (0, beat)) - world.time)

        def listen(commit):
            if any(map(MOMENTS[moment], slots_in(commit))):
                world.listeners.remove(listen)
                self._start(self._do_something)

        if moment in MOMENTS:
            world.listeners.append(listen)
        else:
            self._do_something()

    # The story.

    def _set_up(self):
        chance, plan = self.chance, self.plan
        jobs.deploy(admin := User(self, Tenant("", 0)), lambda _: jobs.DECLARED)
        if plan.batches:
            self.world.batch("work", chance.choice([5, 25]))
        self.world.times_jobs, calls = chance.random() < 0.3, chance.random() < 0.15
        for name in sharing.NAMES if plan.shared else ():
            sharing.put(admin, name, sharing.some_limit(admin, name))
        for id in IDS[: plan.tenants]:
            queue = "dedicated" if chance.random() < 0.05 else "pooled"
            user = tenants.onboard(self, id, limits=tenants.OPEN, queue=queue)
            limits = {
                "concurrency": 10 if plan.calm else chance.choice([1, 2, 3, 10]),
                "groups": {"reports": chance.randint(1, 2)},
            }
            tenants.configure(
                user, limits=limits | {"rate": tenants.some_rate(user) if plan.rate else None}
            )
            if plan.shared:
                sharing.change_weight(user)
            if "stored" in plan.jobs:
                jobs.store(user, "stored", jobs.some_limits(user))
            if calls:
                jobs.store(user, "work", Limited(), remote=True)
            if tenants.put_calendar in plan.actions:
                tenants.put_calendar(user)
            for name in "abc"[: chance.choice([1, 1, 2, 3]) if id == "acme" else 1]:
                triggers.write(User(self, user.tenant, chance.random() < plan.operators), name)
        admin = User(self, self.story.living[0])
        if plan.crowd:
            self._set_up_a_crowd(admin)
        if plan.lines:
            self._set_up_lines(admin)
        if plan.members:
            plans.set_up(admin)

    def _set_up_a_crowd(self, user):
        plan = self.plan
        if plan.crowd > 12:
            wide = self.chance.choice([3, 30, 60])
            tenants.configure(user, limits={"concurrency": wide, "groups": {"reports": wide}})
        specs = [triggers.some_spec(user) | {"jitter": 0} for _ in range(plan.crowd)]
        if plan.crowd == 50 and self.chance.random() < 0.4:  # As much data as a trigger may have.
            ballast = self.chance.randbytes(16_000).hex()
            specs = [spec | {"data": spec["data"] | {"ballast": ballast}} for spec in specs]
        timing = Timing("cron", plan.beat, end=min(plan.end, 3 * plan.beat))
        for start in range(0, plan.crowd, 100):
            triggers.write_many(user, specs[start : start + 100], timing)

    def _set_up_lines(self, user):
        self.plan.jobs = [f"line{number}" for number in range(self.plan.lines)]
        tenants.configure(user, limits={"concurrency": self.chance.choice([4, 40, 40])})
        for name in self.plan.jobs:
            jobs.store(user, name, Limited(concurrency=1))
        requests = [runs.request_for_run(user, job=job) for job in self.plan.jobs * 3]
        for start in range(0, len(requests), 25):
            runs.submit(user, requests[start : start + 25])

    def _storm(self):
        world, chance, plan = self.world, self.chance, self.plan
        world.stormy = True
        for action in plan.opening:
            self._start(partial(self._do_something, action))
        for _ in range(chance.randint(plan.deeds // 2, plan.deeds)):
            self._start(self._deed)
        incidents = [self._outage] * plan.outage + [self._backlog] * plan.backlog
        incidents += [world.purge_queues] * ("message lost" in plan.odds and chance.random() < 0.5)
        when = {incident: chance.randrange(plan.length) for incident in incidents}
        for beat in range(plan.length + 1):
            world.advance(chance.uniform(0, plan.beat))
            for incident in [each for each in incidents if when[each] == beat]:
                incident()
            world.advance(max(0, (beat + 1) * plan.beat - 5 - world.time))
            self.checker.look_if_quiet()
        self._finish()
        world.listeners.clear()
        world.advance(10)
        self._finish()
        world.stormy = False
        world.ambushes.clear()

    def _outage(self):
        with self.world.outage_of(duration_s := self.chance.choice([20, 240, 900])):
            self.world.advance(duration_s)

    def _backlog(self):
        """When it clears, every wake's writes are throttled for an instant."""
        world = self.world

        def throttle(request):
            world.note("throttled")
            raise request.refusal("ThrottlingError")

        def early(request):
            return request.actions and world.clock.actor.kind == "wake" and world.time < until

        world.hold_up_wakes(duration_s := self.chance.choice([200, 600]))
        world.advance(duration_s)
        until = world.time + 0.5
        world.ambushes += [(early, throttle)] * 30

    def _lull(self):
        self.world.advance(PATIENCE_S + self.plan.beat // 2 + 60)
        self.checker.look()

    def _month(self):
        """Runs leave the history, and then users ask again for what they asked before."""
        self.world.advance(DAY_S + PATIENCE_S)
        self.checker.look()
        if self.checker.violations:
            return
        self.world.advance(31 * DAY_S)
        self.checker.look()
        for _ in self.world.expire_items():
            self.world.note("item expired")
        for tenant in self.story.living:
            self._as_admin(lambda tenant=tenant: runs.repeat_keys(User(self, tenant)))
            self._as_admin(lambda tenant=tenant: triggers.repeat_backfills(User(self, tenant)))
        self._lull()

    def _put_right(self):
        """Lift whatever holds any work."""
        for name, limit in reversed(sharing.WIDE.items()) if self.plan.shared else ():
            sharing.put(User(self, Tenant("", 0)), name, limit)
        for member in self.story.plans.living:
            for name in list(member.pauses):
                plans.set_paused(User(self, member), name, False)
        for tenant in self.story.tenants.values():
            if tenant.scheduler != "default":
                tenants.configure(User(self, tenant), allow=tenants.ANY_JOB)
        for tenant in self.story.living:
            user = User(self, tenant)
            everything = jobs.DECLARED | {"renamed": Limited()}
            jobs.deploy(user, everything.__or__, strict=False)
            for name in [name for name in self.plan.jobs if name not in (*jobs.DECLARED, "former")]:
                if not tenant.jobs[name].latest:
                    jobs.store(user, name, Limited())
            tenants.configure(user, limits=tenants.OPEN, allow=tenants.ANY_JOB)
            if tenant.paused.latest:
                user.change(tenant.paused, False, "POST T/resume")
            for prefix in [prefix for prefix, each in self.story.standby.items() if each.latest]:
                schedulers.resume(user, prefix)
            for trigger in [each for each in triggers.living(tenant) if each.paused.latest]:
                triggers.resume(user, trigger)
