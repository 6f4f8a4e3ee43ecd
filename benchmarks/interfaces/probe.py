"""Start a handler as Lambda would, say how long each step took, and wait to be weighed."""

import json
import os
import sys
import time
from importlib import import_module
from types import SimpleNamespace

function, event = sys.argv[1], json.loads(sys.argv[2])
answers = os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
context = SimpleNamespace(function_name=function, aws_request_id="probe")

marks = [time.perf_counter()]
handler = import_module(f"tickgate_functions.{function}").handler
for _ in range(2):
    marks.append(time.perf_counter())
    assert handler(event, context).get("statusCode", 200) == 200
marks.append(time.perf_counter())
print(json.dumps([1000 * (marks[n + 1] - marks[n]) for n in range(3)]), file=answers, flush=True)
sys.stdin.read()
