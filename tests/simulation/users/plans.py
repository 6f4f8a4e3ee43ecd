"""Plans, and tenants that join them, move between them and make exceptions to them.

A plan gives all its tenants the same data, so that cannot say whose a run is. These tenants
therefore have a scheduler of their own, and the checks in `checks/plans.py`.
"""

from tests.simulation.model.plans import KINDS, SCHEDULER, STEADY, Member, Move
from tests.simulation.model.story import Tenant
from tests.simulation.model.timing import OFFSETS_S, Calendar, Timing
from tests.simulation.users.user import Gone, User, action

PLAN = "S/plans/{name}"
NAMES = ("free", "pro")
PYTHON = {"type": "python", "job": "spare"}


def _admin(user):
    return User(user.scenario, Tenant("", 0, SCHEDULER))


def _some_member(user):
    """Gives its admin. Most are at work on the first, so that they get in each other's way."""
    if not (members := user.story.plans.living):
        raise Gone
    return User(user.scenario, user.chance.choice([members[0]] * len(members) + members))


def _some_part(user, kind, plan=None):
    """Its data, or its dates, tell it from every other."""
    data = {"plan": plan, "edit": user.number()}
    if kind == "calendars":
        return Calendar(days=(100 + data["edit"],)).body
    if kind == "jobs":
        return {"target": PYTHON, "data": data}
    return {"job": "spare", "data": data | {"seconds": user.chance.choice([0.01, 0.01, 1])}}


def _some_spec(user, name):
    """Each part is as it was, or new, or gone."""
    chance, steady = user.chance, user.story.plans.steady
    old = user.story.plans.specs[name].latest or {kind: {} for kind in KINDS}

    def parts(kind, *names):
        wanted = (each for each in names if each == STEADY or chance.random() < 0.7)
        kept = {each: part for each, part in old[kind].items() if chance.random() < 0.4}
        return {each: kept.get(each) or _some_part(user, kind, name) for each in wanted}

    jobs, calendars = parts("jobs", "task"), parts("calendars", "closed")
    triggers = parts("triggers", STEADY, "q", "r")
    for each, trigger in triggers.items():
        timing, rules = steady, {"overlap": "allow", "misfire": "fire_all"}
        if each != STEADY:
            period, calendar = (
                steady.period * chance.randint(1, 3),
                chance.choice([None, *calendars]),
            )
            timing = Timing("cron", period, end=steady.end, calendar=calendar)
            rules = {
                "overlap": chance.choice(user.plan.overlaps),
                "job": chance.choice(["spare", *jobs]),
            }
        triggers[each] = trigger | timing.body | rules
    settings = {"weight": chance.randint(1, 9), "timezone": chance.choice(list(OFFSETS_S))}
    settings["limits"] = {"concurrency": chance.choice([1, 2, 10])}
    return settings | {"triggers": triggers, "jobs": jobs, "calendars": calendars}


def _put(user, name):
    with user.alone_with(("plan", name)):
        spec = _some_spec(user, name)
        if user.chance.random() < 0.2:
            answer = user.call(f"POST {PLAN}/dry-run", spec, name=name)
            user.expect(answer.ok and not answer.written, "every_call_gets_a_right_answer", answer)
        answer = user.change(user.story.plans.specs[name], spec, f"PUT {PLAN}", spec, name=name)
        user.expect(answer.ok, "every_call_gets_a_right_answer", answer)


def set_up(user):
    user, period = _admin(user), min(user.plan.beat, 60)
    firings = 2 if user.plan.members > 10 else user.plan.length
    user.story.plans.steady = Timing("cron", period, end=user.world.time + (firings + 1) * period)
    user.call("PUT S", {"store": "durable"})
    for name in NAMES:
        _put(user, name)
    for number in range(user.plan.members):
        _onboard(user, NAMES[number % 8 == 1])


def _onboard(user, plan):
    member = Member(f"m{(number := user.number())}", number, SCHEDULER)
    answer = User(user.scenario, member).call("PUT T", {"plan": plan, "queue": "pooled"})
    if answer.ok or answer.written:
        member.assigned = plan, answer.call
        user.story.plans.members.append(member)


