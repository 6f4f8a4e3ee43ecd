import random
from datetime import timedelta
from itertools import islice

import pytest
from dateutil.rrule import rrulestr

from tests.schedules import generate
from tests.schedules.firings import firings, step, timetable
from tickgate.schedules.specs import RRule
from tickgate.schedules.timetable import NeverFires, ScheduleError

START = "DTSTART:20270104T090000\n"  # A Monday.


def test_random_rules_agree_with_dateutil_iterating_from_the_start():
    rng, compared = random.Random(5545), 0
    for _ in range(400):
        start, rule = generate.instant(rng, "UTC").replace(microsecond=0), generate.rrule(rng)
        if "WEEKLY" in rule and "BYSETPOS" in rule:
            continue  # dateutil counts positions in the first week from DTSTART, not from WKST.
        text = f"DTSTART:{start:%Y%m%dT%H%M%SZ}\nRRULE:{rule}"
        end_at = start + timedelta(
            days=2 if "SECONDLY" in rule else 40 if "MINUTELY" in rule else 4000
        )
        try:
            ours = step(timetable(RRule(text), end_at=end_at), start - timedelta(seconds=1), 20)
        except ScheduleError:
            continue
        if ours:
            assert ours == list(islice(rrulestr(text), len(ours))), text
            compared += 1
    assert compared > 250


@pytest.mark.parametrize(
    ("rule", "days"),
    [
        ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;COUNT=2", "01-29 02-26"),
        ("FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=2;COUNT=2", "01-06 01-13"),
        ("FREQ=MONTHLY;BYDAY=MO,1FR;COUNT=6", "01-04 01-11 01-18 01-25 02-01 02-05"),
        ("FREQ=DAILY;UNTIL=20270105", "01-04 01-05"),
        ("FREQ=DAILY;UNTIL=20270105T090000Z", "01-04 01-05"),
        ("FREQ=DAILY;UNTIL=20270105T085959", "01-04"),
        ("FREQ=DAILY;UNTIL=20200101", ""),
        ("FREQ=DAILY;COUNT=3\nEXDATE:20270105T090000", "01-04 01-06"),
        ("FREQ=DAILY;COUNT=3\nEXDATE;VALUE=DATE:20270104,20270106", "01-05"),
        ("FREQ=DAILY;COUNT=1\nRDATE;TZID=Asia/Tokyo:20270601T180000", "01-04 06-01"),
    ],
)
def test_a_rule_ends_and_takes_exceptions_as_the_rfc_says(rule, days):
    assert firings(RRule(START + rule), count=9) == [f"2027-{d}T09:00:00Z" for d in days.split()]


@pytest.mark.parametrize(
    "pasted",
    [
        "DTSTART;TZID=Europe/Paris:20270104T090000\r\nRRULE:FREQ=WEEKLY;BYDAY=MO,WE\r\n",
        "rrule:freq=weekly;byday=mo,we;\ndtstart;tzid=europe/paris:20270104t090000",
        'DTSTART;TZID="Europe/Paris":20270104T090000 RRULE: FREQ = WEEKLY; BYDAY=MO, WE',
        "\n    DTSTART;TZID=Europe/Paris:20270104T090000\n    FREQ=WEEKLY;BYDAY=MO,WE\n  ",
        "DTSTART;TZID=Europe/Paris:20270104T090000\r\nRRULE:FREQ=WEEKLY;BY\r\n DAY=MO,WE",
        "RRULE:DTSTART=20270104T080000Z;FREQ=WEEKLY;BYDAY=MO,WE",
    ],
)
def test_a_rule_is_read_as_people_paste_it(pasted):
    assert firings(RRule(pasted), count=2) == ["2027-01-04T08:00:00Z", "2027-01-06T08:00:00Z"]


def test_a_start_in_utc_repeats_in_the_schedules_own_zone_if_it_has_one():
    rule, july = "DTSTART:20270104T080000Z\nFREQ=DAILY", "2027-07-01T00:00:00Z"
    assert firings(RRule(rule, "Europe/Paris"), july, 1) == ["2027-07-01T07:00:00Z"]
    assert firings(RRule(rule), july, 1, zone="Europe/Paris") == ["2027-07-01T08:00:00Z"]


def test_without_dtstart_a_rule_starts_at_start_at():
    assert firings(RRule("FREQ=DAILY;COUNT=2"), start_at="2027-02-01T08:30:00Z") == [
        "2027-02-01T08:30:00Z",
        "2027-02-02T08:30:00Z",
    ]


def test_the_moment_of_creation_neither_spends_a_count_nor_blurs_a_named_hour():
    created = "2027-01-01T10:17:43.250Z"
    assert firings(RRule("FREQ=DAILY;COUNT=1"), created) == ["2027-01-02T10:17:43Z"]
    assert firings(RRule("FREQ=DAILY;BYHOUR=9"), created, 1) == ["2027-01-02T09:00:00Z"]


def test_a_rule_that_began_long_ago_is_not_replayed():
    rule = RRule("DTSTART:19800101T000000Z\nFREQ=SECONDLY;COUNT=300000000")
    assert firings(rule, "1989-07-04T05:19:58Z") == ["1989-07-04T05:19:59Z"]
    assert firings(RRule("DTSTART:19600101T000000Z\nFREQ=SECONDLY"), count=1) == [
        "2027-01-01T00:00:01Z"
    ]


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=HOURLY;INTERVAL=2;BYHOUR=4",
        "FREQ=SECONDLY;BYSETPOS=2",
        "FREQ=YEARLY;INTERVAL=4;BYMONTH=2;BYMONTHDAY=29",
        "FREQ=YEARLY;INTERVAL=999999999;BYDAY=1FR",
    ],
)
def test_a_rule_that_never_matches_is_refused(rule):
    with pytest.raises(NeverFires):
        timetable(RRule(START + rule))


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("", "FREQ must be one of"),
        ("FREQ=DAILY;INTERVALL=2", 'did you mean "interval"?'),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL must be 1-"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR must be 0-23"),
        ("FREQ=DAILY;BYHOUR=1 2", 'unknown part "2"'),
        ("FREQ=MONTHLY;BYMONTHDAY=0", "1 to 31 or -1 to -31"),
        ("FREQ=WEEKLY;BYDAY=2MO", "needs FREQ=MONTHLY"),
        ("FREQ=DAILY;UNTIL=20270230", "UNTIL must be a date"),
        ("RRULE:FREQ=DAILY\nRRULE:FREQ=WEEKLY", "one rule"),
        ("FREQ=DAILY\nEXRULE:FREQ=WEEKLY", "unknown part"),
        ("FREQ=DAILY;COUNT=99999", "use UNTIL"),
        ("DTSTART;TZID=Asia/Tokyo:20270101T090000\nFREQ=DAILY", "but timezone is Europe/Paris"),
        (START + "FREQ=DAILY;INTERVAL=7;BYDAY=TU", "no firing was found"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, complaint):
    with pytest.raises(ScheduleError) as refused:
        timetable(RRule(rule, "Europe/Paris"))
    assert complaint in str(refused.value)
