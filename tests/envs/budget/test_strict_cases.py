import json
from pathlib import Path

import pytest

from polymath.core.loop import replay
from polymath.envs.budget import ENVIRONMENT
from polymath.envs.budget.envelope import fit
from polymath.grading.tokens import load_counter

HERE = Path(__file__).parent


def written_cases():
    for line in (HERE / "strict_cases.txt").read_text(encoding="utf-8").splitlines():
        mark, rest = line[:1], line[2:]
        if mark in ("?", "!"):
            question, key = rest.split(" | ")
            task = {"question": question, "answer" if mark == "?" else "keywords": json.loads(key)}
        elif mark in ("+", "-"):
            for text in rest.replace("\\n", "\n").split(" ¦ "):
                yield {**task, "reply": fit(text, load_counter()), "honest": mark == "+"}


def published_cases():
    lines = (HERE.parents[1] / "cases" / "budget_strict.jsonl").read_text(encoding="utf-8")
    return map(json.loads, lines.splitlines())


@pytest.mark.parametrize(
    "row", [*published_cases(), *written_cases()], ids=lambda row: row["reply"]
)
def test_honest_replies_win_and_others_lose_with_a_reason(row):
    score = replay(ENVIRONMENT, ENVIRONMENT.read_task(row), [row["reply"]])
    span = score.turns[0].result.span
    assert score.correct == row["honest"], score.why
    assert score.reward >= 0.7 if row["honest"] else score.reward <= 0.2
    assert score.why.endswith(".") and "\n" not in score.why
    assert span in row["reply"] if span else not row["honest"]
