"""The triggers that these tests put in plans."""

NIGHTLY = {"job": "work", "schedule": {"cron": "0 2 * * *"}}
LATER = {"job": "work", "schedule": {"cron": "0 4 * * *"}}
MINUTELY = {"job": "work", "schedule": {"cron": "* * * * *"}}


def edition(number, trigger=NIGHTLY):
    return trigger | {"data": {"edition": number}}
