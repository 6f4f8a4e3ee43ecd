"""Items that become unreadable, and what an admin does about them."""

from tests.simulation.model.trace import kind_of
from tests.simulation.users import runs, sharing, tenants, triggers
from tests.simulation.users.user import User, action
from tickgate.records import Key, Unreadable


def _damage(user, keys, most):
    keys = [key for key in keys if key in user.world.table.items.keys() - user.world.table.locked]
    for key in user.chance.sample(keys, min(len(keys), most)):
        user.world.damage(key)
        user.scenario.reached["damaged", kind_of(key)] += 1


def _of_kind(user, kind):
    return [key for key in user.world.table.all_keys(user.tenant.pk) if kind_of(key) == kind]


@action()
def damage_bookkeeping(user):
    """Slots, bookings and places in line, which the engine can make again."""
    for kind in user.chance.sample(["SLOT", "BOOKING", "WAIT"], 2):
        _damage(user, _of_kind(user, kind), user.chance.choice([1, 12]))


@action()
def damage_debouncing(user):
    _damage(user, _of_kind(user, "DEBOUNCED"), 2)


@action()
def damage_a_limits_bookkeeping(user):
    keys = user.world.table.all_keys(f"default#limit:{user.chance.choice(sharing.NAMES)}")
    for kind in user.chance.sample(["STATE", "PERMIT", "ASK", "SHARE"], 2):
        _damage(user, [key for key in keys if kind_of(key) == kind], user.chance.choice([1, 12]))


@action()
def damage_asks(user):
    """They last only an instant, so this lies in wait for one."""
    for _ in range(100):
        if asks := [key for key in user.world.table.all_keys() if kind_of(key) == "ASK"]:
            return _damage(user, asks, 2)
        user.world.sleep(0.04)
    return None


@action(f"PUT {sharing.LIMIT}")
def damage_a_shared_limit(user):
    """An admin then puts it again."""
    world, name = user.world, user.chance.choice(sharing.NAMES)
    history, key = user.story.shared[name], Key("#limits#default", f"LIMIT#{name}")
    with user.alone_with(history):
        if not (before := history.latest):
            return
        while key in world.table.locked:
            world.sleep(0.1)
        _damage(user, [key], 1)
        history.add(None, world.time, world.time)
    user.linger()
    sharing.put(user, name, before)


@action()
def damage_runs(user, most=None):
    """Those that have slots."""
    slots = map(user.world.table.get, _of_kind(user, "SLOT"))
    keys = [
        Key(user.tenant.pk, f"RUN#{run}") for slot in slots for run in getattr(slot, "runs", [])
    ]
    _damage(user, keys, most or user.chance.choice([1, 12]))


@action("PATCH T", "POST T/runs/bulk")
def damage_many_runs(user):
    """Their executors have died. There are more than one round mends, among sound ones."""
    tenants.configure(user, limits={"concurrency": 30})
    requests = [runs.request_for_run(user) for _ in range(25)]
    for request in requests:
        request["data"]["kills"] = 1
    runs.submit(user, requests)
    user.world.sleep(1)
    damage_runs(user, most=16)


@action("PUT T/triggers/{name}", "DELETE T/triggers/{name}")
def damage_a_trigger(user):
    """An admin then deletes it, or replaces it with a new one."""
    admin, world = User(user.scenario, user.tenant), user.world
    for trigger in triggers.some_trigger(user):
        key = Key(user.tenant.pk, f"TRIGGER#{trigger.name}")
        with user.alone_with((user.tenant, trigger.name)):
            if trigger.deleted.latest or key in world.table.locked or user.tenant.leaving:
                return
            _damage(user, [key], 1)
            trigger.damaged_at = world.time
            user.linger()
            if not isinstance(world.table.get(key), Unreadable):
                del world.damaged[key]  # A round that had read it whole has written it again.
                return
            if user.chance.random() < 0.5:
                answer = admin.call("DELETE T/triggers/{name}", name=trigger.name)
            else:
                answer = triggers.replace_damaged(admin, trigger.name)
            admin.expect(answer.written, "every_call_gets_a_right_answer", answer)
            trigger.deleted.add(True, answer.call.asked, answer.call.answered)
            del world.damaged[key]
