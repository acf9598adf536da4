import pytest

import arena
from tests.conftest import make_cases

SINGLE = {"protocol": "single", "agent": "solver"}


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("An EXCLUSIVE licence, at 1.5%, for\nthirty  days, by wire.", 1),
        ("Pay by wire within 30 days.", 0.5),
        ("A non-exclusive licence, at 11.5% or 1.55%, for 130 days, wireless.", 0),
    ],
)
def test_terms_count_only_as_whole_words_and_numbers(answer, score, play, server):
    server.reply = lambda call: call.fill(answer=answer)
    cases = make_cases(choices=None, gold=["30 days|thirty days", "1.5", "exclusive", "wire"])
    assert play(SINGLE, cases, answer="text", scorers=["terms"]).trials()[0].score == score


def test_a_term_that_no_answer_could_hold_is_refused(play):
    with pytest.raises(arena.ArenaError, match=r"case c0: its term '\?' holds no word"):
        play(SINGLE, make_cases(choices=None, gold=["wire", "?"]), answer="text", scorers=["terms"])


def test_every_reference_clause_holds_all_its_terms(server):
    cases = arena.load_scenario("contract_drafting").cases
    server.reply = lambda call: call.fill(answer=next(c.extra["reference"] for c in cases if c.material in call.prompt))
    run = arena.run_scenario(
        "contract_drafting", model="server:test", base_url=server.url, configs=["single"], limit=0, progress=False
    )
    assert [trial.score for trial in run.trials()] == [1] * 30
