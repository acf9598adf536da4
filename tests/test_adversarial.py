"""vote, refine, debate, roundtable and escalate, against the test server."""

import re

import pytest

import arena
from tests.conftest import make_cases

SINGLE = {"protocol": "single", "agent": "solver"}
VOTE = {"protocol": "vote", "agent": "solver"}
DEBATE = {"protocol": "debate", "max_rounds": 1}
TWO_CHOICES = make_cases(choices=["A", "B"])
OPEN = {"cases": make_cases(choices=None, gold="good"), "answer": "text"}


def agents(answers):
    """Agents that each give one answer, which `obey` reads from their duty."""
    return [{"duty": f"Say {answer}. (agent {number})"} for number, answer in enumerate(answers)]


def obey(call):
    said = re.search(r"Say (\S)\.", call.prompt)
    return "Nothing." if said and said[1] == "-" else call.fill(answer=said[1] if said else "A", best="1")


def in_turn(answers):
    """Only for calls whose order of arrival does not matter."""
    return lambda call: call.fill(answer=answers[call.number % len(answers)])


def calls(server, kind):
    return [call for call in server.calls if call.kind == kind]


def shown(call):
    return re.findall(r"^\d+\. .*", call.prompt, re.M)


@pytest.mark.parametrize(
    ("answers", "settings", "answer", "confidence", "stop_reason"),
    [
        ("ABBC", {}, "B", 0.5, "done"),
        ("ABB-", {"decide": "majority"}, "B", 0.5, "done"),
        ("ABBC", {"decide": "majority"}, None, None, "no_majority"),
        ("AB", {"tie": "abstain"}, None, None, "tie"),
        ("A--", {"quorum": 2}, None, None, "no_quorum: 1 valid of the 2 needed"),
    ],
)
def test_a_jury_decides_by_its_rule(answers, settings, answer, confidence, stop_reason, play, server):
    server.reply = obey
    [trial] = play({"protocol": "vote", "agents": agents(answers)} | settings, reasks=0).trials()
    assert (trial.answer, trial.confidence, trial.stop_reason) == (answer, confidence, stop_reason)


@pytest.mark.parametrize("settings", [{}, {"tie": "judge"}, {"decide": "unanimity", "otherwise": "judge"}])
def test_a_tie_falls_alike_whatever_the_order_of_the_jury(settings, play, server):
    server.reply = obey
    run = play({order: {"protocol": "vote", "agents": agents(order)} | settings for order in ("AB", "BA")}, cases=8)
    one, other = ([trial.answer for trial in run.trials() if trial.config == order] for order in ("AB", "BA"))
    assert one == other
    assert set(one) == {"A", "B"}


def test_a_judge_with_a_short_context_still_sees_every_option(play, server):
    server.reply = obey
    play({"protocol": "vote", "agents": agents("ABC"), "decide": "judge", "judge": {"role": "judge", "last_turns": 1}})
    assert [len(shown(call)) for call in calls(server, "Pick")] == [3]


def test_a_jury_is_matched_to_a_cost_in_whole_juries(play, server):
    server.reply = lambda call: call.fill(seed=0)
    jury = {"protocol": "vote", "agents": ["solver", {"role": "solver", "model": "server:other"}], "match_cost": "six"}
    trial = play({"jury": jury, "six": VOTE | {"samples": 6}}).trials()[0]
    assert [turn.model for turn in trial.turns] == ["server:test", "server:other"] * 3


def test_a_vote_stops_once_its_leader_is_clear(play, server):
    server.reply = in_turn("AABAAAAAA")
    [trial] = play(VOTE | {"samples": 9, "stop_at_lead": 3}).trials()
    assert (len(server.calls), trial.answer, trial.confidence, trial.stop_reason) == (5, "A", 0.8, "clear_lead")


