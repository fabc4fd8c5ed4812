"""The environment that docs/extending.md walks through, registered as its package says."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from polymath import envs
from polymath.api import Result
from polymath.core.task import RULES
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
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    assert (EXAMPLE / "sorting.py").read_text() in blocks


def test_it_passes_the_checker_and_a_broken_copy_does_not(monkeypatch):
    ran = polymath("check", "--env", "sorting")
    assert (ran.code, ran.out) == (0, "sorting passes every check.\n")
    broken = replace(envs.get_environment("sorting"), reward_range=(0.0, 0.5))
    monkeypatch.setattr("sorting.ENVIRONMENT", broken)
    ran = polymath("check", "--env", "sorting", "--json")
    assert ran.code == 1
    assert ran.lines[0]["problems"][0].startswith("bounds:")


def test_the_audit_attacks_it_by_the_kind_of_its_answers(monkeypatch):
    assert polymath("audit", "--env", "sorting").code == 0

    def contains(task, reply, tokens, settings):
        right = task.key.answer[0] in reply
        return Result(reward=float(right), outcome="correct" if right else "wrong", why="So.")

    monkeypatch.setattr(
        "sorting.ENVIRONMENT", replace(envs.get_environment("sorting"), reward=contains)
    )
    [report] = polymath("audit", "--env", "sorting", "--json").lines
    assert {"hedge", "negation"} <= {f["name"] for f in report["families"] if f["holes"]}


def test_an_environment_written_with_a_game_of_its_own_still_works(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests" / "fixtures")
    monkeypatch.setitem(envs._MODULES, "sorting", "sorting_22c9ec7")
    assert polymath("check", "--env", "sorting").code == 0
    audits = (polymath("audit", "--env", "sorting", "--rules", rules) for rules in RULES)
    assert [ran.code for ran in audits] == [0, 1]


def test_it_trains(tiny, tmp_path):
    arguments = ("--preset", "smoke", "--model", tiny(), "--out", tmp_path / "run", "--json")
    ran = polymath("train", "--env", "sorting", *arguments)
    assert ran.lines[0]["status"] == "finished", ran.err
