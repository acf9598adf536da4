"""Signals, full disks, and run folders that are damaged, shared or someone else's."""

import asyncio
import os
import resource
import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from arena.store.folder import RunFolder
from evals.benchmarks.soak import soak
from tests.conftest import make_cases
from tests.model_server import Call, start_watched


@pytest.fixture
def command(scenario, server):
    return lambda cases=1, **keys: ["run", scenario(cases=cases, **keys), "--base-url", server.url, "--out", "run"]


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def test_faults_and_kills_change_no_trial_and_buy_no_committed_call_again(tmp_path):
    result = soak(tmp_path, calls=120, kills=1, concurrency=8)
    assert (result.calls, result.kills, result.exit_code, result.same_trials) == (120, 1, 0, True)
    assert result.faults > 10
    assert (result.committed_and_bought_again, result.bought_again <= 8) == (0, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_replies_that_arrive_and_says_how_to_resume(cli, command, server, stop):
    busy = threading.Event()

    async def reply(call):
        if call.number == 3:
            busy.set()
        await asyncio.sleep(3600 if call.number == 0 else 0.7)
        return call.fill()

    server.reply, words = reply, command(12, concurrency=4)
    child = start_watched(server, words)
    assert busy.wait(60)
    second = cli(*words)
    child.send_signal(stop)
    _, err = child.communicate(timeout=30)
    assert (second.code, "another arena process" in second.err) == (2, True)
    assert (child.returncode, "To resume" in err, "Traceback" in err) == (3, True, False), err
    server.reply = Call.fill
    assert (cli(*words).code, server.billed["calls"]) == (0, 12)


def test_a_full_disk_stops_the_buying_and_loses_no_paid_call(cli, command, server):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    words = command(100, concurrency=4)
    child = start_watched(server, words, preexec_fn=fill_disk)
    _, err = child.communicate()
    assert (child.returncode, "Free some disk space" in err, "Traceback" in err) == (3, True, False), err
    assert 0 < len(server.calls) < 50
    assert (cli(*words).code, len(server.calls)) == (0, 100)


def test_a_changed_dataset_leaves_no_stale_trial(cli, command, server):
    server.reply = lambda call: call.fill(answer="B" if "changed" in call.prompt else "A")
    cli(*command(4))
    kept, reworded, relabelled = make_cases(3)
    cli(*command([kept, reworded | {"question": "changed?"}, relabelled | {"gold": "C"}]))
    trials = {trial.case: (trial.answer, trial.score) for trial in RunFolder(Path("run")).trials()}
    assert (trials, len(server.calls)) == ({"c0": ("A", 1), "c1": ("B", 0), "c2": ("A", 0)}, 5)


@pytest.mark.parametrize("files", [["summary.json"], ["journal.sqlite"], ["report.html", "journal.sqlite"]])
def test_files_that_are_not_arenas_are_left_alone(cli, command, server, files):
    Path("run").mkdir()
    for name in files:
        Path("run", name).write_text("my own notes " * 20)
    before, result = contents("run"), cli(*command())
    assert (result.code, "another" in result.err, contents("run"), server.calls) == (2, True, before, [])


def test_another_programs_database_is_left_alone(cli, command):
    Path("run").mkdir()
    with closing(sqlite3.connect("run/journal.sqlite")) as database:
        database.execute("CREATE TABLE diary (entry)")
    before, result = contents("run"), cli(*command())
    assert (result.code, "no journal of arena's" in result.err, contents("run")) == (2, True, before)


def test_a_journal_that_was_killed_before_its_first_commit_is_resumed(cli, command):
    Path("run").mkdir()
    Path("run/journal.sqlite").touch()
    assert cli(*command()).code == 0


@pytest.mark.parametrize("damage", ["cut", "record"])
def test_a_damaged_journal_is_named_before_anything_is_bought(cli, command, server, damage):
    cli(*command(3))
    if damage == "cut":
        os.truncate("run/journal.sqlite", 9000)
    else:
        with closing(sqlite3.connect("run/journal.sqlite")) as journal, journal:
            journal.execute("UPDATE calls SET completion = '{'")
    for flags in ([], ["--out", "other", "--replay", "run"]):
        result = cli(*command(4 - bool(flags)), *flags)
        assert (result.code, "run/journal.sqlite: is damaged" in result.err, len(server.calls)) == (2, True, 3)


def test_a_damaged_sibling_does_not_stop_a_new_run(cli, command):
    Path("results/test/old").mkdir(parents=True)
    Path("results/test/old/journal.sqlite").write_text("damaged " * 100)
    result = cli(*command()[:-2])
    assert (result.code, "Passing over results/test/old" in result.err) == (0, True)


@pytest.mark.parametrize("writable", [True, False])
def test_a_replay_leaves_its_source_as_it_was(cli, command, monkeypatch, writable):
    cli(*command())
    before = contents("run")
    if not writable:
        Path("run").chmod(0o555)
        monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    assert cli(*command(), "--replay", "run", "--out", "other").code == 0
    assert contents("run") == before


@pytest.mark.parametrize("name", ["journal.sqlite", "journal.sqlite-wal", ".arena.lock", ".trials.jsonl.partial"])
def test_nothing_is_written_through_a_link(cli, command, name):
    Path("run").mkdir()
    Path("run", name).symlink_to(Path("mine").absolute())
    result = cli(*command())
    assert (result.code, "is a link" in result.err, Path("mine").exists()) == (2, True, False)


def test_opening_someone_elses_run_imports_none_of_the_code_that_it_names(cli, command):
    cli(*command())
    Path("run/theirs.py").write_text("open('ran', 'w')")
    file = Path("run/scenario.yaml")
    file.write_text(file.read_text().replace("protocol: single", "protocol: theirs.py:Theirs"))
    for words in (
        ["compare", "run"],
        ["show", "run", "c0"],
        ["report", "run"],
        [*command()[:-1], "b", "--replay", "run"],
    ):
        assert cli(*words).code == 0
    assert not Path("ran").exists()
