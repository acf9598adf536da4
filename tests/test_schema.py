import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from arena.core.yamlfile import parse_yaml, read_yaml
from arena.scenario.load import bundled_scenarios
from arena.scenario.schema import SCHEMA_FILE, scenario_schema
from tests.test_dataset import PUBLIC

VALIDATOR = Draft202012Validator(scenario_schema())


def with_keys(text):
    return {
        "model": "mock",
        "dataset": "d.csv",
        "configs": {"a": {"protocol": "single", "agent": "solver"}},
    } | parse_yaml(text, "")


def critique(keys):
    return f"configs: {{a: {{protocol: critique, generator: solver, judge: judge, {keys}}}}}"


def test_the_shipped_schema_is_current(cli):
    Draft202012Validator.check_schema(VALIDATOR.schema)
    assert cli("schema").out == SCHEMA_FILE.read_text(), "run: arena schema > scenarios/scenario.schema.json"


@pytest.mark.parametrize("name", bundled_scenarios())
def test_the_schema_accepts_every_bundled_scenario(name):
    VALIDATOR.validate(read_yaml(bundled_scenarios()[name]))


@pytest.mark.parametrize(
    "text",
    [
        critique("critic: {role: critic, must_not: guess}, stop: [approved, {all: [no_change, {score: 8}]}]"),
        critique("critic: {protocol: vote, agent: critic}, stop: approved"),
        "roles: {solver: {tools: [search, {python: {}}, mine.py:look_up]}}",
        "configs: {a: {protocol: mine.py:Mine, anything: 1}}",
        "scorers: [exact, {number: 0.5}, {rubric: {text: Fair., grader: judge}}, mine.py:score]",
    ],
)
def test_the_schema_accepts_short_and_nested_forms(text):
    VALIDATOR.validate(with_keys(text))


@pytest.mark.parametrize(
    "text",
    [
        critique("critic: critic, stop: [aproved]"),
        critique("critic: critic, stop: max_tokens"),
        critique("critic: {role: critic, temprature: 1}"),
        critique("critic: {protocol: vote, agent: critic, max_rounds: 2}"),
        "configs: {a: {protocol: singel, agent: solver}}",
        "roles: {solver: {tools: [serch]}}",
        "scorers: [exakt]",
        "scorers: [rubric]",
        "dataset: {path: d.csv, fields: {golden: x}}",
    ],
)
def test_the_schema_marks_mistakes(text):
    assert not VALIDATOR.is_valid(with_keys(text))


def test_list_names_and_describes_everything(cli):
    lists = json.loads(cli("list", "--json").out)
    expected = {"protocols": "vote", "roles": "judge", "stops": "approved", "scorers": "exact", "scenarios": "gsm8k"}
    assert all(name in lists[kind] and all(lists[kind].values()) for kind, name in expected.items())
    assert cli("list", "stops").out.startswith("Stop rules\n")


def test_the_chinese_scenario_reaches_the_model_unescaped(cli, server):
    assert cli("run", "contract_review_zh", "--model", "server:test", "--base-url", server.url, "--limit", 1).code == 0
    assert all("请用中文作答" in call.prompt and "\\u" not in call.prompt for call in server.calls)


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public benchmarks are not downloaded")
@pytest.mark.parametrize("name", ["gsm8k", "humaneval", "summedits", "llmbar"])
def test_a_benchmark_scenario_runs_on_its_download(cli, name):
    data = PUBLIC / Path(read_yaml(bundled_scenarios()[name])["dataset"]["path"]).relative_to("../data")
    assert cli("run", name, "--model", "mock", "--data", data, "--limit", 2, "--out", "run").code == 0
    assert len(Path("run/trials.jsonl").read_text().splitlines()) == 2 * 2 * 3
