"""Random schedules from the whole grammar, and instants that crowd around clock changes."""

from datetime import UTC, datetime, timedelta

from tickgate.schedules.specs import At, Cron, Every, Exclusions, RRule
from tickgate.schedules.timetable import ScheduleError, Timetable
from tickgate.schedules.zones import load_zone

# Between them: changes at midnight, of 30 minutes, of two hours, around Ramadan, and none.
ZONES = [
    *("UTC", "America/New_York", "Europe/Berlin", "Europe/Dublin", "America/Havana"),
    *("America/Santiago", "America/St_Johns", "America/Nuuk", "Africa/Cairo", "Asia/Beirut"),
    *("Africa/Casablanca", "Asia/Gaza", "Asia/Kathmandu", "Australia/Lord_Howe"),
    *("Pacific/Chatham", "Pacific/Kiritimati", "Antarctica/Troll", "Atlantic/Azores"),
]
WEEKDAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]


def instant(rng, zone):
    """Half the time, within three hours of the zone's next change of offset, if it has one."""
    start = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=rng.randrange(24 * 365 * 20))
    if rng.random() < 0.5:
        tz = load_zone(zone)
        offset = start.astimezone(tz).utcoffset()
        for leap in (timedelta(days=7), timedelta(hours=1)):
            for _ in range(170 if leap.seconds else 53):
                if (start + leap).astimezone(tz).utcoffset() != offset:
                    break
                start += leap
    return start + timedelta(seconds=rng.uniform(-3 * 3600, 3 * 3600))


def numbers(rng, low, high, signed=False):
    picked = (rng.randint(low, high) for _ in range(rng.randint(1, 3)))
    return ",".join(str(rng.choice([n, -n]) if signed else n) for n in picked)


def cron_field(rng, low, high, wraps=False):
    a, b = rng.sample(range(low, high + 1), 2)
    a, b = (a, b) if wraps else sorted((a, b))
    n = rng.randint(1, high // 2)
    return rng.choice(
        ["*", "*", a, numbers(rng, low, high), f"{a}-{b}", f"*/{n}", f"{a}/{n}", f"{a}-{b}/{n}"]
    )


def cron(rng, dialect):
    unix = dialect == "unix"

    def field(low, high):
        return cron_field(rng, low, high, wraps=not unix)

    day, back = rng.randint(1, 6), rng.randint(1, 30)
    minute, hour = field(0, 59), rng.choice([field(0, 23), field(0, 3), 23])
    month = rng.choice(["*", "*", field(1, 12)])
    last = ["L", "LW"] if unix else ["L", "LW", f"L-{back}", f"L-{back}W", f"{back}W"]
    dates = rng.choice(["*", "*", field(1, 31), rng.choice(last)])
    weekdays = rng.choice(
        [field(int(not unix), 7), rng.choice([f"{day}L", f"{day}#{rng.randint(1, 5)}"])]
    )
    if unix:
        return f"{minute} {hour} {dates} {month} {rng.choice(['*', weekdays])}"
    days = rng.choice([f"{dates} {month} ?", f"? {month} {weekdays}"])
    year = rng.choice(["*", "*", "*", "2020-2060", "2030/3"])
    if dialect == "quartz":
        return f"{rng.choice([0, field(0, 59)])} {minute} {hour} {days} {year}"
    return f"cron({minute} {hour} {days} {year})"


def rrule(rng):
    frequency = rng.choice(
        ["SECONDLY", "MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"]
    )
    place = rng.choice(["", "1", "-1", "5"]) if frequency in ("MONTHLY", "YEARLY") else ""
    parts = {
        "INTERVAL": (0.5, rng.choice([2, 3, 5, 7, 13, 90])),
        "COUNT": (0.1, rng.randint(1, 200)),
        "WKST": (0.2, rng.choice(WEEKDAYS)),
        "BYDAY": (0.4, ",".join(place + day for day in rng.sample(WEEKDAYS, rng.randint(1, 5)))),
        "BYMONTH": (0.15, numbers(rng, 1, 12)),
        "BYMONTHDAY": (0.15, numbers(rng, 1, 31, signed=True)),
        "BYYEARDAY": (0.05, numbers(rng, 1, 366, signed=True)),
        "BYWEEKNO": (0.2 * (frequency == "YEARLY"), numbers(rng, 1, 53, signed=True)),
        "BYHOUR": (0.4, numbers(rng, 0, rng.choice([3, 23]))),
        "BYMINUTE": (0.4, numbers(rng, 0, 59)),
        "BYSECOND": (0.2, numbers(rng, 0, 59)),
        "BYSETPOS": (0.15, numbers(rng, 1, 3, signed=True)),
    }
    chosen = (f";{name}={value}" for name, (odds, value) in parts.items() if rng.random() < odds)
    return f"FREQ={frequency}{''.join(chosen)}"


def schedule(rng, kind, near):
    if kind == "every":
        return Every(rng.choice([1, 1.001, 1.5, 7, 90, 3600, 86400, rng.uniform(1, 10**6)]))
    if kind == "at":
        return At(near + timedelta(seconds=rng.uniform(-1000, 10**5)))
    if kind == "rrule":
        start = near - timedelta(days=rng.choice([0, rng.uniform(0, 5000)]))
        return RRule(rng.choice(["", f"DTSTART:{start:%Y%m%dT%H%M%S}\n"]) + rrule(rng))
    return Cron(cron(rng, kind))


def exclusions(rng, near):
    dates = [near.date() + timedelta(days=rng.randint(-1, 30)) for _ in range(rng.randint(0, 10))]
    crons = ["* * * * SAT,SUN", "* 0-2 * * *", "*/7 * * * *", "*/2 * * L * ?", "* * * 7,8 *"]
    return Exclusions(dates=dates, cron=rng.sample(crons, rng.randint(0, 2)))


def fires(arguments, now):
    Timetable(**arguments).next_after(now)


def cases(rng, kind, count, *, calendars=False, check=fires):
    """The arguments of timetables that pass `check`, each with an instant to ask from."""
    while count:
        zone = rng.choice(ZONES)
        now = instant(rng, zone)
        arguments = {"schedule": schedule(rng, kind, now), "zone": zone, "created_at": now}
        if calendars:
            arguments["exclusions"] = exclusions(rng, now)
        try:
            check(arguments, now)
        except ScheduleError:
            continue
        count -= 1
        yield arguments, now


KINDS = ["unix", "quartz", "eventbridge", "rrule", "every", "at"]
