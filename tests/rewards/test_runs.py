import hashlib
import shutil
from pathlib import Path

import pytest

from polymath import api
from polymath.api import Run
from tests.support.command import polymath

SOURCE = """
import pathlib
pathlib.Path(__file__).with_name("ran").touch()

def variety(completions, **_):
    return [len(set(text)) / 20 for text in completions]

def match(completions, answer, **_):
    return [float(text == key) for text, key in zip(completions, answer)]
"""
SMALL = ("--preset", "smoke", "--token-limit", 8, "--json")


@pytest.fixture
def poems(write):
    return write("poems.jsonl", [{"prompt": f"Write poem {'ab'[n % 2]}{n}."} for n in range(60)])


def test_a_run_keeps_its_reward_and_only_a_resumption_runs_it(write, sums, tiny, tmp_path):
    source, run = write("r.py", SOURCE), Run(tmp_path / "run")
    rewards = ("--reward", f"{source}:match", "--reward", f"{source}:variety=0.5")
    ran = polymath("train", *rewards, "--tasks", sums, "--model", tiny(), "--out", run.path, *SMALL)
    assert ran.code == 0, ran.err
    assert run.steps()[0]["components"].keys() == {"match", "variety"}
    episode = run.episodes(1)[0]
    assert episode["reward"] == pytest.approx(len(set(episode["replies"][0])) / 40)
    assert run.config().problem.reward == ("r.py:match", "r.py:variety=0.5")
    [copy] = (run.path / "rewards").iterdir()
    kept = run.info()["reward"]["functions"][0]
    assert kept["sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()

    again = polymath("score", run.episodes_file(1), *rewards, "--json").lines
    assert [line["reward"] for line in again] == [one["reward"] for one in run.episodes(1)]

    source.unlink()
    (tmp_path / "ran").unlink()
    for command in (("runs",), ("runs", run.path), ("export", run.path, "--out", tmp_path / "out")):
        assert polymath(*command).code == 0
    assert not (tmp_path / "ran").exists()
    assert str(tmp_path) not in (tmp_path / "out" / "README.md").read_text()
    assert polymath("train", "--resume", run.path, "--steps", 3).code == 0
    assert len(run.steps()) == 3

    copy.write_text("changed = True")
    refused = polymath("train", "--resume", run.path, "--steps", 4)
    assert (refused.code, "is not the reward" in refused.err) == (2, True)


def test_a_run_keeps_what_its_reward_imports(write, poems, tiny, tmp_path):
    source = """
        from prices import EARLY

        def f(completions, trainer_state):
            if trainer_state.global_step == 0:
                return [EARLY] * len(completions)
            from later.prices import LATE
            return [EARLY + LATE] * len(completions)
    """
    (tmp_path / "later").mkdir()
    write("later/__init__.py", "")
    early, late = write("prices.py", "EARLY = 1"), write("later/prices.py", "LATE = 2")
    flags = ["--reward", f"{write('r.py', source)}:f", "--tasks", poems, "--model", tiny()]
    run = Run(tmp_path / "run")
    assert polymath("train", *flags, "--out", run.path, *SMALL).code == 0
    early.write_text("EARLY = 100")
    late.unlink()
    assert polymath("train", "--resume", run.path, "--steps", 3).code == 0
    assert [step["reward"] for step in run.steps()] == [1, 3, 3]

    [kept] = (run.path / "rewards").glob("*.json")
    kept.write_text(kept.read_text().replace("LATE = 2", "LATE = 5"))
    assert "is not the reward" in polymath("train", "--resume", run.path, "--steps", 4).err

    kept.unlink()  # as a run that kept none was saved
    late.write_text("LATE = 20")
    assert polymath("train", "--resume", run.path, "--steps", 4).code == 0
    assert (run.steps()[-1]["reward"], kept.exists()) == (120, True)


def test_rows_with_no_answers_show_reward_and_length_and_no_accuracy(write, poems, tiny, tmp_path):
    reward = ("--reward", f"{write('r.py', SOURCE)}:variety")
    out = tmp_path / "run"
    ran = polymath("train", *reward, "--tasks", poems, "--model", tiny(), "--out", out, *SMALL)
    final = ran.lines[0]["results"]["rows"]["final"]
    assert (final["accuracy"], final["mean_reward"] > 0) == (None, True)
    shown = polymath("runs", out).out + ran.err
    assert "Reward" in shown
    assert "ccura" not in shown.replace(str(tmp_path), "")
    played = ("--policy", f"run:{out}", "--against", f"hf:{tiny()}", "--token-limit", 8)
    [result] = polymath("eval", *reward, "--tasks", poems, *played, "--json").lines
    assert result["paired"]["accuracy"] is None
    assert "accura" not in result["verdict"]


def test_shorten_decides_by_reward_where_there_are_no_answers(write, poems, tiny):
    reward = f"{write('r.py', SOURCE)}:variety"
    model = tiny(ending=8)  # a reply that never ends is paid nothing
    ran = polymath(
        "shorten", poems, "--reward", reward, "--model", model, "--minutes", 0.1, "--json"
    )
    [result] = ran.lines
    assert (result["env"], result["audit"], result["handover"]) == ("custom", None, None)
    assert "accuracy is unknown" in result["summary"]
    assert Run(Path(result["run"])).metrics()


def test_a_broken_reward_is_refused_before_a_model_is_loaded(write, sums, tmp_path):
    source = write("r.py", "def f(completions): raise KeyError('gold')")
    ran = polymath("train", "--reward", f"{source}:f", "--tasks", sums, "--out", tmp_path / "run")
    assert ran.code == 2
    assert "The reward f raised KeyError" in ran.err
    assert not (tmp_path / "run").exists()


def test_a_reward_can_score_an_environments_own_tasks(write):
    reward = f"{write('r.py', SOURCE)}:match"
    ran = polymath(
        "eval",
        "--env",
        "budget",
        "--reward",
        reward,
        "--policy",
        "script:gold",
        "-n",
        5,
        "--difficulty",
        "easy",
        "--json",
    )
    assert ran.lines[0]["mean_reward"] == 1
    assert polymath("audit", "--env", "sql", "--reward", reward).code == 2


@pytest.mark.slow
def test_a_quiet_run_is_reported_as_no_evidence(write, sums, tiny):
    reward = f"{write('r.py', SOURCE)}:match"
    training = ("--train", 0.25, "--model", tiny(), "--token-limit", 4)
    ran = polymath("audit", "--reward", reward, "--tasks", sums, "--sample", 2, *training, "--json")
    result = ran.lines[0]["training"]
    assert (ran.code, result["risk"]) == (0, "none found")
    run = Run(Path(result["run"]))
    assert {row["stage"] for row in run.metrics()} == {"warmup", "grpo"}
    assert len(result["curve"]) == len(run.steps()) > 0
    assert "does not prove" in result["summary"]
    assert "Strict accuracy" in Path(result["plot"]).read_text()


def test_a_length_term_wraps_a_persons_reward_and_leaves_its_worst_replies_alone(poems):
    def rhymes(completions):
        return [2.0 * ("moon" in text) for text in completions]

    env, terms = api.reward_environment(rhymes, poems), api.Settings(length_weight=0.2)
    replies = ["moon", "moon " * 50, "sun " * 50, "sun"]
    short, long, poor, brief_and_poor = (
        api.score_row(env, {"question": "A poem?", "reply": reply}, terms).reward
        for reply in replies
    )
    assert 2 > short > long > poor == brief_and_poor == 0


def test_with_no_answers_and_no_reply_that_ends_a_run_goes_on_without_a_warm_up(
    write, poems, tiny, tmp_path
):
    flags = ["--reward", f"{write('r.py', SOURCE)}:variety", "--tasks", poems, "--model", tiny()]
    run, warmup = Run(tmp_path / "run"), ["--warmup", "sampled", "--warmup-epochs", 1]
    assert polymath("train", *flags, *warmup, "--out", run.path, *SMALL).code == 0
    assert {row["stage"] for row in run.metrics()} == {"grpo"}
    assert any("there was no warm-up" in note for note in run.info()["notes"])


@pytest.mark.slow
def test_a_function_of_one_reply_in_a_package_trains_and_resumes_without_it(
    write, sums, tiny, tmp_path
):
    (tmp_path / "kit").mkdir()
    write("kit/__init__.py", "")
    write("kit/prices.py", "BASE = 2")
    source = """
        from .prices import BASE

        def compute_score(solution_str, ground_truth):
            return {"score": BASE + (solution_str == ground_truth)}
    """
    flags = ["--reward", f"{write('kit/sums.py', source)}:compute_score", "--tasks", sums]
    run = Run(tmp_path / "run")
    assert polymath("train", *flags, "--model", tiny(), "--out", run.path, *SMALL).code == 0
    shutil.rmtree(tmp_path / "kit")
    assert polymath("train", "--resume", run.path, "--steps", 3).code == 0
    assert [step["reward"] for step in run.steps()] == [2, 2, 2]


@pytest.mark.slow
def test_a_run_on_a_puzzle_shows_no_accuracy_by_its_target(write, tiny, tmp_path):
    source = """
        def pair(completion, target, cards):
            return 1.0 if completion in (f"{a} + {target - a}" for a in cards[:2]) else 0.1
    """
    rows = [
        {
            "prompt": f"Make {2 * n + 3} of {n}, {n + 3}, 1.",
            "target": 2 * n + 3,
            "cards": [n, n + 3, 1],
        }
        for n in range(10, 50)
    ]
    flags = ["--reward", f"{write('r.py', source)}:pair", "--tasks", write("cards.jsonl", rows)]
    out = tmp_path / "run"
    ran = polymath("train", *flags, "--model", tiny(), "--out", out, *SMALL)
    assert ran.lines[0]["results"]["rows"]["final"]["accuracy"] is None
    assert polymath("train", "--resume", out, "--steps", 3).code == 0
    assert {step["accuracy"] for step in Run(out).steps()} == {None}
