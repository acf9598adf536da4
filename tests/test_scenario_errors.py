"""A mistake gives exit 2 and one message that names its place, before anything is bought."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("configs.it.agent=solvr", "configs.it.agent: no role named 'solvr'. Did you mean 'solver'?"),
        ("configs.it.protocol=singel", "configs.it: no protocol named 'singel'. Did you mean 'single'?"),
        ("configs.it.agent.temprature=0", "configs.it.agent: no key named 'temprature'. Did you mean 'temperature'?"),
        ("configs.it={protocol: vote, agent: solver, samples: 0}", "configs.it.samples: Input should be greater"),
        ("configs.it={protocol: vote, agent: solver, match_cost: x}", "configs.it.match_cost: no config named 'x'"),
        ("configs.it={protocol: vote, agent: solver, samples: 99999}", "more than 2,000 calls"),
        ("configs.it={protocol: critique, generator: solver, critic: critic}", "configs.it.judge: is required"),
        (
            "configs.it={protocol: critique, generator: solver, critic: critic, judge: judge, stop: [aproved]}",
            "no stop rule named 'aproved'. Did you mean 'approved'?",
        ),
        (
            "configs.it={protocol: critique, generator: solver, critic: critic, judge: judge, stop: {max_cost: 1}}",
            "needs a price for server:test",
        ),
        ("repeat=2", "no key named 'repeat'. Did you mean 'repeats'?"),
        ("roles.solver.max_tokens=many", "roles.solver: max_tokens: Input should be a valid integer"),
        ("scorers=[exakt]", "scorers.0: no scorer named 'exakt'. Did you mean 'exact'?"),
        ("scorers=[set_f1]", "set_f1 cannot score `answer: choice`"),
        ("scorers=[evidence]", "cannot score case c0: it has no `evidence`"),
        ("dataset.path=missing.csv", "missing.csv"),
        ("only=[ot]", "no config named 'ot'"),
        ("model=gpt-nothing", "no model named 'gpt-nothing'"),
        ("model=openai/gpt-4o-mini", "OPENAI_API_KEY"),
        ("model=local:missing.gguf", "no such file"),
    ],
)
def test_a_mistake_is_named_before_anything_is_bought(scenario, server, cli, setting, message):
    result = cli("run", scenario(), "--base-url", server.url, "--set", setting)
    assert (result.code, result.out, server.calls, Path("results").exists()) == (2, "", [], False)
    assert message in result.err
    assert len(result.err.splitlines()) == 1


def test_a_missing_scenario_suggests_a_bundled_one(cli):
    assert "Did you mean 'contract_review'?" in cli("run", "scenarios/contract_reveiw.yaml").err


def test_a_role_beside_the_scenario_hides_the_bundled_one(play, server):
    Path("roles").mkdir()
    Path("roles/solver.yaml").write_text("duty: Answer as a notary would.\ntemperature: 0.1\n")
    play({"protocol": "single", "agent": {"role": "solver", "max_tokens": 99}})
    [call] = server.calls
    assert "as a notary" in call.prompt
    assert (call.body["temperature"], call.body["max_tokens"]) == (0.1, 99)