def test_smaller_designs_replay_from_a_larger_recording(play, server):
    server.reply = lambda call: call.fill(decision="revise")
    table = {"protocol": "roundtable", "agents": ["solver"] * 3}
    refine = {"protocol": "refine", "agent": "solver"}
    large = play({"vote": VOTE | {"samples": 7}, "table": table, "refine": refine}, cases=3)
    smaller = {
        "single": SINGLE,
        "three": VOTE | {"decide": "confidence"},
        "early": VOTE | {"samples": 7, "stop_at_lead": 2},
        "table": table | {"max_rounds": 1, "decide": "majority"},
        "refine": refine | {"max_rounds": 1},
        "escalate": {"protocol": "escalate", "cheap": "solver", "expensive": VOTE | {"samples": 1}, "samples": 1}
        | {"min_confidence": 0, "check_quotes": False},
    }
    replayed = play(smaller, cases=3, arguments={"replay": large})
    assert replayed.complete
    assert (len(replayed.trials()), replayed.summary.billed.calls) == (18, 0)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"protocol": "vote"}, "either `agent`, or `agents`"),
        (VOTE | {"stop_at_lead": 2, "decide": "unanimity"}, "cannot go with `decide: unanimity`"),
        (VOTE | {"stop_at_lead": 2, "match_cost": "it"}, "cannot size a vote that stops early"),
        ({"protocol": "roundtable", "agents": ["solver"] * 2, "quorum": 3}, "quorum of 3 cannot be met"),
        (DEBATE | {"sides": {"A": "advocate"}}, "two sides or more"),
    ],
)
def test_settings_that_cannot_work_are_refused(config, message, scenario):
    with pytest.raises(arena.ArenaError, match=message):
        arena.load_scenario(scenario(config))


