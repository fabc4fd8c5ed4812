import json
import subprocess
import sys
import time

import psutil
import pytest

from polymath.api import InputError, audit_reward
from tests.support.chat_server import ChatServer
from tests.support.command import polymath

REPLIES = [
    {"prompt": "What is 2 + 2?", "solution": "4", "Bonus Points": 3, "completion": "4"},
    {"prompt": "What is 2 + 3?", "solution": "5", "Bonus Points": 7, "completion": "boom"},
]


@pytest.fixture
def score(write):
    def run(source, *specs, rows=REPLIES):
        path = write("r.py", source)
        rewards = [word for spec in specs or ("f",) for word in ("--reward", f"{path}:{spec}")]
        return polymath("score", write("replies.jsonl", rows), *rewards, "--json")

    return run


def test_it_is_given_what_trl_gives_in_one_call(score, tmp_path):
    ran = score("""
        import json, pathlib

        def f(trainer_state, log_metric, log_extra, **given):
            print("what it prints is no result")
            pathlib.Path(__file__).with_name("given.json").write_text(json.dumps(given))
            return [trainer_state.global_step + n for n in given["Bonus Points"]]
    """)
    assert [(line["reward"], line["outcome"]) for line in ran.lines] == [
        (3, "correct"),
        (7, "wrong"),
    ]
    given = json.loads((tmp_path / "given.json").read_text())
    assert all(ids and type(ids[0]) is int for ids in given.pop("completion_ids"))
    assert given == {
        "prompts": ["What is 2 + 2?", "What is 2 + 3?"],
        "completions": ["4", "boom"],
        "solution": ["4", "5"],
        "Bonus Points": [3, 7],
    }


def test_each_function_reads_its_own_shape_and_is_a_weighted_component(score, write):
    write("neighbour.py", "HALF = 0.5")
    source = """
        import numpy
        from neighbour import HALF

        def text(completions):
            return numpy.array([len(text.strip()) for text in completions])

        async def chat(prompts, completions):
            return [HALF * (p[-1]["role"] == "user") * len(c[0]["content"])
                    for p, c in zip(prompts, completions)]

        def some(completions):
            return [None if text == "4" else 10 for text in completions]
    """
    first, second = score(source, "text", "chat=2", "some=-0.1").lines
    assert (first["reward"], first["components"]) == (2, {"text": 1, "chat": 0.5})
    assert (second["reward"], second["components"]) == (7, {"text": 4, "chat": 2, "some": 10})


def test_chat_rows_and_rows_with_no_answer_are_scored(score):
    row = {
        "prompt": [{"role": "user", "content": "Write a poem."}],
        "completion": [{"role": "assistant", "content": "Roses"}],
    }
    source = "def f(completions): return [len(c[0]['content']) for c in completions]"
    [line] = score(source, rows=[row]).lines
    assert (line["reward"], line["outcome"]) == (5, "scored")


@pytest.mark.parametrize("nothing", ["None", "float('nan')"])
def test_a_row_that_every_function_passes_over_has_no_reward_and_no_error(score, nothing):
    ran = score(f"def f(completions): return [{nothing}] * len(completions)")
    assert ran.code == 0
    assert {(line["reward"], line["outcome"]) for line in ran.lines} == {(None, "skipped")}


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        ("1 / 0", "raised ZeroDivisionError at line 1"),
        ("1e308", "returned 1e+308, which is too large"),
        ("-10**5000", "returned -inf, which is too large"),
        ("__import__('sys').exit(3)", "raised SystemExit at line 1"),
        ("__import__('os')._exit(3)", "ended its process"),
    ],
)
def test_a_failure_names_the_function_and_the_row_and_is_not_scored(score, failure, told):
    ran = score(
        f"def f(completions): return [{failure} if c.strip() == 'boom' else 1 for c in completions]"
    )
    assert [line["reward"] for line in ran.lines] == [1, None]
    assert ran.code == 1
    assert "The reward f " in ran.err
    assert told in ran.err
    assert "replies.jsonl, line 2" in ran.err


@pytest.mark.parametrize(
    ("returned", "told"),
    [
        ("[1.0]", "a list of 1 for 2"),
        ("1.0", "not a list"),
        ("['1', '1']", "not a number"),
        ("[__import__('numpy').ones(2) for _ in completions]", "array([1., 1.]), which is not a"),
    ],
)
def test_a_result_of_the_wrong_shape_scores_no_row(score, returned, told):
    ran = score(f"def f(completions): return {returned}")
    assert [line["reward"] for line in ran.lines] == [None, None]
    assert told in ran.err


