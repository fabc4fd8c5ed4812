from dataclasses import replace

import pytest

from polymath.errors import InputError
from polymath.runs import control
from polymath.runs.config import PRESETS, configure
from polymath.runs.home import list_runs
from polymath.training import worker
from tests.support.command import polymath

OWN_TERMS = [
    {"tasks": "mine.csv", "difficulty": "easy"},
    {"tasks": "mine.csv", "warmup": "protocol", "groups": 8},
    {"reply_format": "plain"},
    {"thinking": True},
    {"thinking": True, "warmup": "usual"},
]


@pytest.mark.parametrize(
    ("preset", "own"), [*((name, {}) for name in PRESETS), *(("quick", own) for own in OWN_TERMS)]
)
def test_the_command_that_the_page_shows_starts_the_same_run(preset, own, monkeypatch):
    weights = {"correctness": 0.5, "efficiency": 0.5}
    weights |= dict.fromkeys(("self_assessment", "redundancy", "keyword_verification"), 0.0)
    changes = {"steps": 7, "tighten": True, "model": "a model; rm -rf", "difficulty": "all"}
    config = configure(
        "budget", preset, **changes | own, weights={**weights, "format_quality": 0.0}
    )
    config = replace(config, report_to=("wandb", "trackio"))
    started = []

    def note(config, *_, **__):
        started.append(config)
        raise InputError("That is enough.")

    monkeypatch.setattr(worker, "train", note)
    polymath(*config.arguments())
    assert started == [config]


def test_the_quick_preset_takes_fewer_of_a_conversations_long_episodes():
    sizes = [configure(env).test_tasks for env in ("prd", "sql", "budget", "math")]
    assert sizes == [12, 12, 64, 24]
    assert configure("prd", test_tasks=24).arguments()[-2:] == ["--test-tasks", "24"]


def test_the_quick_preset_teaches_only_the_format_in_the_built_in_budget_game_alone():
    assert configure("budget", reply_format="task").warmup == "protocol"
    assert configure("budget", tasks="mine.csv").warmup == "usual"
    assert configure("budget", reply_format="plain").warmup == "usual"
    assert configure("budget", thinking=True).warmup == "sampled"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--env", "prd", "--steps", -1), "--steps must be a whole number"),
        (("--env", "prd", "--learning-rate", "nan"), "--learning-rate must be a number"),
        (("--env", "prd", "--preset", "huge"), "Use one of: quick"),
        (("--env", "prd", "--report-to", "paper"), "--report-to must be one of"),
        (("--env", "prd", "--judge", "llm"), "No LLM judge is set up"),
        (("--env", "chess"), "Unknown environment"),
        (("--resume", "nowhere"), "There is no run at"),
        ((), "Give --env"),
    ],
)
def test_bad_settings_are_refused_in_one_line_and_leave_no_run(arguments, message):
    ran = polymath("train", *arguments)
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert not list_runs()


def test_a_worker_that_dies_on_start_up_gives_its_cause(tmp_path, monkeypatch, home):
    (tmp_path / "typer.py").write_text("raise ImportError('libexample.so is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match=r"did not start.*libexample\.so is missing"):
        control.launch(configure("prd"))
    assert not list(home.glob("runs/*"))
