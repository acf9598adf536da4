"""Whatever a scenario file holds, it loads or is refused with a message."""

from pathlib import Path

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arena.core.errors import InputError
from arena.scenario.load import load_scenario

TEXT = """
model: mock
base_url: http://localhost/v1
dataset: {path: cases.jsonl, fields: {gold: label}}
answer: choice
scorers: [exact]
repeats: 2
prices: {mock: {input: 1, output: 2}}
roles: {sceptic: {role: critic, must_not: [agree], temperature: 0.2}}
checklist: {law: {question: Which law, choices: [a, b]}}
configs:
  vote: {protocol: vote, agent: solver, match_cost: review}
  steps: {protocol: pipeline, steps: {a: {agent: solver}, b: {agent: judge, after: [a]}}}
  review:
    protocol: critique
    generator: {protocol: vote, agent: solver, samples: 3}
    critic: sceptic
    judge: {role: judge, model: mock}
    stop: [approved, {all: [no_change, {max_tokens: 100}]}]
"""


def places(node, path=()):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield (*path, key)
        yield from places(child, (*path, key))


names = st.sampled_from(["protocol", "role", "vote", "solver", "sceptic", "review", "all", "path", "a", "", "http://["])
values = st.recursive(
    names | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names | st.integers(0, 1), inner, max_size=2),
    max_leaves=4,
)
anywhere = st.sampled_from(list(places(yaml.safe_load(TEXT))))
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def outcome(text, overrides=None):
    Path("test.yaml").write_text(text, encoding="utf-8")
    try:
        return load_scenario("test.yaml", overrides).model_dump_json()
    except InputError as error:
        assert "test.yaml" in str(error)
        return None


def with_value(place, value):
    node = data = yaml.load(TEXT, yaml.CSafeLoader)
    for key in place[:-1]:
        node = node[key]
    node[place[-1]] = value
    return yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False)


def test_the_scenario_that_is_varied_loads():
    assert outcome(TEXT)


@in_one_folder
@given(anywhere, values)
def test_any_value_in_any_place_loads_or_is_refused_and_set_agrees_with_the_file(place, value):
    written, overridden = outcome(with_value(place, value)), outcome(TEXT, {".".join(map(str, place)): value})
    assert written == overridden or not isinstance(value, int | None)


@in_one_folder
@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.text("&*!|>{}[]:,-#'\"\t\n <?%é\x00", max_size=3))
def test_a_slip_of_the_keyboard_loads_or_is_refused(at, removed, typed):
    outcome(TEXT[:at] + typed + TEXT[at + removed :])
