"""`polymath train`."""

import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from polymath.cli import options
from polymath.cli.output import draw, note, print_json
from polymath.cli.shorten import report_shortening
from polymath.core.prompting import Prompting
from polymath.core.task import Rules
from polymath.envs import custom
from polymath.errors import InputError, SettingError
from polymath.files.json_text import parse_object
from polymath.files.weights import read_object
from polymath.runs.folder import Run
from polymath.runs.presets import DEFAULT_PRESET, PRESETS, configure
from polymath.runs.recipe import Recipe, Tracker, Warmup

_NOT_SETTINGS = {"out", "resume", "recipe", "parallel", "as_json", "install", "name"}


def _in(panel: str) -> Callable[..., Any]:
    return lambda text, *names: typer.Option(*names, help=text, rich_help_panel=panel)


_reward, _warmup, _grpo = _in(options.REWARD_PANEL), _in("The warm-up"), _in("GRPO")
_testing, _machine = _in("Validation and the test"), _in("The machine, and trackers")


def train(
    context: typer.Context,
    env: options.EnvOrRewardOption = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{', '.join(PRESETS)}. Default: {DEFAULT_PRESET}."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A chat model or LoRA adapter: id, folder or run:DIR."),
    ] = None,
    tasks: options.TasksOption = None,
    steps: Annotated[
        int | None,
        typer.Option(help="GRPO steps after the warm-up. With --resume, as few as it has done."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="Take as many steps as fit, with the whole run in this time."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes every random draw. Default: 0.")] = None,
    out: options.OutOption = None,
    name: Annotated[str | None, typer.Option(help="What to call the run in lists.")] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Continue a stopped run.")
    ] = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Every setting, as in a run's config.")
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Once it has finished, play it as `tuned`.")
    ] = False,
    as_json: options.JsonOption = False,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    reply_format: options.ReplyFormatOption = None,
    system_prompt: options.SystemPromptOption = None,
    thinking: options.ThinkingOption = None,
    token_limit: options.TokenLimitOption = None,
    turn_limit: options.TurnLimitOption = None,
    reward: options.RewardOption = None,
    rubric: options.RubricOption = None,
    example: options.ExampleOption = None,
    database: options.DatabaseOption = None,
    rules: Annotated[Rules | None, _reward("Default: strict.")] = None,
    judge: Annotated[
        Literal["keyword", "local", "llm"] | None, _reward("Default: keyword, which is offline.")
    ] = None,
    weights: Annotated[str | None, _reward("The components': a JSON file, or the JSON.")] = None,
    length_weight: Annotated[
        float | None, _reward("A right episode loses up to this share of its reward for length.")
    ] = None,
    warmup: Annotated[
        Warmup | None,
        _warmup(
            "sampled: the model's shortest right replies; reference: the gold ones; "
            "working: a file's column of working; "
            "protocol: wordy replies that only keep the format; "
            "drills: gold play on made-up tasks."
        ),
    ] = None,
    warmup_steps: Annotated[int | None, _warmup("Supervised steps before GRPO.")] = None,
    warmup_tasks: Annotated[int | None, _warmup("Tasks to make its examples from.")] = None,
    warmup_epochs: Annotated[float | None, _warmup("Passes over them, in place of steps.")] = None,
    warmup_batch: Annotated[int | None, _warmup("Episodes in a step.")] = None,
    warmup_learning_rate: Annotated[float | None, _warmup("Its peak rate.")] = None,
    difficulty: Annotated[
        Literal["easy", "medium", "hard", "all"] | None, _grpo("The tier to train and test on.")
    ] = None,
    no_curriculum: Annotated[
        bool | None, _grpo("Draw from every tier alike.", "--no-curriculum")
    ] = None,
    groups: Annotated[int | None, _grpo("Tasks in a step.")] = None,
    group_size: Annotated[int | None, _grpo("Episodes sampled for each task.")] = None,
    learning_rate: Annotated[float | None, _grpo("Its rate.")] = None,
    temperature: Annotated[float | None, _grpo("For sampling groups.")] = None,
    redraws: Annotated[int | None, _grpo("Times to replace groups of equal rewards.")] = None,
    scale_advantages: Annotated[
        bool | None, _grpo("Divide advantages by their group's spread, so that length counts.")
    ] = None,
    credit_by_turn: Annotated[
        bool | None, _grpo("Teach each turn by its own reward, where every turn is paid.")
    ] = None,
    training_token_limit: Annotated[int | None, _grpo("A lower limit, until the test.")] = None,
    tighten: Annotated[
        bool | None, _grpo("Start at twice the token limit, and tighten on success.", "--tighten")
    ] = None,
    tighten_to: Annotated[
        int | None, _grpo("Tighten on success from the token limit down to this.")
    ] = None,
    validate_every: Annotated[int | None, _testing("GRPO steps between validations.")] = None,
    validation_tasks: Annotated[int | None, _testing("Tasks in a validation.")] = None,
    tolerance: Annotated[
        float | None, _testing("The most accuracy that a checkpoint may give up for reward.")
    ] = None,
    replay_every: Annotated[
        int | None, _testing("Steps between plays of one fixed task, for the page. 0: never.")
    ] = None,
    test_tasks: Annotated[int | None, _testing("Tasks in the closing comparison.")] = None,
    decide: Annotated[
        bool | None, _testing("Compare with the best of several prompts, and decide.", "--decide")
    ] = None,
    prompt_tasks: Annotated[int | None, _testing("Tasks on which that prompt is chosen.")] = None,
    accuracy: Annotated[
        float | None, _testing("What a sure reply must reach. Default: 0.95.")
    ] = None,
    calibration_tasks: Annotated[int | None, _testing("Tasks that set that threshold.")] = None,
    rank: Annotated[int | None, _machine("LoRA's rank.")] = None,
    token_budget: Annotated[int | None, _machine("Tokens in one backward pass.")] = None,
    precision: options.PrecisionOption = None,
    parallel: options.ParallelOption = False,
    report_to: Annotated[
        list[str] | None, _machine(f"Any of: {', '.join(get_args(Tracker))}.")
    ] = None,
) -> None:
    """Warm a model up, train it with GRPO, and compare before with after."""
    from polymath.runs.home import check_name, find_run, install_run, new_run, rename
    from polymath.training import launch, worker
    from polymath.training.shorten import command

    given = {
        key: value
        for key, value in context.params.items()
        if key not in _NOT_SETTINGS and value not in (None, (), [])
    }
    if resume and command.is_being_taught(run := Run(resume.expanduser().resolve())):
        with launch.joined() as leads:
            if leads:
                report_shortening(command.resume_teaching(run, not parallel, note), as_json)
        return
    if resume:
        run = find_run(resume)
        config = run.config()
        fixed = {**given, "out": out, "recipe": recipe, "steps": None}
        if precision == config.precision:
            del fixed["precision"]
        if setting := next((key for key, value in fixed.items() if value is not None), None):
            raise SettingError(setting, "cannot be given, since a run resumes with its own recipe.")
    else:
        config = _read_recipe(recipe, given) if recipe else _configured(given)
        run = Run(out.expanduser().resolve()) if out else new_run(config)
    if install and (config.problem.own_reward or config.problem.prompting != Prompting()):
        raise InputError(
            "`tuned` plays with its environment's own prompt and reward, and this run has "
            "others. Leave --install out, and play it as run:DIR."
        )
    with launch.joined() as leads:
        if not leads:
            return
        name = name and check_name(name, run)
        if resume:
            if name:
                rename(run, name)
            worker.resume(run, steps, alone=not parallel)
        else:
            worker.train(config, run, alone=not parallel, name=name)
    report_run(run, as_json)
    if install and run.status() == "finished":
        install_run(run)
        note(f"It now plays as `tuned` in {config.env}.")


