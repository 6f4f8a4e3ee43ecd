"""Stored jobs, and deploys that change the declared ones."""

from contextlib import suppress

from tests.simulation.model.story import Limited, StoredJob
from tests.simulation.users import tenants, triggers
from tests.simulation.users.user import action
from tests.world.actors import Crash
from tickgate.errors import Unavailable

DECLARED = {
    **dict.fromkeys(("work", "once", "brief", "spare"), Limited()),
    "serial": Limited(concurrency=1),
    "single": Limited(concurrency=1),
    "report": Limited(group="reports"),
    "narrow": Limited(group="reports", concurrency=30),
    "query": Limited(shared=("db",)),
    "call": Limited(shared=("vendor",)),
    "both": Limited(shared=("db", "vendor")),
    "keyed": Limited(concurrency=1, concurrency_by="customer"),
    "sync": Limited("reports", 2, "customer", ("db",)),
}
LANES = [(), ("db",), ("db",), ("vendor",), ("db", "vendor")]
WEBHOOK = {"type": "http", "url": "https://example.com/hook"}
UNSTORED = ("once", "single", "former")
JOB = "T/jobs/{name}"


def some_limits(user):
    choice, plan = user.chance.choice, user.plan
    group, concurrency = choice([None, "reports"]), choice([None, None, 1, 2])
    field = choice([None, "customer"]) if concurrency and plan.customers else None
    return Limited(group, concurrency, field, choice(LANES) if plan.shared else ())


def store(user, name, limited, remote=False):
    remote |= not user.operator and user.chance.random() < 0.4
    job = StoredJob(None if remote else "work", limited, user.number(), not user.operator)
    target = {"type": "python", "job": job.code} if job.code else WEBHOOK
    body = {"target": target, "data": {"stored": job.edit}}
    user.change(user.tenant.jobs[name], job, f"PUT {JOB}", body | limited.options, name=name)


def _storable(user):
    """A stored job hides a declared one of its name."""
    return user.chance.choice([job for job in user.plan.jobs if job not in UNSTORED] or ["stored"])


@action(f"PUT {JOB}")
def put_job(user):
    store(user, _storable(user), some_limits(user))


@action(f"DELETE {JOB}")
def delete_job(user):
    name = _storable(user)
    user.change(user.tenant.jobs[name], None, f"DELETE {JOB}", name=name)
    if user.comes_back():
        store(user, name, some_limits(user))


def deploy(user, change, publish=True, strict=None):
    """`change` takes the declared jobs, and gives those of the new code."""
    world, story = user.world, user.story
    with user.alone_with("the code"):
        declared, asked = change(dict(story.manifest.latest)), world.time
        story.code.add(declared, asked, asked)
        world.strict = world.strict if strict is None else strict
        story.strict.add(world.strict, asked, asked)
        while True:
            story.last_active = world.time
            with suppress(Unavailable, Crash):
                world.deploy(declared, publish)
                break
            world.sleep(20)
        if publish:
            story.manifest.add(declared, asked, world.time)
        story.deploys.append((asked, world.time, declared, publish))


def _without(name):
    return lambda jobs: {each: limited for each, limited in jobs.items() if each != name}


def _in_use(user):
    return user.chance.choice([job if job in DECLARED else "work" for job in user.plan.jobs])


@action()
def deploy_without_a_job(user):
    deploy(user, _without(name := _in_use(user)))
    if user.comes_back():
        deploy(user, lambda jobs: jobs | {name: DECLARED[name]})


@action()
def run_older_code(user):
    deploy(user, _without(_in_use(user)), publish=False)
    if user.comes_back():
        deploy(user, lambda jobs: jobs)


@action()
def deploy_other_limits(user):
    deploy(user, lambda jobs: jobs | {_in_use(user): some_limits(user)})


@action()
def deploy_other_arguments(user):
    deploy(user, lambda jobs: jobs, strict=True)
    if user.comes_back():
        deploy(user, lambda jobs: jobs, strict=False)


@action("PATCH T", f"PUT {JOB}")
def leave_a_closed_group(user):
    tenants.configure(user, limits={"groups": {"reports": 0}})
    user.linger()
    if user.tenant.jobs[name := _storable(user)].latest:
        store(user, name, Limited())
    elif name in DECLARED:
        deploy(user, lambda jobs: jobs | {name: Limited()})


@action("PATCH T/triggers/{name}")
def rename_a_job(user):
    old = _in_use(user)
    deploy(user, lambda jobs: _without(old)(jobs) | {"renamed": Limited()})
    user.linger()
    for trigger in triggers.living(user.tenant)[:5]:
        if trigger.spec.latest["job"] == old:
            triggers.write(
                user, trigger.name, lambda spec, timing: (spec | {"job": "renamed"}, timing)
            )
