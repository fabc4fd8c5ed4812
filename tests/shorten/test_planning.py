"""What `shorten` learns from, what it holds out, and when it stops."""

import json
import shutil

import pytest

from polymath.core.episode import Episode
from polymath.core.loop import play, replayed, scripted
from polymath.core.task import SPLITS, Settings
from polymath.errors import InputError
from polymath.files.splits import MOST_HELD_OUT
from polymath.problem import Problem
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.storage import read_lines
from polymath.runs.tasks import open_saved
from polymath.training.shorten import probe
from polymath.training.shorten.intake import take_in
from polymath.training.working import cut_down, worked
from tests.shorten.test_shorten import asked
from tests.support.command import jsonl, polymath


def tickets(numbers, labels=("Yes", "No")):
    return [
        {"text": f"Ticket {n} is {labels[n % len(labels)]}.", "label": labels[n % len(labels)]}
        for n in numbers
    ]


def opened(folder, rows, test=None):
    (folder / "rows.jsonl").write_text(jsonl(*rows))
    if test:
        (folder / "test.jsonl").write_text(jsonl(*test))
    return Problem(
        tasks=str(folder / "rows.jsonl"), test=test and str(folder / "test.jsonl")
    ).open()


@pytest.mark.parametrize(
    ("row", "reply"),
    [
        ({"Equation": "( 76.0 - 25.0 )"}, "76-25=51"),
        ({"equation": "( 70.0 + 6.0 ) - ( 20.5 + 4.5 )"}, "70+6=76\n20.5+4.5=25\n76-25=51"),
        ({"equation": "76 / 0"}, "76 / 0\nAnswer: 51"),
        ({"rationale": "Take 25 from 76."}, "Take 25 from 76.\nAnswer: 51"),
        ({"Solution": ["First 76.", "Then less 25."]}, "First 76.\nThen less 25.\nAnswer: 51"),
        ({"notes": "76-25"}, "Answer: 51"),
    ],
)
def test_a_column_of_working_becomes_a_reply_that_is_right(tmp_path, row, reply):
    (tmp_path / "one.jsonl").write_text(jsonl({"question": "76 less 25?", "answer": 51, **row}))
    env = Problem(env="math", tasks=str(tmp_path / "one.jsonl")).open().env
    play([gold := Episode(env, next(env.all_tasks()))], scripted(env))
    assert worked(env, gold, Settings()).turns[0].reply == reply


@pytest.mark.parametrize(
    ("own", "cut"),
    [
        ("She has 76 - 25 = 51 left.\nAnswer: 51", "76-25=51. Answer: 51"),
        ("It must be 51.\nAnswer: 51", None),  # a bare answer would teach guessing
        ("First 76 - 20 = 56. Then 56 - 4 = 52. Then 52 - 1 = 51.\nAnswer: 51", None),
        ("She has 76 + 25 = 101 left.\nAnswer: 101", None),
    ],
)
def test_a_right_reply_of_one_or_two_sums_is_cut_down_to_them(tmp_path, own, cut):
    (tmp_path / "one.jsonl").write_text(jsonl({"question": "76 less 25?", "answer": 51}))
    env = Problem(env="math", tasks=str(tmp_path / "one.jsonl")).open().env
    assert cut_down(replayed(env, next(env.all_tasks()), [own])).turns[0].reply == (cut or own)


def test_a_large_file_holds_out_no_more_than_is_used_and_still_every_class(tmp_path):
    rare = [{"text": f"Odd {word}.", "label": "rare"} for word in "abcdefghijkl"]
    env = opened(tmp_path, [*tickets(range(7000), ("red", "green", "blue")), *rare]).env
    for split in ("validation", "test"):
        assert len(env.tasks(split)) == pytest.approx(MOST_HELD_OUT, abs=4)
        assert len({*map(env.answer_key, env.tasks(split))}) == 4


