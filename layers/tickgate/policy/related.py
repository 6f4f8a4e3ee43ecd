"""What else must be read before deciding about a record."""

from collections.abc import Iterator

from tickgate.records import Booking, Calendar, Job, Key, Record, Run, Slot, Tenant, Trigger, Wait


def related(record: Record) -> Iterator[Key]:
    pk = record.pk
    match record:
        case Tenant():
            jobs = (line.removeprefix("job:") for line in record.lines if line.startswith("job:"))
            yield from (Job.key_for(pk, job) for job in jobs)
        case Booking():
            yield from record.keys
            yield from (Key(pk, sk) for sk in record.related)
        case Trigger():
            yield Job.key_for(pk, record.spec.job)
            yield from (Run.key_for(pk, name) for name in record.open_runs)
            if record.spec.calendar:
                yield Calendar.key_for(pk, record.spec.calendar)
        case Run():
            yield Job.key_for(pk, record.job)
            if record.trigger:
                yield Trigger.key_for(pk, record.trigger)
            if record.wait:
                yield Wait.key_for(pk, record.wait)
        case Slot():
            yield from (Run.key_for(pk, name) for name in record.runs)
        case Wait():
            yield Run.key_for(pk, record.run)
