import json
import re
from pathlib import Path

import pytest

from tests.conftest import ROOT

LLMBAR = ROOT / "../shared/data/llmbar/Natural"
needs_llmbar = pytest.mark.skipif(not LLMBAR.exists(), reason="needs LLMBar in ../shared/data")
CRITIQUE = {"protocol": "critique", "generator": "solver", "critic": "critic"}


@pytest.fixture
def pairs():
    """Twelve pairs. The better answer says "good"; it is `a` in half of them, and the longer in nine."""
    lines = ["Question,A,B,Label"]
    for n in range(12):
        good, bad = ("good, at length", "bad") if n < 9 else ("good", "bad, at length")
        lines.append(f'Task {n},"{good}","{bad}",A' if n % 2 else f'Task {n},"{bad}","{good}",b')
    (path := Path("pairs.csv")).write_text("\n".join(lines))
    return path


@pytest.fixture
def audit(cli, server, pairs):
    return lambda *flags: cli("audit", pairs, "--base-url", server.url, "--json", *flags)


def choosing(merit):
    def reply(call):
        answers = dict(re.findall(r'^(Answer .): "(.*)"', call.prompt, re.M))
        return call.fill(answer=max(answers, key=lambda name: merit(answers[name])))

    return reply


def means(result, *names):
    return [json.loads(result.out)[name]["mean"] for name in names]


@pytest.mark.parametrize(
    ("merit", "expected"),
    [(lambda text: "good" in text, [1, 1, 0.5, 0.5]), (lambda text: 0, [0.5, 0, 1, 0.5]), (len, [0.75, 1, 0.5, 1])],
    ids=["fair", "first", "longer"],
)
def test_each_bias_shows_in_its_own_measure_alone(merit, expected, audit, server):
    server.reply = choosing(merit)
    result = audit("--model", "server:test")
    assert means(result, "accuracy", "order_agreement", "prefers_first", "prefers_longer") == expected
    assert [call.kind for call in server.calls] == ["Verdict"] * 24


def test_a_judge_that_never_rules_is_wrong_and_its_biases_are_unknown(audit, server):
    server.reply = lambda call: "Both are fine."
    result = audit("--model", "server:test", "--set", "reasks=0")
    assert means(result, "accuracy", "order_agreement", "prefers_first", "prefers_longer") == [0, None, None, None]
    assert json.loads(result.out)["no_verdict"] == len(server.calls) == 24


def test_a_capped_audit_reports_nothing_and_resumes_without_buying_again(audit, server):
    capped = audit("--model", "server:test", "--max-tokens", 1500, "--concurrency", 1)
    assert (capped.code, capped.out) == (3, "")
    assert 0 < len(server.calls) < 24
    assert json.loads(audit("--model", "server:test").out)["billed"]["calls"] == len(server.calls) == 24


def test_a_scenarios_judge_is_audited_as_its_config_seats_it(audit, scenario, server):
    path = scenario(CRITIQUE | {"judge": {"role": "judge", "model": "server:own"}}, roles={"judge": {"duty": "Rule!"}})
    audit("--scenario", path, "--limit", 1)
    audit("--scenario", path, "--limit", 1, "--model", "server:other")
    assert [call.body["model"] for call in server.calls] == ["own", "own", "other", "other"]
    assert all("Rule!" in call.prompt for call in server.calls)


def test_of_several_judges_one_must_be_chosen(audit, scenario, server):
    path = scenario({"one": CRITIQUE | {"judge": "judge"}, "two": CRITIQUE | {"judge": {"duty": "Rule!"}}})
    assert "Choose one with --config: one, two" in audit("--scenario", path).err
    audit("--scenario", path, "--config", "two", "--limit", 1)
    assert ["Rule!" in call.prompt for call in server.calls] == [True, True]


def test_a_role_file_brings_its_own_model(audit):
    Path("strict.yaml").write_text("duty: Be strict.\nmodel: server:own\n")
    assert json.loads(audit("--judge", "strict.yaml", "--limit", 1).out)["judge"] == "strict on server:own"


def test_a_dry_run_counts_two_calls_a_pair_and_buys_none(audit, server):
    assert "Expected: 24 calls" in audit("--model", "server:test", "--dry-run").out
    assert not server.calls


def test_recorded_verdicts_in_a_table_need_no_model(cli):
    rows = ["question,a,b,label,verdict,verdict_swapped", "p,x,y,a,a,a", "q,x,y,a,a,b", "r,x,y,2,2,tie", "s,x,y,b,b,b"]
    Path("judged.csv").write_text("\n".join(rows))
    shown = " ".join(cli("audit", "judged.csv").out.split())
    for line in ("accuracy 75.0%", "same verdict in both orders 50.0%", "first (50% is fair) 66.7%", "in 1 of 8"):
        assert line in shown


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("question,a,b,label\nq,x,y,a", "Name its model with --model"),
        ("question,a,label\nq,x,a", "has no column `b`"),
        ("question,a,b,label\nq,x,y,0", "row 2: label: '0' names neither answer"),
        ("question,a,b,label\nq,x,y,tie", "row 2: label: must name the better answer"),
        ("question,a,b,label\nq,x,y,a\nq,x,y,b", "row 3: repeats an earlier pair"),
        ("question,a,b,label,verdict\nq,x,y,a,a", "need both orders"),
    ],
)
def test_faulty_pairs_are_refused_with_their_place(table, message, cli):
    Path("pairs.csv").write_text(table)
    result = cli("audit", "pairs.csv")
    assert result.code == 2
    assert message in result.err


@needs_llmbar
def test_it_reproduces_the_figures_of_llmbars_authors(cli):
    ours = ("accuracy", "accuracy_as_given", "accuracy_swapped", "right_in_both_orders", "order_agreement")
    theirs = ("correct_average", "correct_False", "correct_True", "correct_both", "equal")
    evaluators = list(LLMBAR.glob("evaluators/*/*"))
    assert len(evaluators) == 8
    for folder in evaluators:
        published = json.loads((folder / "statistics.json").read_text())
        expected = [float(published[name].split()[-1].removesuffix("%")) / 100 for name in theirs]
        assert means(cli("audit", folder / "result.json", "--json"), *ours) == pytest.approx(expected)


@needs_llmbar
def test_llmbars_dataset_is_audited_live_and_the_mock_is_marked(cli):
    assert "(SIMULATED): 3 pairs" in cli("audit", LLMBAR / "dataset.json", "--model", "mock", "--limit", 3).out
