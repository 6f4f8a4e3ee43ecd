"""Removes the protocol's conditions one at a time, on a copy, to see that a test notices each."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
SUITES = ["tests/engine/test_races.py", "tests/engine/test_store.py", "tests/engine", "tests/api"]

TRANSACTED = 'yield "Put", {"Item": encode(record, version)} | _unchanged(record.version)'
PLAIN = "    return put\n"


def unguarded(kind, new):
    """In a transaction, one kind of record is created, or replaced, with no condition."""
    case = f"record.KIND == {kind!r} and (record.version is None) == {new}"
    return "store/writes.py", TRANSACTED, f"{TRANSACTED[:-1]} if not ({case}) else ANY_VERSION)"


def unguarded_alone(kind):
    bare = f'    return {{"Item": put["Item"]}} if record.KIND == {kind!r} else put\n'
    return "store/writes.py", PLAIN, bare


MUTANTS = {
    **{
        f"create {kind}": unguarded(kind, True)
        for kind in ("SLOT", "SEAT", "RECEIPT", "TRIGGER", "TENANT", "RUN")
    },
    **{
        f"replace {kind}": unguarded(kind, False)
        for kind in ("TENANT", "TRIGGER", "RUN", "SLOT", "PROVISION", "BOOKING")
    },
    **{
        f"write {kind} alone": unguarded_alone(kind)
        for kind in ("SLOT", "TENANT", "TRIGGER", "RUN")
    },
    "delete": (
        "store/writes.py",
        '"Delete", {"Key": raw_key(key)} | _unchanged(read)',
        '"Delete", {"Key": raw_key(key)}',
    ),
    "check": ("store/writes.py", "in draft.checks.items()", "in ()"),
    "tally": ("store/writes.py", "if tally.at_most is not None:", "if False:"),
    "resent write": ("store/writes.py", ':resent"] = {"S": version}', ':resent"] = {"S": "x"}'),
    "throttled is not lost": ("store/table.py", "}) <= _LOST", "})"),
    "carried run's slot": ("records/draft.py", "self.put(slot)", "pass"),
    "finish's absent run": ("engine/shift.py", "draft.check(Run.key_for(self.pk, name),", "(Run,"),
    "absent carrier": ("policy/view.py", "if trigger.carrier:", "if False:"),
    "carried only if findable": (
        "policy/admission.py",
        " and trigger.open_runs[:1] == [run.name]",
        "",
    ),
    "pause of a carried run": ("api/upsert.py", "if trigger.carrier:", "if False:"),
    "backfill's carrier": ("api/backfill.py", "call.open_runs(draft, trigger)", "pass"),
    "run between slot and item": ("api/call.py", "if kind is Run:  #", "if False:  #"),
    "eraser's rest": ("engine/erase.py", "if tenant.audit_at:", "if False:"),
    "booking's trigger": (
        "policy/booking.py",
        "draft.check(key, item.version if item else None)",
        "pass",
    ),
    "booking's unfired": ("policy/booking.py", "key in due or ", ""),
    "line behind a batch": ("engine/round.py", "if batch_in_flight and", "if False and"),
    "slot's run": ("policy/audit.py", "if run not in held:", "if False:"),
    "settled version": ("policy/audit.py", "SETTLED = MINUTE", "SETTLED = 0 * MINUTE"),
    "slots lately taken": ("policy/audit.py", "in tenant.lately_taken if", "in () if"),
    "lease grace": ("engine/shift.py", "(LEASE - GRACE)", "(LEASE + 2 * GRACE)"),
    "absent run": ("policy/view.py", "draft.check(Run.key_for(trigger.pk, name), None)", "pass"),
    "stale place in line": (
        "engine/round.py",
        "view.draft.check(key, run.version if run else None)",
        "pass",
    ),
    "round raises the version": (
        "engine/round.py",
        "        draft.put(tenant)\n        unsent",
        "        unsent",
    ),
    "send after commit": (
        "engine/engine.py",
        "if not self.store.commit(draft):",
        "self.hint(list(then))\n        if not self.store.commit(draft):",
    ),
    "slots above the limit": (
        "policy/admission.py",
        "len(self.view.slots) -",
        "sum(int(n) < self.limits.concurrency for n in self.view.slots) -",
    ),
    "rest after lowering": ("policy/admission.py", " or view.now < tenant.rest_until", ""),
    "slot's owner": ("engine/shift.py", " and slot.owner in (None, self.owner)", ""),
    "slot's token": ("engine/shift.py", " and slot.token == self.dispatch.token", ""),
    "launch within the lease": ("engine/shift.py", "now_s >= self.lease.ends_s or ", ""),
    "pause at the start": ("engine/shift.py", "absent or pause or barred", "absent or barred"),
    "incarnation": ("policy/view.py", " and trigger.incarnation == run.incarnation", ""),
    "followed run": ("policy/firing.py", "view.draft.put(self.open[0])", "pass"),
    "receipt's run": ("api/enqueue.py", "draft.check(Run.key_for(call.pk, old.run), None)", "pass"),
    "trigger's calendar": ("api/upsert.py", "draft.check(calendar.key, calendar.version)", "pass"),
    "backfill's trigger": ("api/backfill.py", "draft.check(trigger.key, trigger.version)", "pass"),
    "backfill's runs": ("api/backfill.py", "draft.check(Run.key_for(call.pk, name),", "(Run,"),
    "eraser's claim": ("engine/erase.py", "draft.check(provision.key, provision.version)", "pass"),
    "tenant's scheduler": (
        "api/tenants.py",
        "if scheduler.name != DEFAULT_SCHEDULER:",
        "if False:",
    ),
    "scheduler's tenants": (
        "api/schedulers.py",
        "draft.tally(Listing.partition(call.scheduler.name), 0, at_most=0)",
        "pass",
    ),
}


def killer(file, old, new):
    """The first test that fails with this change, if any does."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copytree(ROOT / "layers/tickgate", f"{folder}/tickgate"), file)
        source = path.read_text()
        assert old in source, f"{file} no longer holds {old!r}"
        path.write_text(source.replace(old, new))
        for suite in SUITES:
            command = [
                sys.executable,
                "-m",
                "pytest",
                "-xq",
                "--tb=no",
                "-p",
                "no:cacheprovider",
                suite,
            ]
            environment = os.environ | {"PYTHONPATH": folder}
            output = subprocess.run(
                command, cwd=ROOT, env=environment, capture_output=True, text=True
            ).stdout
            if failed := [
                line for line in output.splitlines() if line.startswith(("FAILED", "ERROR"))
            ]:
                return failed[0].split()[1].rpartition("::")[2]
    return None


if __name__ == "__main__":
    names, survivors = sys.argv[1:] or list(MUTANTS), 0
    for name in names:
        test = killer(*MUTANTS[name])
        survivors += test is None
        print(f"{name:28} {test or 'SURVIVED'}", flush=True)
    print(f"{len(names)} tried, {survivors} survived")
    sys.exit(bool(survivors))
