import importlib
from unittest.mock import Mock

import pytest

from tests.world.actors import Crash
from tickgate.records import Slot


@pytest.fixture
def service(world, monkeypatch):
    service = importlib.reload(importlib.import_module("docs.examples.reports"))
    world.client.scheduler("timers").create("transient")
    monkeypatch.setattr(service, "connect", lambda: world.client)
    monkeypatch.setattr(service, "send_to_registry", Mock())
    world.use(service.jobs)
    service.register()
    return service


def reports(service):
    return [sorted(facility.reports.values()) for facility in service.FACILITIES.values()]


def test_registering_at_every_start_gives_one_report_a_month(world, service):
    for _ in range(3):
        world.advance("20d")
        service.register()
    assert reports(service) == [
        ["facility 7 to 2030-02-01", "facility 7 to 2030-03-01"],
        ["facility 8 to 2030-01-31", "facility 8 to 2030-02-28"],
        ["facility 9 to 2030-01-31", "facility 9 to 2030-02-28"],
    ]
    assert service.send_to_registry.call_count == 6


def test_a_crash_loses_no_report_and_makes_no_second_one(world, service):
    def die():
        raise Crash

    world.before(lambda request: request.writes(Slot, "Delete"), die)
    world.advance("30d")
    assert sum(each.recovering for each in world.executions) == 1
    assert [len(each) for each in reports(service)] == [1, 1, 1]


def test_a_failed_submission_is_retried_on_the_transient_scheduler(world, service):
    service.send_to_registry.side_effect = [ConnectionError, ConnectionError, None, None, None]
    world.advance("30d")
    submissions = [each for each in world.executions if each.job == "report.submit"]
    assert [(each.scheduler, each.attempt) for each in submissions[:3]] == [
        ("timers", n) for n in (1, 2, 3)
    ]
    assert len(submissions) == 5