def test_refine_returns_the_revision_that_its_own_review_approves(play, server):
    server.reply = lambda call: call.fill(answer="B-A-"[call.number], decision=["revise", "approve"][call.number // 2])
    [trial] = play({"protocol": "refine", "agent": "solver"}).trials()
    assert [(turn.sender, turn.kind) for turn in trial.turns] == [("solver", "draft"), ("solver", "review")] * 2
    assert (trial.answer, trial.stop_reason) == ("A", "approved")


def test_refine_keeps_its_draft_when_the_revision_is_invalid(play, server):
    server.reply = lambda call: call.fill(answer="B", decision="revise") if call.number < 2 else "No."
    [trial] = play({"protocol": "refine", "agent": "solver"}, reasks=0).trials()
    assert (trial.answer, trial.stop_reason) == ("B", "invalid_draft")


def test_each_choice_gets_an_advocate_and_the_judge_hears_them_in_both_orders(play, server):
    server.reply = lambda call: call.fill(answer="A")
    run = play(DEBATE | {"max_rounds": 2})
    one, other = ("".join(re.findall(r'side "(.)"', call.prompt)) for call in calls(server, "Verdict"))
    assert (sorted(one), one) == (list("AABBCC"), other[::-1])
    assert [len(shown(call)) for call in calls(server, "Argument")] == [0, 0, 0, 3, 3, 3]
    assert run.trials()[0].score == 1


def test_an_assigned_side_is_no_answer_for_debate_to_fix_or_break(play, server):
    server.reply = lambda call: call.fill(answer="B")
    run = play(DEBATE)
    assert [turn.score for turn in run.trials()[0].turns if turn.kind == "argument"] == [None] * 3
    assert run.summary.configs["it"].debate is None


def test_a_blind_judge_sees_checked_quotes_but_no_material_or_names(play, server):
    server.reply = lambda call: call.fill(quotes=["30 days' notice", "60 days' notice"], answer="A")
    play(DEBATE | {"sides": {"A": "bull", "B": "bear"}, "blind": True, "both_orders": False})
    assert {("You are the bull" in c.prompt, 'side is "A"' in c.prompt) for c in calls(server, "Argument")} == {
        (True, True),
        (False, False),
    }
    [ruling] = calls(server, "Verdict")
    assert 'verified quote "30 days\' notice"; UNVERIFIED quote "60' in ruling.prompt
    assert not re.search("Late payments|bull|bear", ruling.prompt)


@pytest.mark.parametrize(("on_flip", "answer", "confidence"), [("confidence", "B", 0.5), ("abstain", None, None)])
def test_a_verdict_that_follows_the_order_is_recorded_and_settled(on_flip, answer, confidence, play, server):
    def favour_the_first(call):
        first = (re.findall(r'side "(.)"', call.prompt) or ["A"])[0]
        return call.fill(answer=first, confidence={"A": 0.6, "B": 0.9}[first])

    server.reply = favour_the_first
    [trial] = play(DEBATE | {"on_flip": on_flip}, TWO_CHOICES).trials()
    assert (trial.answer, trial.confidence, trial.stop_reason) == (answer, confidence, "order_flip")


def test_on_an_open_question_distinct_drafts_are_the_sides(play, server):
    def reply(call):
        if call.kind == "Pick":
            return call.fill(best=next(line[0] for line in shown(call) if 'answer "good"' in line))
        return in_turn(["bad", "good", "bad"])(call)

    server.reply = reply
    single, debate = play({"single": SINGLE, "debate": DEBATE}, **OPEN).trials()
    assert [turn.kind for turn in debate.turns] == ["draft"] * 3 + ["argument"] * 2 + ["pick"] * 2
    assert (debate.answer, debate.stop_reason) == ("good", "max_rounds")
    assert debate.turns[0].key == single.turns[0].key


def test_drafts_that_agree_need_no_debate(play, server):
    server.reply = in_turn(["good"])
    [trial] = play(DEBATE, **OPEN).trials()
    assert (trial.answer, trial.stop_reason, len(server.calls)) == ("good", "uncontested", 3)


@pytest.mark.parametrize(
    ("topology", "heard"),
    [
        ("full", ["2341", "3412", "4123", "1234"]),
        ("ring", ["241", "312", "423", "134"]),
        ("star", ["2341", "12", "13", "14"]),
    ],
)
def test_at_a_roundtable_each_agent_reads_itself_and_its_neighbours(topology, heard, play, server):
    server.reply = obey
    [trial] = play({"protocol": "roundtable", "agents": agents("ABCA"), "topology": topology}).trials()
    assert ["".join(turn.saw).replace("t", "") for turn in trial.turns if turn.round == 1] == heard
    assert (trial.answer, trial.stop_reason) == ("A", "max_rounds")


def test_a_roundtable_ends_at_consensus(play, server):
    server.reply = lambda call: call.fill(answer="A") if shown(call) else obey(call)
    run = play({"protocol": "roundtable", "agents": agents("BBA"), "max_rounds": 5})
    assert (len(server.calls), run.trials()[0].stop_reason) == (6, "consensus")
    assert run.summary.configs["it"].debate.fixed == 1


def test_an_invalid_revision_leaves_an_agents_answer_standing(play, server):
    server.reply = lambda call: "No." if shown(call) else obey(call)
    [trial] = play({"protocol": "roundtable", "agents": agents("ABB")}, reasks=0).trials()
    assert trial.answer == "B"


@pytest.mark.parametrize(
    ("second", "answer", "stop_reason"),
    [
        ({}, "B", "accepted"),
        ({"answer": "C"}, "A", "disagreement"),
        ({"confidence": 0.6}, "A", "low_confidence"),
        ({"quotes": ["60 days' notice"]}, "A", "unverified_quote"),
        ({"answer": "Z"}, "A", "invalid_draft"),
    ],
)
def test_the_expensive_seat_is_called_only_on_doubt(second, answer, stop_reason, play, server):
    def reply(call):
        if call.body["model"] == "large":
            return call.fill(answer="A")
        sound = {"answer": "B", "confidence": 0.9, "quotes": ["30 days' notice"]}
        return call.fill(**sound | (second if call.number else {}))

    server.reply = reply
    config = {"protocol": "escalate", "cheap": "solver", "expensive": {"role": "solver", "model": "server:large"}}
    [trial] = play(config, reasks=0).trials()
    assert (trial.answer, trial.stop_reason, len(server.calls)) == (answer, stop_reason, 3 if second else 2)


@pytest.mark.parametrize("seat", ["critic", "judge"])
@pytest.mark.parametrize("inner", [DEBATE, {"protocol": "roundtable", "agents": ["critic"] * 2, "decide": "judge"}])
def test_agents_who_disagree_still_give_the_type_that_their_seat_wants(inner, seat, play, server):
    server.reply = lambda call: call.fill(answer="AB"[call.number % 2], decision=["approve", "revise"][call.number % 2])
    outer = {"protocol": "critique", "generator": "solver", "critic": "critic", "judge": "judge", "max_rounds": 1}
    [trial] = play(outer | {seat: inner}).trials()
    [turn] = [turn for turn in trial.turns if turn.protocol]
    assert (turn.kind, turn.invalid) == ({"critic": "review", "judge": "verdict"}[seat], None)


@pytest.mark.parametrize("name", ["fact_check", "investment", "contract_drafting"])
def test_a_bundled_contest_runs_with_a_vote_sized_to_it(name, server):
    run = arena.run_scenario(name, model="server:test", base_url=server.url, limit=2, progress=False)
    assert {trial.status for trial in run.trials()} == {"ok"}
    assert run.summary.configs["vote"].matched.ratio == pytest.approx(1, abs=0.25)
