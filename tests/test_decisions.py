"""Decision rules, as pure functions."""

import asyncio
import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena import Draft, Turn
from arena.core.decisions import ballots_needed, leaders, with_share
from tests.conftest import ROOT

RULES = ["plurality", "majority", "supermajority", "unanimity", "confidence"]
CRUXEVAL = ROOT / "../shared/data/cruxeval/sample_scored_codellama-7b_temp0.2_output.json"


def ballot(answer, confidence=0.5):
    """A dash is an invalid ballot."""
    return Turn("solver", "draft", None if answer == "-" else Draft(answer=answer, confidence=confidence))


def ballots(answers):
    return [ballot(answer) for answer in answers]


@pytest.mark.parametrize(
    ("rule", "answers", "winners"),
    [
        ("plurality", "AABC", "A"),
        ("plurality", "BABAC", "AB"),
        ("plurality", "---", ""),
        ("majority", "AABC", ""),
        ("majority", "AAABC", "A"),
        ("majority", "AAB--", "A"),
        ("supermajority", "AAABB", ""),
        ("supermajority", "AAAABB", "A"),
        ("unanimity", "AAAB", ""),
        ("unanimity", "AAA-", "A"),
    ],
)
def test_each_rule_needs_its_share_of_the_valid_ballots(rule, answers, winners):
    assert "".join(turn.answer for turn in leaders(ballots(answers), rule)) == winners


def test_one_sure_ballot_outweighs_two_unsure_ones():
    cast = [ballot("A", 0.3), ballot("A", 0.3), ballot("B", 0.9)]
    assert [turn.answer for turn in leaders(cast, "confidence")] == ["B"]


def test_confidences_that_sum_alike_tie_though_their_floats_do_not():
    cast = [ballot("A", 0.1), ballot("A", 0.2), ballot("B", 0.3)]
    assert [turn.answer for turn in leaders(cast, "confidence")] == ["A", "B"]


def test_a_ballot_with_a_false_quote_does_not_speak_for_its_side():
    false, true = (Turn("s", "draft", Draft(quotes=["q"], answer="A", confidence=1), verified=(v,)) for v in (0, 1))
    assert leaders([false, true]) == [true]


@given(
    st.lists(st.builds(ballot, st.sampled_from("AaBC-"), st.sampled_from([0, 0.1, 0.2, 0.3, 0.7]))),
    st.sampled_from(RULES),
    st.randoms(),
)
def test_the_order_of_ballots_changes_nothing(cast, rule, rng):
    shuffled = rng.sample(cast, len(cast))
    assert [turn.reply for turn in leaders(shuffled, rule)] == [turn.reply for turn in leaders(cast, rule)]


def test_abstentions_lower_the_winners_share():
    cast = ballots("AAB-")
    assert with_share(cast[2], cast).confidence == 0.25


@given(st.text("ABC-", min_size=1, max_size=9))
def test_a_vote_that_stops_only_when_decided_has_the_full_votes_winners(answers):
    cast, taken = ballots(answers), 0
    while more := ballots_needed(cast[:taken], lead=99, limit=len(cast)):
        taken += more
    assert [turn.answer for turn in leaders(cast[:taken])] == [turn.answer for turn in leaders(cast)]


@pytest.mark.skipif(not CRUXEVAL.exists(), reason="needs CRUXEval's recorded samples in ../shared/data")
def test_on_cruxeval_a_lead_of_three_halves_the_samples_for_under_half_a_point():
    benchmark = runpy.run_path(ROOT / "evals/benchmarks/early_stopping.py")
    items = list(benchmark["read_items"](CRUXEVAL))
    _, full, _ = asyncio.run(benchmark["measure"](items, 3, samples=10))
    _, early, samples = asyncio.run(benchmark["measure"](items, 3, samples=10, stop_at_lead=3))
    assert samples.mean() <= 5
    assert full.mean() - early.mean() <= 0.005
