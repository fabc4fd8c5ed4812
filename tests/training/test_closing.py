"""A reward that fails in the closing comparison."""

import pytest

from polymath.errors import ScoringError
from polymath.runs.folder import Run
from polymath.runs.storage import write_lines
from polymath.training import worker
from tests.support.command import jsonl, polymath
from tests.support.lottery import Lottery

FAILS_FOR_THE_BASE = """
import json, pathlib

def variety(completions, **_):
    here = pathlib.Path(__file__).parent
    info = here / "run" / "run.json"
    if (here / "broken").exists() and info.exists():
        if json.loads(info.read_text())["activity"].endswith(": Base"):
            raise KeyError("no such column")
    return [len(set(text)) / 20 for text in completions]
"""


def outcomes(run):
    return {row["outcome"] for rows in run.evaluations().values() for row in rows}


def test_a_reward_that_raises_for_the_base_model_stops_the_run_until_it_works(tiny, tmp_path):
    run, tasks, reward = Run(tmp_path / "run"), tmp_path / "rows.jsonl", tmp_path / "r.py"
    tasks.write_text(jsonl(*({"prompt": f"Write poem {'ab'[n % 2]}{n}."} for n in range(60))))
    reward.write_text(FAILS_FOR_THE_BASE)
    (tmp_path / "broken").touch()
    flags = ("--preset", "smoke", "--steps", 0, "--token-limit", 8, "--model", tiny())
    ran = polymath(
        "train", "--reward", f"{reward}:variety", "--tasks", tasks, *flags, "--out", run.path
    )
    assert (ran.code, run.status()) == (1, "failed")
    assert "for “Base”" in ran.err
    assert "raised KeyError" in run.info()["error"]
    assert polymath("train", "--resume", run.path).code == 1

    (tmp_path / "broken").unlink()
    assert polymath("train", "--resume", run.path).code == 0
    assert (run.status(), outcomes(run), run.info()["notes"][1:]) == ("finished", {"scored"}, [])


def test_one_task_that_always_fails_stops_the_run_once_and_is_then_named(
    config, tmp_path, monkeypatch
):
    run, step = Run(tmp_path / "run"), Lottery.step

    def breaking(game, reply, tokens):
        return step(game, reply, tokens) if game.task.id != "testeasy0" else _broke()

    monkeypatch.setattr(Lottery, "step", breaking)
    with pytest.raises(ScoringError, match=r"1 of 12 tasks .* The tool broke"):
        worker.train(config.changed(steps=0, test_tasks=12), run)
    worker.resume(run)
    assert run.status() == "finished"
    assert "leaves out. The tool broke." in run.info()["notes"][0]


def _broke():
    raise ScoringError("The tool broke.")


def test_a_run_that_was_saved_as_finished_with_failed_tests_plays_them_again(config, tmp_path):
    run = Run(tmp_path / "run")
    worker.train(config.changed(steps=0), run)
    base = run.evaluations()["base"]
    failed = [{**row, "reward": None, "outcome": "error"} for row in base]
    write_lines(run.evaluation_file("base"), failed)
    worker.resume(run)
    assert [row["reward"] for row in run.evaluations()["base"]] == [row["reward"] for row in base]
