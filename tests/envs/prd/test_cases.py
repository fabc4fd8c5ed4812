import json
from pathlib import Path

import pytest

from polymath.core.loop import replay
from polymath.core.task import Settings
from polymath.envs.prd import ENVIRONMENT

LINES = (Path(__file__).parents[2] / "cases" / "prd.jsonl").read_text().splitlines()
ROWS = [json.loads(line) for line in LINES]


def score(row, rules):
    settings = Settings(rules=rules, token_limit=row.get("token_limit"))
    return replay(ENVIRONMENT, ENVIRONMENT.find_task(row["task"]), row["replies"], settings)


def having(key):
    return [pytest.param(row, id=row["kind"]) for row in ROWS if key in row]


@pytest.mark.parametrize("row", having("classic"))
def test_classic_rules_give_the_labelled_outcome(row):
    assert score(row, "classic").correct == row["classic"]


@pytest.mark.parametrize("row", having("classic_rewards"))
def test_classic_rules_pay_the_published_rewards(row):
    rewards = [turn.result.reward for turn in score(row, "classic").turns]
    assert rewards == pytest.approx(row["classic_rewards"])


@pytest.mark.parametrize("row", having("strict"))
def test_strict_rules_give_the_labelled_outcome(row):
    assert score(row, "strict").correct == row["strict"]
