"""arena's wall time against a model that takes 200 ms a call, and its time and memory as a run grows."""

import argparse

from loopback import Server, serve
from measure import table, typical
from overhead import ROUTES, run
from workload import CALLS, CONCURRENCY, model

DELAY = 0.2


def waiting(route: str, tasks: int, rounds: int, instant: Server, slow: Server) -> list[str]:
    """Start-up is a whole run of one task on a server that answers at once."""
    start = typical(run(route, 1, instant) for _ in range(rounds)).wall
    wall = typical(run(route, tasks, slow) for _ in range(rounds)).wall
    ideal = tasks * CALLS * DELAY / CONCURRENCY
    return [route, *(f"{seconds:.2f}" for seconds in (wall, start, ideal)), f"{(wall - start) / ideal - 1:+.1%}"]


def growth(calls: int, server: Server) -> list[str]:
    cpu, wall, megabytes = run("arena, server:", calls // CALLS, server)
    return [f"{calls:,}", f"{wall:.1f}", f"{cpu:.1f}", f"{cpu / calls * 1000:.2f}", f"{megabytes:.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000, help="on the slow model")
    parser.add_argument("--rounds", type=int, default=3, help="on the slow model")
    parser.add_argument("--calls", type=int, nargs="*", default=[10_000, 100_000], help="the sizes of the growing run")
    args = parser.parse_args()
    with serve(model) as instant, serve(model, DELAY) as slow:
        for route in ROUTES:
            run(route, 1, instant)  # warms the disk cache
        header = ["Route", "Wall s", "Start-up s", "Ideal s", "Over the ideal, start-up aside (target 10%)"]
        table(header, (waiting(route, args.tasks, args.rounds, instant, slow) for route in ROUTES))
        header = ["Calls", "Wall s", "CPU s", "CPU ms per call (target: level)", "Peak MB (target 300)"]
        table(header, (growth(calls, instant) for calls in args.calls))