def _configured(given: dict[str, Any]) -> Recipe:
    from polymath.runs.home import find_run

    own_reward = "reward" in given or "rubric" in given
    if (model := given.get("model", "")).startswith("run:") and not own_reward:
        before = find_run(model.removeprefix("run:")).config().problem
        if given.get("env", before.env) == before.env:
            if before.own_reward:
                raise InputError("That run had its own reward. Name it again, or give --env.")
            given = {"env": before.env, **asdict(before.prompting), **given}
    if "env" not in given and not own_reward:
        raise InputError("Give --env or --reward to start a run, or --resume to go on with one.")
    if "minutes" in given and "steps" in given:
        raise SettingError("minutes", "decides the number of steps. Leave one of the two out.")
    given["columns"] = options.columns_of(given.pop("column", None), given.pop("sheet", None))
    if weights := given.get("weights"):
        inline = weights.lstrip().startswith("{")
        given["weights"] = parse_object(weights, "--weights") if inline else read_object(weights)
    return configure(**{"env": custom.NAME, **given})


def _read_recipe(path: Path, changes: dict[str, Any]) -> Recipe:
    if changes:
        raise SettingError(next(iter(changes)), "cannot be given, since the recipe settles it.")
    return Recipe.from_json(read_object(path))


def report_run(run: Run, as_json: bool) -> None:
    from polymath.results.run_report import run_report

    if as_json:
        print_json({**run_report(run).to_json(), **run.summary()})
    elif run.status() == "finished":
        draw(run_report(run).blocks())
        print("Play it as", shlex.quote(f"run:{run.path}"))
    if run.status() == "stopped":
        note(
            f"Stopped and saved. Continue with `{run.resume_command}`, or add "
            f"`--steps {len(run.steps())}` to finish it where it stands."
        )
