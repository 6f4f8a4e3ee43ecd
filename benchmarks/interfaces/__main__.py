"""Time every route, command and view on a small and a large scheduler, and each cold start."""

import argparse
import gc
from typing import Any

from benchmarks import loopback
from benchmarks.interfaces import commands, fleet, routes, starts, views
from benchmarks.interfaces.population import populate
from benchmarks.interfaces.stopwatch import PATIENCE_S, Stopwatch, Timing
from benchmarks.metered_kit import deployment
from benchmarks.tables import figure, table

SMALL = 10
TOURS = {"routes": routes.tour, "commands": commands.tour, "views": views.tour}
PARTS = [*TOURS, "starts", "fleet"]
COLUMNS = {
    "wall_ms": "Time, ms",
    "own_ms": "CPU, ms",
    "emulator_ms": "Emulator, ms",
    "calls": "API calls",
    "requests": "Requests",
    "reads": "Read units",
}
METHOD = f"""\
The API and commands run in one process, over moto, with the admin key. Each pair of figures is for
{SMALL} and for {{size:,}} tenants, triggers and runs. Time leaves out the emulator's.
CPU is Tickgate's own, the API's included and the browser's not. A view is timed until it is drawn.
Requests are those to the table and the queues. A command is cut after {PATIENCE_S} s of CPU."""


def _tours(size: int, parts: list[str]) -> dict[str, dict[str, Timing]]:
    timings = {}
    with deployment() as kit:
        populate(kit, size)
        gc.collect()
        gc.freeze()  # Or collections would walk the emulator's table, on Tickgate's time.
        for part in parts:
            watch = Stopwatch(kit)
            # The first tour also pays for imports. A second of the large commands takes too long.
            for _ in range(1 if part == "commands" and size > SMALL else 3):
                TOURS[part](watch)
                kit.advance("2m")
            timings[part] = watch.timings
    return timings


def _row(name: str, small: Timing, large: Timing) -> list[Any]:
    pairs = (f"{figure(vars(small)[each])} / {figure(vars(large)[each])}" for each in COLUMNS)
    return [f"`{name}`" + " (cut)" * large.cut, *pairs]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--size", type=int, default=10_000, help="of the large scheduler")
    parser.add_argument("--history", type=int, default=0, help="runs for each tenant of the fleet")
    options = parser.parse_args()
    if options.size < SMALL:
        parser.error(f"--size: expected {SMALL} or more")
    loopback.confine()
    if parts := [part for part in TOURS if part in options.only]:
        small, large = _tours(SMALL, parts), _tours(options.size, parts)
        for part in parts:
            worst = sorted(
                large[part].items(), key=lambda pair: (not pair[1].cut, -pair[1].wall_ms)
            )
            rows = [_row(name, small[part][name], timing) for name, timing in worst]
            print(table([part.title(), *COLUMNS.values()], rows), end="\n\n")
        print(METHOD.format(size=options.size), end="\n\n", flush=True)
    if "starts" in options.only:
        handlers, processes = starts.measure()
        print(table(starts.HANDLER_COLUMNS, handlers), end="\n\n")
        print(table(starts.COMMAND_COLUMNS, processes), end="\n\n")
    if "fleet" in options.only:
        print(table(fleet.COLUMNS, fleet.measure(options.size, options.history)), end="\n\n")
        print(fleet.METHOD.format(size=options.size, history=options.history))


if __name__ == "__main__":
    main()
