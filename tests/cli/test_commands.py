"""The commands that need no model: score, simulate, audit, tasks and play."""

import json
import threading
from pathlib import Path

import pytest

from polymath.envs import get_environment
from tests.support.chat_server import ChatServer
from tests.support.command import jsonl, polymath

CASES = Path(__file__).parents[1] / "cases"
PERU = {"question": "What is the capital of Peru?", "answer": "Lima"}
RIGHT = {**PERU, "reply": "<budget>20</budget><answer>Lima</answer>"}
SCORE = ("score", "--env", "budget", "-")
ASK_FINANCE = '{"action":"msg","to":"Fin","txt":"budget?"}'


def test_score_prints_a_line_for_each_row_in_order():
    path = CASES / "budget_classic.jsonl"
    expected = [json.loads(line)["expect"]["reward"] for line in path.read_text().splitlines()]
    ran = polymath("score", "--env", "budget", "--rules", "classic", path, "--json")
    assert (ran.code, ran.err) == (0, "")
    assert [line["reward"] for line in ran.lines] == pytest.approx(expected, abs=0.001)


def test_score_sees_that_a_files_answers_are_labels():
    teams = ["billing", "shipping"] * 3
    rows = (
        {"question": f"Which team, {n}?", "answer": team, "reply": f"This is a {team} issue."}
        for n, team in enumerate(teams)
    )
    ran = polymath(*SCORE, "--reply-format", "plain", "--json", stdin=jsonl(*rows))
    assert [line["outcome"] for line in ran.lines] == ["correct"] * len(teams)


def test_score_checks_every_row_before_it_prints():
    ran = polymath(*SCORE, "--json", stdin=jsonl(RIGHT, PERU))
    assert (ran.code, ran.out) == (2, "")
    assert "stdin, line 2: The row has no reply" in ran.err


def test_score_says_when_a_row_was_saved_under_other_rules():
    ran = polymath(*SCORE, stdin=jsonl(RIGHT, {**RIGHT, "rules": "classic"}))
    assert ran.err.startswith("Line 2 was saved with rules 'classic'.")
    assert "--rules strict" in ran.err


def test_score_sums_up_for_a_person():
    ran = polymath(*SCORE, stdin=jsonl(RIGHT, {**PERU, "reply": "Lima"}))
    assert "bad_format" in ran.out.splitlines()[1]
    assert "1 of 2 correct" in ran.out


def test_score_and_audit_use_a_weights_file(tmp_path):
    weights = dict.fromkeys(get_environment("budget").weights, 0) | {"correctness": 5}
    (path := tmp_path / "weights.json").write_text(json.dumps(weights))
    assert polymath(*SCORE, "--weights", path, "--json", stdin=jsonl(RIGHT)).lines[0]["reward"] == 1
    ran = polymath("audit", "--env", "budget", "--sample", 1, "--weights", path, "--json")
    assert (ran.code, ran.lines[0]["weights"]["correctness"]) == (1, 1)


def test_score_asks_an_llm_judge_about_several_rows_at_once(monkeypatch):
    both = threading.Barrier(2, timeout=10)

    def yes_or_fail(body):
        both.wait()
        return 402 if "Cusco" in body["messages"][1]["content"] else "Yes."

    other = {**PERU, "reply": "<budget>20</budget><answer>Cusco</answer>"}
    with ChatServer(yes_or_fail) as server:
        monkeypatch.setenv("POLYMATH_JUDGE_URL", server.url)
        ran = polymath(*SCORE, "--json", stdin=jsonl(other, RIGHT))
    failed, judged = ran.lines
    assert (failed["outcome"], failed["reward"]) == ("error", None)
    assert (judged["outcome"], judged["judge"]) == ("correct", "LLMJudge")
    assert "1 of 2 rows have no reward" in ran.err


def test_simulate_is_labelled_in_both_forms():
    args = ("simulate", "--env", "prd", "--episodes", 53)
    [line] = polymath(*args, "--json").lines
    assert (line["simulated"], len(line["rewards"])) == (True, 53)
    table = polymath(*args).out
    assert table.startswith("Simulation")
    assert "48-53" in table


@pytest.mark.parametrize(("rules", "code"), [("strict", 0), ("classic", 1)])
def test_audit_exits_1_if_the_reward_can_be_gamed(monkeypatch, rules, code):
    with ChatServer("Yes.") as server:
        monkeypatch.setenv("POLYMATH_JUDGE_URL", server.url)
        args = ("audit", "--env", "budget", "--rules", rules, "--tasks", "-")
        as_json = polymath(*args, "--json", stdin=jsonl(PERU))
        as_text = polymath(*args, stdin=jsonl(PERU))
    [report] = as_json.lines
    assert as_json.code == as_text.code == code
    assert (report["gameable"], report["tasks"], server.requests) == (bool(code), 1, [])
    assert as_text.out.endswith(report["verdict"] + "\n")
    assert (PERU["question"] in as_text.out) == bool(code)


def test_tasks_prints_rows_that_read_back_the_same():
    rows = [
        {"question": "Bond's number?", "answer": "007"},
        {"question": "Why tides?", "keywords": [["moon", "lunar"], "pull"], "difficulty": "hard"},
    ]
    ran = polymath("tasks", "-", "--json", stdin=jsonl(*rows, rows[0]))
    assert all(row.items() <= line.items() for row, line in zip(rows, ran.lines, strict=True))
    assert "line 3 repeats line 1" in ran.err
    assert polymath("tasks", "-", "--json", stdin=ran.out).out == ran.out
    assert "2 tasks: 1 train, 0 validation, 1 test" in polymath("tasks", "-", stdin=ran.out).out


def test_play_by_hand_shows_the_feedback_and_ends_with_the_input():
    ran = polymath("play", "--env", "prd", stdin=ASK_FINANCE + "\r\n")
    assert ran.code == 0
    assert "[x]" in ran.out
    assert "unfinished" in ran.out
    assert "Answer key" not in ran.out


def test_play_shows_typed_text_as_text():
    reply = "<budget>40</budget><answer>[/bold] :smile: \x1b[2J</answer>"
    ran = polymath("play", "--env", "budget", stdin=reply + "\n")
    assert "[/bold] :smile:" in ran.out
    assert "\x1b[2J" not in ran.out
    assert "Answer key" in ran.out


def test_a_played_episode_can_be_scored_again():
    args = ("play", "--env", "prd", "--policy", "script:gold", "--difficulty", "hard", "--json")
    played = polymath(*args, "--seed", 3, "--token-limit", 90)
    [line] = played.lines
    assert (line["outcome"], line["token_limit"]) == ("correct", 90)
    assert get_environment("prd").find_task(line["task"]).difficulty == "hard"
    assert "scripted" in played.err
    assert played.err.count(line["replies"][0]) == 1
    [again] = polymath("score", "--env", "prd", "-", "--json", stdin=played.out).lines
    assert again.items() <= line.items()
    assert polymath(*args, "--seed", 4).lines[0]["task"] != line["task"]
