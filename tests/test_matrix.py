import pytest

import arena

VOTE = {"protocol": "vote", "agent": "solver"}


def test_a_sweep_over_samples_buys_only_its_largest_vote(play, server):
    run = play(VOTE | {"matrix": {"samples": [1, 3, 5]}})
    calls = {trial.config: trial.cost.calls for trial in run.trials()}
    assert calls == {"it:samples=1": 1, "it:samples=3": 3, "it:samples=5": 5}
    assert len(server.calls) == 5


def test_a_swept_model_goes_to_the_roles_that_name_none(play, server):
    server.reply = lambda call: call.fill(decision="approve")
    review = {"protocol": "critique", "generator": VOTE | {"samples": 1}, "critic": "critic"}
    review |= {"judge": {"role": "judge", "model": "server:own"}, "matrix": {"model": ["server:a", "server:b"]}}
    models = {trial.config: [turn.model for turn in trial.turns if turn.model] for trial in play(review).trials()}
    assert models == {
        "it:model=server:a": ["server:a", "server:a", "server:own"],
        "it:model=server:b": ["server:b", "server:b", "server:own"],
    }


def test_keys_combine_and_reach_into_seats(scenario):
    matrix = {"agent.temperature": [0.5, 1], "judge": ["critic", {"role": "judge", "temperature": 0}]}
    configs = arena.load_scenario(scenario(VOTE | {"matrix": matrix})).configs
    assert {name: (vote.agent.temperature, vote.judge.name) for name, vote in configs.items()} == {
        "it:agent.temperature=0.5:judge=1": (0.5, "critic"),
        "it:agent.temperature=0.5:judge=2": (0.5, "judge"),
        "it:agent.temperature=1:judge=1": (1, "critic"),
        "it:agent.temperature=1:judge=2": (1, "judge"),
    }


def test_a_matrix_can_be_set_and_selected_by_its_configs_name(scenario):
    path = scenario({"one": VOTE, "two": VOTE})
    loaded = arena.load_scenario(path, {"configs.two.matrix.samples": [2, 4], "only": ["two"]})
    assert loaded.selected == ["two:samples=2", "two:samples=4"]


def test_a_vote_that_is_matched_to_a_sweep_follows_it():
    loaded = arena.load_scenario("investment", {"configs.debate.matrix.max_rounds": [1, 2]})
    assert list(loaded.matches.values()) == ["debate:max_rounds=1", "debate:max_rounds=2"]
    assert loaded.default_config == "debate:max_rounds=1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"matrix": {"samples": []}}, "configs.it.matrix: give each key a list"),
        ({"matrix": [3, 5]}, "configs.it.matrix: give each key a list"),
        ({"matrix": {"samples": [3, 3]}}, "matrix.samples: lists a value twice"),
        ({"matrix": {"sample": [3]}}, "Did you mean 'samples'"),
        ({"matrix": {"model": [None]}}, "must list the names of models"),
        ({"matrix": {"samples": list(range(20)), "quorum": list(range(20))}}, "makes 400 configs, over the limit"),
        ({"protocol": "single", "agent": {"role": "solver", "model": "mock"}, "matrix": {"model": ["a"]}}, "its own"),
    ],
)
def test_a_faulty_matrix_is_refused_with_its_cause(settings, message, scenario):
    with pytest.raises(arena.ArenaError, match=message):
        arena.load_scenario(scenario(VOTE | settings))
