"""The scorers of reports, and the scenarios that use tools and tests."""

import json
from pathlib import Path

import pytest

import arena
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("answer", "sources", "figures"),
    [
        ("It cost $31,000,000 in 2019 (solar.md, docs/dam.md).", 1, 1),
        ("1. It cost $80 million in 2019, says blog-2.md; see Solar.md.", 0.5, 0.5),
        ("It cost $31, says old-solar.md.", 0, 0),
        ("In 3 words: it was dear.", 0, None),
    ],
)
def test_a_report_is_scored_on_its_sources_and_numbers(answer, sources, figures, play, server):
    Path("docs").mkdir()
    for name, text in {"solar": "It cost $31 million.", "dam": "Built in 2019.", "blog-2": "$80 million"}.items():
        Path(f"docs/{name}.md").write_text(text)
    server.reply = lambda call: call.fill(answer=answer)
    cases = [{"id": "a", "question": "Say it in 3 words.", "gold": "dear", "sources": ["solar.md", "dam.md"]}]
    [trial] = play(cases=cases, answer="text", scorers=["sources", {"figures": "docs"}]).trials()
    assert trial.scores == {"sources": sources, "figures": figures}


def test_every_config_of_research_report_can_search_its_way_to_the_source(server):
    def reply(call):
        use = {"tool": "search", "query": call.prompt.partition("Question: ")[2].partition(" Write a")[0]}
        found = [line for line in call.prompt.splitlines() if "tool_result" in line or ". deliverable" in line]
        return call.fill(use=use, sources=found, answer=" ".join(found), decision="approve")

    server.reply = reply
    run = arena.run_scenario("research_report", model="server:test", base_url=server.url, progress=False)
    assert {trial.config for trial in run.trials()} == {"single", "vote", "team"}
    assert all(trial.score > 0 and trial.scores["sources"] > 0 for trial in run.trials())


@pytest.mark.parametrize(("field", "score"), [("reference", 1), ("material", 0)])
def test_security_review_passes_a_repair_and_fails_the_flaw(field, score, server):
    rows = [json.loads(line) for line in (ROOT / "evals/datasets/security_review.jsonl").read_text().splitlines()]
    server.reply = lambda call: call.fill(answer=next(r[field] for r in rows if r["material"] in call.prompt))
    run = arena.run_scenario("security_review", model="server:test", base_url=server.url, progress=False)
    assert {trial.score for trial in run.trials()} == {score}
