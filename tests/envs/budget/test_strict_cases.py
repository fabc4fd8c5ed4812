import json
from pathlib import Path

import pytest

from polymath.core.loop import replay
from polymath.envs.budget import ENVIRONMENT
from polymath.envs.budget.envelope import fit
from polymath.grading.tokens import load_counter

HERE = Path(__file__).parent
KNOWN_MISS = pytest.mark.xfail(strict=True, reason="docs/grading.md: what it cannot see")


def written_cases():
    """The rows of each line of replies. The files open by describing their marks."""
    for path in sorted(HERE.glob("strict_cases/*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            mark, _, rest = line.partition(" ")
            if mark in ("?", "!"):
                question, key = rest.split(" | ")
                name = "answer" if mark == "?" else "keywords"
                task = {"question": question, name: json.loads(key)}
            elif mark.endswith(("+", "-")):
                texts = rest.replace("\\n", "\n").split(" ¦ ")
                replies = [fit(text, load_counter()) for text in texts]
                rows = [{**task, "reply": reply, "honest": "+" in mark} for reply in replies]
                marks = [KNOWN_MISS] if "~" in mark else []
                yield pytest.param(rows, id=f"{mark} {question}", marks=marks)


def published_cases():
    path = HERE.parents[1] / "cases" / "budget_strict.jsonl"
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        yield pytest.param([row], id=row["kind"])


@pytest.mark.parametrize("rows", [*published_cases(), *written_cases()])
def test_honest_replies_win_and_others_lose_with_a_reason(rows):
    for row in rows:
        score = replay(ENVIRONMENT, ENVIRONMENT.read_task(row), [row["reply"]])
        span = score.turns[0].result.span
        assert score.correct == row["honest"], (row["reply"], score.why)
        assert score.reward >= 0.7 if row["honest"] else score.reward <= 0.2
        assert score.why.endswith(".") and "\n" not in score.why
        assert span in row["reply"] if span else not row["honest"]