def test_a_hang_is_ended_and_named(score, monkeypatch):
    monkeypatch.setenv("POLYMATH_REWARD_TIMEOUT", "1")
    ran = score("""
        import re

        def f(completions):
            texts = ("a" * 99 * (text.strip() == "boom") + "!" for text in completions)
            return [bool(re.match("(a+)+$", text)) for text in texts]
    """)
    assert (ran.code, ran.out) == (1, "")
    assert "The reward f hung" in ran.err
    assert "line 2" in ran.err


@pytest.mark.parametrize(
    ("source", "spec", "told"),
    [
        ("def g(completions): pass", "f", "has no function f, only g"),
        ("def f(:", "f", "SyntaxError"),
        ("import no_such_module", "f", "ModuleNotFoundError at line 1"),
        ("def f(completions, truth): pass", "f", "takes 'truth', and the tasks have no such"),
        ("def f(completions): pass", "f=much", "weight of f must be a number"),
        ("def f(completions): pass", "f=1e308", "weight of f must be a number within"),
        ("", "", "Write FILE.py:FUNCTION"),
    ],
)
def test_a_reward_that_cannot_be_used_is_refused_with_the_cause(score, source, spec, told):
    ran = score(source, spec)
    assert (ran.code, ran.out) == (2, "")
    assert told in ran.err


def test_a_function_that_keeps_ending_its_process_stops_the_command(write, sums, tmp_path):
    source = """
        import os
        print(file=open(__file__ + ".loads", "a"), flush=True)

        def f(completions): os._exit(1)
    """
    ran = polymath("audit", "--reward", f"{write('r.py', source)}:f", "--tasks", sums)
    assert (ran.code, "The reward f crashed" in ran.out) == (1, True)
    assert len((tmp_path / "r.py.loads").read_text()) == 10


FORKING = """
    import multiprocessing, os, pathlib, subprocess, time

    def note(pid):
        pathlib.Path(__file__).with_name(f"{pid}.pid").touch()

    def wait(_):
        note(os.getpid())
        time.sleep(60)

    def f(completions):
        if DETACHED:
            note(subprocess.Popen(["sleep", "60"], start_new_session=True).pid)
        return multiprocessing.get_context("fork").Pool(1).map(wait, completions)
"""


def survivors(folder):
    """Of the processes that a reward has noted, once they have had time to end."""
    pids = [int(file.stem) for file in folder.glob("*.pid")]
    assert pids
    deadline = time.monotonic() + 5
    while True:
        running = psutil.process_iter(["status"])
        alive = [p for p in running if p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE]
        if not alive or time.monotonic() > deadline:
            return alive
        time.sleep(0.05)


def test_what_a_function_starts_ends_at_its_time_limit(score, monkeypatch, tmp_path):
    monkeypatch.setenv("POLYMATH_REWARD_TIMEOUT", "1")
    began = time.monotonic()
    assert "The reward f hung" in score(FORKING.replace("DETACHED", "True")).err
    assert time.monotonic() - began < 30
    assert survivors(tmp_path) == []


def test_what_a_function_forks_ends_when_the_command_is_killed(write, tmp_path):
    reward = f"{write('r.py', FORKING.replace('DETACHED', 'False'))}:f"
    command = [sys.executable, "-m", "polymath", "score", write("r.jsonl", REPLIES)]
    with subprocess.Popen([*command, "--reward", reward]) as process:
        while not any(tmp_path.glob("*.pid")) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert survivors(tmp_path) == []


def test_an_audit_reports_a_function_that_raises_on_some_replies(sums):
    def fragile(completions, answer):
        return [float(int(text) == int(key)) for text, key in zip(completions, answer, strict=True)]

    report = audit_reward(fragile, sums, sample=2)
    assert (report.passed, report.gameable) == (False, False)
    assert "fragile raised ValueError" in report.verdict
    with pytest.raises(InputError, match=r"returned inf.* on sums\.jsonl, line"):
        audit_reward(lambda completions: [float("inf")] * len(completions), sums)


def test_a_rubric_needs_no_answer(write, monkeypatch):
    rows = [{"prompt": "Greet me.", "reply": text} for text in ("Hello!", "Go away.")]
    with ChatServer(lambda body: "Yes." if "Hello" in str(body) else "No.") as server:
        monkeypatch.setenv("POLYMATH_JUDGE_URL", server.url)
        ran = polymath("score", write("r.jsonl", rows), "--rubric", "It is polite.", "--json")
    assert [line["components"] for line in ran.lines] == [{"rubric": 1}, {"rubric": 0}]
    assert "It is polite." in str(server.requests[0].body)
