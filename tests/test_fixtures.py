"""The bundled datasets and scenarios."""

from collections import Counter
from statistics import fmean

import pytest

import arena
from arena.core.quotes import find_quote
from arena.scenario.load import bundled_scenarios
from tests.conftest import ROOT

PUBLIC = {"contractnli", "gsm8k", "humaneval", "summedits", "llmbar"}
OWN = sorted(bundled_scenarios().keys() - PUBLIC)


@pytest.fixture(scope="module")
def contracts():
    return arena.load_scenario("contract_review").cases


def test_there_are_at_least_forty_short_contracts_with_four_questions_each(contracts):
    questions = Counter(case.material for case in contracts)
    assert len(questions) >= 40 and set(questions.values()) == {4}
    assert all(200 <= len(material.split()) <= 500 for material in questions)
    assert fmean("hard" in case.tags for case in contracts) == pytest.approx(0.5, abs=0.1)


def test_neither_position_nor_length_predicts_the_gold(contracts):
    assert set(Counter(case.choices.index(case.gold) for case in contracts).values()) == {len(contracts) // 4}
    for extreme in (min, max):
        picked = [[c for c in case.choices if len(c) == extreme(map(len, case.choices))] for case in contracts]
        hits = [(case.gold in picks) / len(picks) for case, picks in zip(contracts, picked, strict=True)]
        assert fmean(hits) == pytest.approx(0.25, abs=0.05)
    offered = [case.gold == "Not stated" for case in contracts if "Not stated" in case.choices]
    assert fmean(offered) == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("name", ["contract_review", "contract_review_zh", "fact_check"])
def test_every_gold_quote_verifies(name):
    quotes = [(quote, case.material) for case in arena.load_scenario(name).cases for quote in case.evidence]
    assert quotes and all(find_quote(*pair) for pair in quotes)


@pytest.mark.parametrize("name", OWN)
def test_every_bundled_scenario_runs_with_both_baselines(name, server):
    run = arena.run_scenario(name, model="server:test", base_url=server.url, progress=False)
    assert run.complete and run.summary.billed.calls == len(server.calls)
    assert "single" in run.summary.configs
    assert any(config.matched for config in run.summary.configs.values())


def test_the_default_scenario_replays_its_real_recording_and_passes_its_gate():
    baseline = ROOT / "evals/baselines/contract_review"
    run = arena.run_scenario("scenarios/contract_review.yaml", replay=baseline, progress=False)
    assert not run.summary.simulated and run.summary.billed.calls == 0
    arena.assert_no_regression(run, baseline)
