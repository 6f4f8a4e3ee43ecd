import pytest

from tests.schedules.firings import firings, timetable
from tickgate.schedules.specs import Cron
from tickgate.schedules.timetable import NeverFires, ScheduleError


@pytest.mark.parametrize(
    ("cron", "dates"),
    [
        # Vixie: two restricted day fields unite, unless one begins with a star.
        ("0 0 13 * FRI", "2027-01-08 2027-01-13 2027-01-15"),
        ("0 0 */2 * FRI", "2027-01-15 2027-01-29 2027-02-05"),
        ("0 0 * * 7", "2027-01-03 2027-01-10 2027-01-17"),
        ("0 0 * * SAT-SUN", "2027-01-02 2027-01-03 2027-01-09"),
        ("0 0 15,L * *", "2027-01-15 2027-01-31 2027-02-15"),
        ("0 0 * 2 MON#5", "2044-02-29 2072-02-29 2112-02-29"),
        ("@monthly", "2027-02-01 2027-03-01 2027-04-01"),
        ("0 0 0 L-3 * ?", "2027-01-28 2027-02-25 2027-03-28"),
        ("0 0 0 LW * ?", "2027-01-29 2027-02-26 2027-03-31"),
        ("0 0 0 1W 5,8 ?", "2027-05-03 2027-08-02 2028-05-01"),
        ("0 0 0 31W * ?", "2027-01-29 2027-03-31 2027-05-31"),
        ("0 0 0 ? * 6L", "2027-01-29 2027-02-26 2027-03-26"),
        ("0 0 0 ? * FRI-FRI", "2027-01-08 2027-01-15 2027-01-22"),
        ("0 0 0 ? * 7-2", "2027-01-02 2027-01-03 2027-01-04"),
        ("0 0 0 1 1 ? 2028,2030", "2028-01-01 2030-01-01"),
        ("0 0 0 1 1 ? 2020", ""),
        ("cron(0 0 ? * 2#1 *)", "2027-01-04 2027-02-01 2027-03-01"),
        ("0 0 ? * 2#1 *", "2027-01-04 2027-02-01 2027-03-01"),
        ("rate(2 days)", "2027-01-03 2027-01-05 2027-01-07"),
        ("at(2027-06-01T00:00:00)", "2027-06-01"),
    ],
)
def test_each_dialect_is_recognised_and_fires_on_its_days(cron, dates):
    assert firings(Cron(cron)) == [f"{day}T00:00:00Z" for day in dates.split()]


def test_the_weekday_nearest_a_saturday_is_the_friday():
    assert firings(Cron("0 0 12 15W * ?"), "2024-05-15T12:00:00Z", 1) == ["2024-06-14T12:00:00Z"]


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("\t0  9, 17 * jan\u00a0mon-Fri\r\n", "0 9,17 * JAN MON-FRI"),
        (" Cron ( 0 9 lw * ? * ) ", "cron(0 9 LW * ? *)"),
        ("RATE( 5  Minutes )", "rate(5 minutes)"),
        (" @Daily", "0 0 * * *"),
        ("h h * * thu", "H H * * THU"),
    ],
)
def test_case_and_stray_white_space_do_not_matter(typed, clean):
    assert firings(Cron(typed)) == firings(Cron(clean))


@pytest.mark.parametrize(
    ("schedule", "complaint"),
    [
        (Cron("61 * * * *"), 'cron "61 * * * *": minute must be 0-59, got 61'),
        (Cron("0 0 12 * * *"), "ambiguous dialect"),
        (Cron("0 0 12 1 * MON", dialect="quartz"), 'day of week must be "?"'),
        (Cron("0 0 12 * * ?", dialect="unix"), "has 5 fields"),
        (Cron("rate(1 day)", dialect="unix"), "belongs to the eventbridge dialect"),
        (Cron("* * * *"), "got 4"),
        (Cron("0 0 ? * 2"), 'has no "?"'),
        (Cron("0 22-2 * * *"), "must run upward"),
        (Cron("0 0 15W * *"), "needs Quartz or EventBridge"),
        (Cron("0 0 0 1,L * ?"), "cannot be part of a list"),
        (Cron("0 0/90 * * * ?"), "the step of minute must be 1-59"),
        (Cron("0 0 0 1 1 ? H"), "H cannot be used"),
        (Cron("@dayly"), 'did you mean "@daily"?'),
        (Cron("rate(30 seconds)"), "minutes, hours or days"),
        (Cron("at(2027-02-30T09:00:00)"), "day"),
        (Cron("at(2027-03-01T09:00:00Z)"), "no offset"),
    ],
)
def test_bad_text_is_refused_with_its_cause(schedule, complaint):
    with pytest.raises(ScheduleError) as refused:
        timetable(schedule)
    assert complaint in str(refused.value)


def test_an_error_quotes_text_short_and_printable():
    with pytest.raises(ScheduleError) as refused:
        timetable(Cron("\x1b[2J\u202e" + "9" * 900 + "\n* * * *"))
    message = str(refused.value)
    assert message.isascii() and message.isprintable() and len(message) < 250


@pytest.mark.parametrize("cron", ["0 0 30 2 *", "0 0 0 29 2 ? 2027", "0 0 0 L-30 4 ?"])
def test_an_impossible_date_is_refused_as_never_firing(cron):
    with pytest.raises(NeverFires, match="never fires"):
        timetable(Cron(cron))


def minutes(cron, seed):
    return [int(at[14:16]) for at in firings(Cron(cron), "2027-01-01T00:59:59Z", 4, seed=seed)]


def test_hashed_fields_spread_triggers_over_their_range():
    seeds = [f"trigger-{n}" for n in range(300)]
    assert {minutes("H(0-29) * * * *", seed)[0] for seed in seeds} == set(range(30))
    assert {tuple(minutes("H/15 * * * *", seed)) for seed in seeds} == {
        (n, n + 15, n + 30, n + 45) for n in range(15)
    }
    days = {firings(Cron("0 1 H * *"), seed=seed)[0][8:10] for seed in seeds}
    assert max(days) == "28"


def test_a_hash_is_the_same_in_every_process_and_release():
    assert firings(Cron("H H * * *"), count=1, seed="acme/nightly") == ["2027-01-01T11:29:00Z"]
