"""The jobs that the dashboard's tests deploy."""

import time

from tickgate import Context, Jobs, Retry

jobs = Jobs()


@jobs.job("report.build")
def build(ctx: Context, **data: object) -> None:
    pass


@jobs.job("invoice.send", retry=Retry(attempts=2, delay="50ms"))
def send(ctx: Context, *, error: str = "the mail server is down") -> None:
    raise ConnectionError(error)


@jobs.job("pages.count")
def count(ctx: Context, *, note: str) -> dict[str, str]:
    ctx.progress(3, 10, note)
    return {"child": ctx.enqueue(build).id, "note": note}


@jobs.job("report.slow")
def slow(ctx: Context) -> None:
    time.sleep(120)
