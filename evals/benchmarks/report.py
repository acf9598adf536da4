"""Measure the cost of writing and opening a run's report: python evals/benchmarks/report.py RUN.

It needs Chromium on PATH. Each figure is the median of five tries.
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from arena.analysis.sources import compare
from arena.report.page import write_report
from arena.store.folder import RunFolder

TRIES = 5


def seconds(work, clock):
    def once():
        start = clock()
        work()
        return clock() - start

    return median(once() for _ in range(TRIES))


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(run):
    command = [sys.executable, "-m", "arena", "report", run]
    whole = seconds(lambda: subprocess.run(command, check=True, capture_output=True), children_cpu)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    folder, summary = RunFolder(Path(run)), compare(run)
    writing = seconds(lambda: write_report(folder, summary), time.process_time)
    trials = sum(config.trials for config in summary.configs.values())
    print(f"{trials:,} trials, {summary.billed.calls:,} calls, {folder.report_file.stat().st_size / 1e6:.1f} MB")
    print(f"arena report: {whole:.2f} CPU s, {peak:.0f} MB at most; writing alone: {writing:.2f} CPU s")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def load():
            page.goto("about:blank")
            page.goto(folder.report_file.absolute().as_uri())
            page.wait_for_function("() => document.querySelector('#rows tr')")

        print(f"until the table of cases is usable: {seconds(load, time.perf_counter):.2f} s")


if __name__ == "__main__":
    main(sys.argv[1])
