"""The examples of the README and of the pages on scenarios, scoring and Python. Other pages have tests of their own."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import arena
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/scenarios.md"])
def test_the_example_scenario_runs(page):
    Path("example.yaml").write_text(blocks(page, "yaml")[0])
    assert arena.run_scenario("example.yaml", model="mock", limit=2, progress=False).complete


def test_the_example_scorers_score():
    overrides = yaml.safe_load(blocks("docs/scoring.md", "yaml")[0])
    run = arena.run_scenario("contract_review", model="mock", limit=2, overrides=overrides, progress=False)
    assert run.summary.scorers == ["exact", "evidence", "sound"]


def test_the_python_examples_run():
    script = "\n".join(blocks("docs/python.md", "python"))
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[-1] == "10"  # the three votes share five samples on each of two cases


def test_the_readmes_commands_for_your_own_data_and_for_ci_work(cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    Path("cases.csv").write_text("question,gold\nIs water wet?,yes\nIs fire cold?,no\n")
    Path("lease.txt").write_text("The lease lasts two years and is governed by the law of Ohio.")
    commands = [line for block in blocks("README.md", "sh")[2:] for line in block.splitlines()]
    assert len(commands) >= 6
    for command in commands:
        smaller = command.replace("cases.xlsx", "cases.csv").replace(".pdf", ".txt").replace("--limit 0", "--limit 2")
        _, *words = shlex.split(smaller, comments=True)
        model = [] if "--model" in words else ["--model", "server:test"]
        flags = [*model, "--base-url", server.url] if words[0] in ("run", "ask") else []
        assert cli(*words, *flags).code == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.M) if anchor and file.exists() else []
        if not file.exists() or (
            anchor and anchor not in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
        ):
            broken.append(f"{target}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/(\w+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}