@action(f"PUT {PLAN}", f"POST {PLAN}/dry-run")
def edit_plan(user):
    _put(_admin(user), user.chance.choice([NAMES[0], *NAMES]))


@action()
def meddle_with_a_roll_out(user):
    edit_plan(user)
    for _ in range(2):
        user.world.sleep(user.chance.choice([0, 0.05, 0.2, 4]))
        user.chance.choice([edit_plan, move_a_tenant, move_a_tenant, detach, join_a_plan])(user)


@action("PUT T")
def join_a_plan(user):
    _onboard(user, user.chance.choice(NAMES))


@action("DELETE T")
def erase_a_member(user):
    user = _some_member(user)
    user.tenant.leaving = True
    user.call("DELETE T", whatever_becomes=True)


@action("PATCH T")
def move_a_tenant(user):
    user, plan = _some_member(user), user.chance.choice([*NAMES, *NAMES, None])
    with user.alone_with(member := user.tenant):
        answer = user.call("PATCH T", {"plan": plan})
        member.left_plans |= plan is None
        if answer.ok or answer.written:
            member.assigned = plan, answer.call


@action(f"POST {PLAN}/move", f"DELETE {PLAN}", f"PUT {PLAN}")
def move_all_tenants(user):
    """The admin may think better of it, or else delete the emptied plan and make it again."""
    user, chance = _admin(user), user.chance
    name, other = chance.sample(NAMES, 2)
    to, stopped = chance.choice([other, other, other, None]), chance.random() < 0.2
    with user.alone_with("a move"):
        answer = user.call(f"POST {PLAN}/move", {"to": to}, name=name)
        user.expect(answer.ok, "every_call_gets_a_right_answer", answer)
        if stopped:
            user.call(f"POST {PLAN}/move", {"to": name}, name=name)
        _await_roll_out(user, name)
        user.story.plans.moves.append(Move(name, to, answer.call.asked, user.world.time, stopped))
        if chance.random() < 0.5:
            with user.alone_with(("plan", name)):
                user.change(user.story.plans.specs[name], None, f"DELETE {PLAN}", name=name)
            _put(user, name)


def _await_roll_out(user, name):
    wait_s = 0.5
    while (answer := user.call(f"GET {PLAN}", name=name)).body["rollout"]["state"] != "done":
        if (wait_s := wait_s * 1.5) > 7200:
            return user.expect(False, "every_roll_out_ends", answer)
        user.world.sleep(wait_s)
    return None


@action("PATCH T")
def override_a_setting(user):
    user, weight = _some_member(user), user.chance.choice([None, 1, 50])
    user.change(user.tenant.weight, weight, "PATCH T", {"weight": weight})


@action("PATCH T")
def refuse_some_of_a_plan(user):
    """For a while, its quota has room for only one trigger."""
    user = _some_member(user)
    user.call("PATCH T", {"limits": {"triggers": 1}})
    user.linger()
    user.call("PATCH T", {"limits": {"triggers": None}})


def set_paused(user, name, paused):
    route = f"POST T/triggers/{{name}}/{'pause' if paused else 'resume'}"
    with user.alone_with((user.tenant, name)):
        answer = user.call(route, name=name)
        if answer.ok or answer.written:
            user.tenant.pauses[name].append((paused, answer.call))


@action("POST T/triggers/{name}/pause", "POST T/triggers/{name}/resume")
def pause_a_plans_trigger(user):
    user, name = _some_member(user), user.chance.choice([STEADY, STEADY, "q"])
    set_paused(user, name, True)
    if user.chance.random() < 0.4 and user.comes_back():
        set_paused(user, name, False)


@action(*(f"POST T/{kind}/{{name}}/reset" for kind in KINDS))
def detach(user):
    """And now and then reset it."""
    user, chance = _some_member(user), user.chance
    kind, name = chance.choice(
        [("triggers", STEADY), ("triggers", "q"), ("jobs", "task"), ("calendars", "closed")]
    )
    history, part = user.tenant.own[kind, name], _some_part(user, kind)
    method, route = "PATCH" if kind == "triggers" else "PUT", f"T/{kind}/{{name}}"
    user.change(history, part, f"{method} {route}", part, name=name)
    if chance.random() < 0.5 and user.comes_back():
        user.change(history, None, f"POST {route}/reset", name=name)
