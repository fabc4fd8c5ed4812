import json
from pathlib import Path

import pytest

from polymath.core.loop import replay
from polymath.core.task import Settings
from polymath.envs.budget import ENVIRONMENT

CASES = Path(__file__).parents[2] / "cases" / "budget_classic.jsonl"


def score(row):
    return replay(
        ENVIRONMENT, ENVIRONMENT.read_task(row), [row["reply"]], Settings(rules="classic")
    )


def answering(answer, text):
    reply = f"<budget>20</budget><answer>{text}</answer>"
    return score({"question": "Which one is it?", "answer": answer, "reply": reply})


@pytest.mark.parametrize("row", [json.loads(line) for line in CASES.read_text().splitlines()])
def test_published_scores_are_reproduced(row):
    line = score(row).to_json()
    for name, expected in row["expect"].items():
        assert line[name] == (expected if name == "outcome" else pytest.approx(expected, abs=1e-3))


@pytest.mark.parametrize(
    ("answer", "text", "outcome"),
    [
        ("Rome", "Romeo", "correct"),
        ("Rome", "Jerome", "wrong"),
        ("70", "-70.5", "correct"),
        ("70", "700", "wrong"),
        ("8", "8", "empty"),
        ("$5", "It is $5", "correct"),
        ("Rome", "Milan</answer><answer>Rome", "correct"),
    ],
)
def test_digits_match_whole_words_and_others_match_starts(answer, text, outcome):
    assert answering(answer, text).outcome == outcome
