"""A report service: one end-of-month report for each facility, with short retry timers."""

from dataclasses import dataclass, field

from tickgate import Client, Context, Cron, Jobs, Retry

jobs = Jobs()


@dataclass
class Facility:
    customer: str
    timezone: str
    reports: dict[str, str] = field(default_factory=dict)


# Stand-ins for the service's own database and its partner's upload endpoint.
FACILITIES = {
    7: Facility("acme", "America/New_York"),
    8: Facility("acme", "Europe/Berlin"),
    9: Facility("globex", "Asia/Tokyo"),
}


def send_to_registry(report: str) -> None:
    print("sent", report)


def connect() -> Client:
    return Client()


@jobs.job("report.build", timeout="10m")
def build(ctx: Context, *, facility_id: int) -> None:
    """Only the id is stored with the trigger. All else is read when the job runs."""
    facility = FACILITIES[facility_id]
    # The run's id is the same on every attempt, so a crash half way makes no second report.
    facility.reports.setdefault(ctx.run_id, f"facility {facility_id} to {ctx.scheduled_for:%F}")
    timers = connect().scheduler("timers").tenant(ctx.tenant)
    timers.enqueue(submit.bind(facility_id=facility_id, report_id=ctx.run_id))


@jobs.job("report.submit", retry=Retry(attempts=6, delay="10s"))
def submit(ctx: Context, *, facility_id: int, report_id: str) -> None:
    """Runs on the transient scheduler, where a retry is a delayed message and no table write."""
    send_to_registry(FACILITIES[facility_id].reports[report_id])


def register() -> None:
    """Call this at every start. What is already as it should be is left alone."""
    durable = connect()
    timers = durable.scheduler("timers")
    timers.create("transient")
    for customer in {facility.customer for facility in FACILITIES.values()}:
        durable.tenant(customer).onboard(limits={"concurrency": 2})
        timers.tenant(customer).onboard()
    for facility_id, facility in FACILITIES.items():
        durable.tenant(facility.customer).schedule(
            f"month-end-{facility_id}",
            build.bind(facility_id=facility_id),
            Cron("0 59 23 L * ?", timezone=facility.timezone),
            misfire="fire_all",  # After an outage, every month still gets its report.
        )
