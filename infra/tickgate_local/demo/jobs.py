import time

from tickgate import Context, Jobs, Retry

jobs = Jobs()


@jobs.job("report.build")
def build_report(ctx: Context, *, seconds: float) -> None:
    time.sleep(seconds)


@jobs.job("invoice.send", retry=Retry(attempts=3, delay="1s"))
def send_invoice(ctx: Context) -> None:
    if ctx.attempt == 1:
        raise ConnectionError("the mail server is down")