def test_a_published_test_is_the_whole_test_and_none_of_it_is_learned(tmp_path):
    test = [*tickets(range(95, 130)), {"text": "ticket 3 is no", "label": "No"}]
    env = opened(tmp_path, tickets(range(100)), test).env
    assert {task.question for task in env.tasks("test")} == {row["text"] for row in test}
    assert len(env.tasks("train")) + len(env.tasks("validation")) == 94
    assert len(env.tasks("validation")) == pytest.approx(15, abs=1)


def test_the_training_limit_has_room_for_the_longest_answer(tiny, tmp_path, monkeypatch):
    rows = [{"question": f"List {n}.", "answer": {"n": n}} for n in range(300)]
    rows += [{"question": f"List all {n}.", "answer": {"n": [*range(100)]}} for n in "abc"]
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    monkeypatch.setattr(probe, "_BASE_LIMIT", 4)
    config = asked(tasks=tmp_path / "rows.jsonl")
    found, _ = probe.probe(take_in(config, print), tiny(), config, print)
    assert found.token_limit >= found.training_token_limit > 290


def shorten(folder, rows, *flags):
    (folder / "rows.jsonl").write_text(jsonl(*rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYMATH_HOME", str(folder / "home"))
        patch.setattr(probe, "_BASE_LIMIT", 8)
        patch.setattr("polymath.training.shorten.planner._RATE", 0.01)
        ran = polymath("shorten", folder / "rows.jsonl", "--out", folder / "run", "--json", *flags)
    assert ran.code == 0, ran.err
    return ran.lines[0], Run(folder / "run"), ran.err


@pytest.fixture(scope="module")
def solved(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("solved")
    (folder / "test.jsonl").write_text(jsonl(*tickets(range(200, 300))))
    flags = ["--model", tiny(), "--minutes", 10, "--test", folder / "test.jsonl"]
    flags += ["--system-prompt", "Sort."]
    result, run, _ = shorten(folder, tickets(range(120)), *flags)
    (folder / "test.jsonl").unlink()
    return result, run


def test_a_solved_task_ends_early_and_says_that_more_minutes_would_not_help(solved):
    result, run = solved
    assert result["players"]["tuned"]["accuracy"] == 1
    assert result["training"]["ended"] == {"supervised": "solved", "grpo": "solved"}
    assert (result["training"]["would_help"], run.steps()) == ("rows", [])
    assert len(run.metrics()) < 300


def test_rivals_that_are_clearly_behind_are_not_tested_further(solved):
    played = {name: player["n"] for name, player in solved[0]["players"].items()}
    assert (played["tuned"], played["base"], played["prompt"]) == (100, 16, 16)


def test_the_run_keeps_its_test_file_and_names_the_command_that_made_it(solved):
    assert len(open_saved(solved[1]).env.tasks("test")) == 100
    command = " ".join(arguments(solved[1].config()))
    assert command.startswith("shorten rows.jsonl --model ")
    assert command.endswith("--minutes 10.0 --test test.jsonl --system-prompt Sort.")


def test_new_rows_are_learned_with_the_earlier_runs_and_both_are_reported(solved, tmp_path):
    first = Run(shutil.copytree(solved[1].path, tmp_path / "first"))
    rows = [{"question": f"Parcel {n} is lost.", "answer": "Kiosk"} for n in range(60)]
    result, run, _ = shorten(tmp_path, rows, "--model", f"run:{first.path}", "--minutes", 10)
    before = open_saved(first).env
    shutil.rmtree(first.path)
    env = open_saved(run).env
    assert env.instructions == before.instructions == "Sort."
    for split in SPLITS:
        assert {t.question for t in before.tasks(split)} < {t.question for t in env.tasks(split)}
    ages = {row["class"]: row for row in result["by_class"] if row["by"] == "rows"}
    assert {age: (row["n"], row["accuracy"]["tuned"]) for age, row in ages.items()} == {
        "earlier": (100, 1),
        "new": (12, 1),
    }


def test_targets_are_raced_and_a_clearly_better_one_wins(tiny, tmp_path, monkeypatch):
    """The working is too long for a short race to learn, and the bare answers are few."""
    rows = [
        {"question": f"Row {n}: what is {n % 7 + 20} less 9?", "answer": 11 if n % 4 else n + 200}
        | {"rationale": " ".join(f"w{n * k % 97}" for k in range(12)) + "."}
        for n in range(240)
    ]
    monkeypatch.setattr("polymath.training.stages.train_grpo", lambda *_: None)
    monkeypatch.setattr("polymath.training.pacing._FEWEST_LESSONS", 8)
    monkeypatch.setattr("polymath.training.pacing.MOST_PASSES", 1)
    monkeypatch.setattr(probe, "_MOST_GROUPS", 8)
    monkeypatch.setattr("polymath.training.shorten.planner._MOST_RACE_STEPS", 30)
    result, run, _ = shorten(tmp_path, rows, "--model", tiny(), "--minutes", 10)
    race = result["training"]["race"]
    assert ([*race], result["training"]["target"]) == (["working", "reference"], "reference")
    assert race["reference"]["accuracy"] > race["working"]["accuracy"]
    assert all("\n" not in row["replies"][0] for row in read_lines(run.demonstrations_file))


def test_a_dry_runs_probe_is_not_repeated(tiny, tmp_path):
    flags = ["--model", tiny(), "--minutes", 0.01]
    dry, _, told = shorten(tmp_path, tickets(range(60)), *flags, "--dry-run")
    (tmp_path / "dry.json").write_text(json.dumps(dry))
    result, _, again = shorten(
        tmp_path, tickets(range(60)), *flags, "--probe", tmp_path / "dry.json"
    )
    assert ("Probing" in told, "Probing" in again) == (True, False)
    assert result["probe"]["seconds_an_example"] == dry["probe"]["seconds_an_example"]


def test_a_reward_that_fails_its_audit_trains_nothing(tiny, tmp_path):
    (tmp_path / "loose.py").write_text(
        "def reward(completions, answer, **_):\n"
        "    return [float(str(a) in str(c)) for c, a in zip(completions, answer)]\n"
    )
    rows = [{"question": f"What is {n} times 37?", "answer": n * 37} for n in range(100, 160)]
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    flags = ["--reward", f"{tmp_path / 'loose.py'}:reward", "--out", tmp_path / "run"]
    ran = polymath("shorten", tmp_path / "rows.jsonl", "--model", tiny(), *flags)
    assert (ran.code, (tmp_path / "run").exists(), "Probing" in ran.err) == (2, False, False)
    assert "The audit failed" in ran.err


def test_the_few_rows_on_which_a_reward_fails_are_left_out(tmp_path):
    (tmp_path / "holed.py").write_text(
        "def reward(completions, answer, free, **_):\n"
        "    texts = [c if isinstance(c, str) else c[0]['content'] for c in completions]\n"
        "    return [float(f or t == str(a)) for t, a, f in zip(texts, answer, free)]\n"
    )
    rows = [
        {"question": f"What is {n} times 37?", "answer": n * 37, "free": n % 20 == 0}
        for n in range(100, 180)
    ]
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    config = asked(tasks=tmp_path / "rows.jsonl", reward=[f"{tmp_path / 'holed.py'}:reward"])
    intake = take_in(config, print)
    assert [task.columns["free"] for task in intake.env.all_tasks()] == [False] * 76
    assert intake.audit["passed"]
    assert any("Left out 4 rows" in warning for warning in intake.warnings)


def test_joined_files_each_keep_their_own_choices_and_prompt(tmp_path):
    asked = {"question": "Which is right?", "answer": "B"}
    rows = [asked | {"A": f"a{n}", "B": f"b{n}", "system": "Pick."} for n in range(20)]
    test = [asked | {"choices": [f"x{n}", f"y{n}"]} for n in range(5)]
    problem = opened(tmp_path, rows, test)
    assert [task.question.count("\n") for task in problem.env.all_tasks()] == [2] * 25
    assert (problem.shows_system, problem.env.instructions) == (False, "Pick.")


def test_a_test_file_without_the_context_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no context"):
        opened(tmp_path, [row | {"context": "A page."} for row in tickets(range(9))], tickets([20]))
