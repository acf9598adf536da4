"""Scores, each worked out by hand."""

from pathlib import Path

import pytest

from tests.conftest import make_cases


@pytest.mark.parametrize(
    ("kind", "scorer", "gold", "answer", "expected"),
    [
        ("text", "exact", "New  York", "new york", 1),
        ("text", "exact", "New York", "York", 0),
        ("number", "number", "$1,200.00", 1200, 1),
        ("number", "number", 1200, "$1,200.00", 1),
        ("number", "number", 0.3, 0.1 + 0.2, 1),
        ("number", "number", 1200, -1200, 0),
        ("number", "number", 1_000_000_001, 1_000_000_000, 0),
        ("number", {"number": 0.01}, 2.5, 2.51, 1),
        ("text", "number", "15%", "1.5%", 0),
        ("set", "set_f1", ["a", "b", "c"], ["A", "b", "x", "y"], 4 / 7),
    ],
)
def test_an_answer_is_scored_against_the_gold(play, server, kind, scorer, gold, answer, expected):
    server.reply = lambda call: call.fill(answer=answer)
    [trial] = play(cases=make_cases(gold=gold, choices=None), answer=kind, scorers=[scorer]).trials()
    assert (trial.status, trial.score) == ("ok", pytest.approx(expected))


def test_evidence_counts_only_verified_quotes_and_only_where_there_is_gold_evidence(play, server):
    server.reply = lambda call: call.fill(quotes=["30 days' notice", "may end this contract"])
    cases = make_cases(2)
    cases[0]["evidence"] = ["agreement on 30 days' notice"]
    scores = {
        trial.case: trial.scores["evidence"] for trial in play(None, cases, scorers=["exact", "evidence"]).trials()
    }
    assert scores == {"c0": 2 * 3 / (3 + 5), "c1": None}


def test_a_rubrics_tokens_are_billed_but_kept_apart_from_the_configs(play, server):
    server.reply = lambda call: call.fill(score=7)
    run = play(scorers=[{"rubric": "Is it right?"}])
    [trial] = run.trials()
    assert (trial.score, trial.cost.calls, trial.scoring_cost.calls, run.summary.billed.calls) == (0.7, 1, 1, 2)


def test_a_grader_that_fails_leaves_an_error_that_resume_repairs(play, server):
    keys = {"scorers": [{"rubric": "Is it right?"}], "arguments": {"out": "run"}}
    server.reply = lambda call: "No." if call.kind == "Grade" else call.fill()
    assert [(trial.status, trial.score) for trial in play(**keys).trials()] == [("error", None)]
    server.reply = lambda call: call.fill(score=10)
    assert [(trial.status, trial.score) for trial in play(**keys).trials()] == [("ok", 1)]
    assert sum(call.kind == "Draft" for call in server.calls) == 1


def test_a_users_function_scores_and_its_failure_is_an_error_not_a_zero(play):
    Path("halves.py").write_text("def half(answer, case):\n    return 0.5 / int(case.id[1:])\n")
    trials = {trial.case: trial for trial in play(cases=2, scorers=["halves.py:half"]).trials()}
    assert (trials["c1"].score, trials["c0"].score, trials["c0"].status) == (0.5, None, "error")
    assert "ZeroDivisionError" in trials["c0"].cause


def test_stored_answers_are_scored_again_without_solving(play, scenario, server, cli):
    server.reply = lambda call: call.fill(answer="B")
    wrong = play(cases=3)
    relabelled = scenario(cases=make_cases(3, gold="B"), roles={"solver": {"duty": "Another prompt."}})
    result = cli("run", relabelled, "--rescore", wrong.folder.path, "--out", "again")
    assert (result.code, len(server.calls), wrong.summary.configs["it"].quality.mean) == (0, 3, 0)
    assert Path("again/trials.jsonl").read_text().count('"score":1.0,"scores"') == 3
