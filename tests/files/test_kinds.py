import pytest

from polymath.api import get_environment, score_row
from polymath.core.loop import replayed
from polymath.results.records import to_record
from tests.support.command import jsonl, polymath
from tests.support.reading import read_tasks

TEAMS = ["billing", "shipping", "returns"]
TICKETS = [{"question": f"Who takes ticket {n}?", "answer": TEAMS[n % 3]} for n in range(12)]


def shown(rows, *options):
    return polymath("tasks", "-", "--json", *options, stdin=jsonl(*rows))


def test_a_small_closed_set_of_answers_is_labels():
    assert {(t["answer_type"], *t["labels"]) for t in shown(TICKETS).lines} == {
        ("label", *sorted(TEAMS))
    }
    facts = [{"question": f"Who is in room {n}?", "answer": f"Guest{n}x"} for n in range(12)]
    assert {task["answer_type"] for task in shown(TICKETS + facts).lines} == {"text"}
    by_category = [{**row, "category": "team"} for row in TICKETS] + facts
    assert [task["answer_type"] for task in shown(by_category).lines] == ["label"] * 12 + [
        "text"
    ] * 12


def test_a_saved_episode_keeps_its_labels(tmp_path):
    (tmp_path / "t.jsonl").write_text(jsonl(*TICKETS))
    env = get_environment("budget")
    task = read_tasks(env, tmp_path / "t.jsonl")[0]
    reply = "<budget>30</budget><answer>It goes to billing for returns</answer>"
    record = to_record(replayed(env, task, [reply]), "a person")
    assert record["outcome"] == score_row(env, record).outcome == "wrong"
    assert score_row(env, {**TICKETS[0], "reply": reply}).correct


@pytest.mark.parametrize("env", ["budget", "math"])
def test_the_kind_is_shown_and_can_be_set(env):
    rows = [{"question": "Halve 8.", "answer": 4}, {"question": "Double x.", "answer": "x^2 + 1"}]
    assert [t["answer_type"] for t in shown(rows, "--env", env).lines] == ["number", "expression"]
    assert "expression" in polymath("tasks", "-", "--env", env, stdin=jsonl(*rows)).out
    rows = [{**rows[0], "Answer Type": "text"}, {**rows[1], "Answer Type": "colour"}]
    ran = shown(rows, "--env", env)
    assert [task["answer_type"] for task in ran.lines] == ["text", "expression"]
    assert "'colour' is not known" in ran.err
