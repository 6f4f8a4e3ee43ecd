import json
import os
from pathlib import Path

from tickgate import Abort, Context, Jobs, Retry

jobs = Jobs()


@jobs.job("report", retry=Retry(attempts=1))
def report(ctx: Context) -> None:
    seen = {
        "token": os.environ["TOKEN"],
        "files": [p.name for p in Path(__file__).parent.iterdir()],
    }
    ctx.aws.client("s3").put_object(
        Bucket=os.environ["REPORTS"], Key="report.json", Body=json.dumps(seen)
    )


@jobs.job("give_up")
def give_up(ctx: Context) -> None:
    raise Abort("there is no such customer")
