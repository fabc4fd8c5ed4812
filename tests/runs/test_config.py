import json

import pytest

from polymath.errors import InputError, SettingError
from polymath.runs import control
from polymath.runs.command_line import arguments
from polymath.runs.home import list_runs
from polymath.runs.presets import PRESETS, configure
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
    config = config.changed(report_to=("wandb", "trackio"))
    started = []

    def note(config, *_, **__):
        started.append(config)
        raise InputError("That is enough.")

    monkeypatch.setattr(worker, "train", note)
    polymath(*arguments(config))
    assert started == [config]


def test_the_quick_preset_takes_fewer_of_a_conversations_long_episodes():
    sizes = [configure(env).evaluation.test_tasks for env in ("prd", "sql", "budget", "math")]
    assert sizes == [24, 12, 64, 24]
    assert arguments(configure("sql", test_tasks=24))[-2:] == ["--test-tasks", "24"]


@pytest.mark.parametrize("own", [{"length_weight": 0.2}, {"scale_advantages": True}])
def test_the_quick_presets_credit_by_turn_gives_way_to_a_flag_that_ranks_episodes(own):
    assert configure("prd").stage.credit_by_turn
    assert not configure("prd", **own).stage.credit_by_turn
    assert "--no-credit-by-turn" in arguments(configure("prd", **own))


def test_the_quick_preset_teaches_only_the_format_in_the_built_in_budget_game_alone():
    assert configure("budget", reply_format="task").warmup.source == "protocol"
    assert configure("budget", tasks="mine.csv").warmup.source == "usual"
    assert configure("budget", reply_format="plain").warmup.source == "usual"
    assert configure("budget", thinking=True).warmup.source == "sampled"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--env", "prd", "--steps", -1), "--steps must be greater than or equal to 0"),
        (("--env", "prd", "--learning-rate", "nan"), "--learning-rate must be"),
        (("--env", "prd", "--preset", "huge"), "Use one of: quick"),
        (("--env", "prd", "--report-to", "paper"), "--report-to must be 'trackio'"),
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


def test_a_bad_setting_is_named_as_data():
    for name, value in (("warmup_batch", 0), ("groups", True), ("token_limit", "9"), ("colour", 1)):
        with pytest.raises(SettingError) as refused:
            configure("budget", **{name: value})
        assert (refused.value.setting, "--" in refused.value.reason) == (name, False)


def test_a_recipe_file_starts_the_run_that_it_describes(tmp_path, monkeypatch):
    config = configure("math", "smoke", system_prompt="--steps 9", steps=3, tighten_to=9)
    (tmp_path / "recipe.json").write_text(json.dumps(config.to_json()))
    started = []

    def note(config, *_, **__):
        started.append(config)
        raise InputError("That is enough.")

    monkeypatch.setattr(worker, "train", note)
    polymath("train", "--recipe", tmp_path / "recipe.json")
    assert "--seed" in polymath("train", "--recipe", tmp_path / "recipe.json", "--seed", 1).err
    assert started == [config]


def test_the_help_of_train_has_the_everyday_flags_first():
    everyday, _, rest = polymath("train", "--help").out.partition("Reading the file")
    assert all(flag in everyday for flag in ("--tasks", "--minutes", "--resume"))
    assert ("--group-size" in everyday, "--group-size" in rest) == (False, True)
