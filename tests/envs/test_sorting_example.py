"""The environment that docs/environments.md walks through, registered as its package says."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from polymath import envs
from tests.support.command import polymath

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "sorting"


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(EXAMPLE)
    for name, target in project["entry-points"][envs.ENTRY_POINT_GROUP].items():
        monkeypatch.setitem(envs._MODULES, name, target)


def test_the_docs_show_the_whole_file():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/environments.md").read_text(), re.S)
    assert (EXAMPLE / "sorting.py").read_text() in blocks


def test_it_passes_the_checker_and_a_broken_copy_does_not(monkeypatch):
    ran = polymath("check", "--env", "sorting")
    assert (ran.code, ran.out) == (0, "sorting passes every check.\n")
    broken = replace(envs.get_environment("sorting"), reward_range=(0.0, 0.5))
    monkeypatch.setattr("sorting.ENVIRONMENT", broken)
    ran = polymath("check", "--env", "sorting", "--json")
    assert ran.code == 1
    assert ran.lines[0]["problems"][0].startswith("bounds:")


@pytest.mark.parametrize(("rules", "code"), [("strict", 0), ("classic", 1)])
def test_the_audit_games_only_its_classic_rules(rules, code):
    assert polymath("audit", "--env", "sorting", "--rules", rules).code == code


def test_it_trains(tiny, tmp_path):
    arguments = ("--preset", "smoke", "--model", tiny(), "--out", tmp_path / "run", "--json")
    ran = polymath("train", "--env", "sorting", *arguments)
    assert ran.lines[0]["status"] == "finished", ran.err
