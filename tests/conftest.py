import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import settings

import arena
from arena.cli.main import main
from tests.model_server import ModelServer

ROOT = Path(__file__).parent.parent
MATERIAL = "Either party may end this agreement on 30 days' notice. Late payments bear interest at 1.5% a month."

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no real key in its environment."""
    monkeypatch.chdir(tmp_path)
    for name in os.environ:
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or name == "ARENA_SERVER_KEY":
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(params=["server:test", "openai/test"])
def model(request, monkeypatch):
    """The name of the test server's model, on each route."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    return request.param


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def call(*words):
        code = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return call


def blocks(page, language):
    """A Markdown page's fenced examples in one language."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def make_cases(count=1, **fields):
    """Cases whose gold is "A", each with a document of its own."""
    return [
        {"id": f"c{n}", "question": f"Question {n}?", "material": f"Contract {n}. {MATERIAL}"}
        | {"choices": ["A", "B", "C"], "gold": "A"}
        | fields
        for n in range(count)
    ]


@pytest.fixture
def scenario(tmp_path):
    """Write a scenario and its cases, and return its path. `configs` may be one config, which is named "it"."""

    def write(configs=None, cases=1, **keys):
        rows = make_cases(cases) if isinstance(cases, int) else cases
        (tmp_path / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        configs = configs or {"protocol": "single", "agent": "solver"}
        data = {"name": "test", "model": "server:test", "dataset": {"path": "cases.jsonl"}, "answer": "choice"}
        data |= {"configs": {"it": configs} if "protocol" in configs else configs} | keys
        (path := tmp_path / "test.yaml").write_text(yaml.safe_dump(data, sort_keys=False))
        return path

    return write


@pytest.fixture
def play(scenario, server):
    """Run configs against the test server, through the Python API."""

    def run(configs=None, cases=1, arguments=None, **keys):
        path = scenario(configs, cases, **keys)
        return arena.run_scenario(path, base_url=server.url, progress=False, **arguments or {})

    return run
