"""`polymath train`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from polymath.cli.options import (
    ColumnOption,
    DatabaseOption,
    ExampleOption,
    OutOption,
    ParallelOption,
    PrecisionOption,
    ReplyFormatOption,
    RewardOption,
    RubricOption,
    SheetOption,
    SystemPromptOption,
    TasksOption,
    ThinkingOption,
    TokenLimitOption,
    TurnLimitOption,
    with_sheet,
)
from polymath.cli.output import draw, note, print_json
from polymath.core.prompting import Prompting
from polymath.core.task import Rules
from polymath.envs import custom, environment_names
from polymath.errors import InputError
from polymath.files.columns import parse_columns
from polymath.runs.config import DEFAULT_PRESET, PRESETS, TRACKERS, Warmup, configure, flag
from polymath.runs.folder import Run

_NOT_CONFIG = {"out", "resume", "parallel", "as_json", "install", "name"}


def _tuning(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="In place of the preset's value")


def train(
    context: typer.Context,
    env: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of: {', '.join(environment_names())}.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{', '.join(PRESETS)}. Default: {DEFAULT_PRESET}."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A chat model or LoRA adapter: id, folder or run:DIR."),
    ] = None,
    tasks: TasksOption = None,
    column: ColumnOption = None,
    sheet: SheetOption = None,
    database: DatabaseOption = None,
    reward: RewardOption = None,
    rubric: RubricOption = None,
    example: ExampleOption = None,
    reply_format: ReplyFormatOption = None,
    system_prompt: SystemPromptOption = None,
    steps: Annotated[
        int | None,
        typer.Option(help="GRPO steps after the warm-up. With --resume, as few as it has done."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="Take as many steps as fit, with the whole run in this time."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes every random draw. Default: 0.")] = None,
    out: OutOption = None,
    name: Annotated[str | None, typer.Option(help="What to call the run in lists.")] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Continue a stopped run.")
    ] = None,
    rules: Annotated[Rules | None, typer.Option(help="Default: strict.")] = None,
    judge: Annotated[
        Literal["keyword", "local", "llm"] | None,
        typer.Option(help="Default: keyword, which is offline."),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="FILE", help="Reward weights: a JSON file, or the JSON.")
    ] = None,
    difficulty: Annotated[
        Literal["easy", "medium", "hard", "all"] | None, _tuning("The tier to train and test on.")
    ] = None,
    token_limit: TokenLimitOption = None,
    turn_limit: TurnLimitOption = None,
    tighten: Annotated[
        bool | None,
        typer.Option("--tighten", help="Start at twice the token limit, and tighten on success."),
    ] = None,
    tighten_to: Annotated[
        int | None,
        typer.Option(metavar="N", help="Tighten on success from the token limit down to N."),
    ] = None,
    report_to: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Any of: {', '.join(TRACKERS)}.")
    ] = None,
    parallel: ParallelOption = False,
    install: Annotated[
        bool, typer.Option("--install", help="Once it has finished, play it as `tuned`.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    rank: Annotated[int | None, _tuning("LoRA's rank.")] = None,
    warmup: Annotated[
        Warmup | None,
        _tuning(
            "sampled: the model's shortest right replies; reference: the gold ones; "
            "protocol: wordy replies that only keep the format; "
            "drills: gold play on made-up tasks."
        ),
    ] = None,
    warmup_tasks: Annotated[
        int | None, _tuning("Tasks to make the warm-up's examples from.")
    ] = None,
    warmup_epochs: Annotated[float | None, _tuning("Passes over them, in place of steps.")] = None,
    warmup_steps: Annotated[int | None, _tuning("Supervised steps before GRPO.")] = None,
    warmup_batch: Annotated[int | None, _tuning("Episodes in a warm-up step.")] = None,
    warmup_learning_rate: Annotated[float | None, _tuning("The warm-up's peak rate.")] = None,
    groups: Annotated[int | None, _tuning("Tasks in a GRPO step.")] = None,
    group_size: Annotated[int | None, _tuning("Episodes sampled for each task.")] = None,
    learning_rate: Annotated[float | None, _tuning("GRPO's rate.")] = None,
    temperature: Annotated[float | None, _tuning("For sampling groups.")] = None,
    scale_advantages: Annotated[
        bool | None, _tuning("Divide advantages by their group's spread, so that length counts.")
    ] = None,
    credit_by_turn: Annotated[
        bool | None, _tuning("Teach each turn by its own reward, where every turn is paid.")
    ] = None,
    length_weight: Annotated[
        float | None, _tuning("Reward a right reply with 1, minus up to this for its length.")
    ] = None,
    redraws: Annotated[int | None, _tuning("Times to replace groups of equal rewards.")] = None,
    training_token_limit: Annotated[int | None, _tuning("A lower limit, until the test.")] = None,
    no_curriculum: Annotated[
        bool | None, typer.Option("--no-curriculum", help="Draw from every tier alike.")
    ] = None,
    token_budget: Annotated[int | None, _tuning("Tokens in one backward pass.")] = None,
    validate_every: Annotated[int | None, _tuning("GRPO steps between validations.")] = None,
    validation_tasks: Annotated[int | None, _tuning("Tasks in a validation.")] = None,
    test_tasks: Annotated[int | None, _tuning("Tasks in the closing comparison.")] = None,
    replay_every: Annotated[
        int | None, _tuning("Steps between plays of one fixed task, for the page. 0: never.")
    ] = None,
    decide: Annotated[
        bool | None,
        typer.Option("--decide", help="Compare with the best of several prompts, and decide."),
    ] = None,
    prompt_tasks: Annotated[int | None, _tuning("Tasks on which that prompt is chosen.")] = None,
    thinking: ThinkingOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Warm a model up, train it with GRPO, and compare before with after."""
    from polymath.runs.home import check_name, find_run, install_run, new_run, rename
    from polymath.training import launch, worker

    given = {
        key: value
        for key, value in context.params.items()
        if key not in _NOT_CONFIG and value not in (None, (), [])
    }
    if model and model.startswith("run:") and not resume:
        before = find_run(model.removeprefix("run:")).config()
        if env in (None, before.env) and not (reward or rubric):
            if before.own_reward:
                raise InputError("That run had its own reward. Name it again, or give --env.")
            env, given = before.env, asdict(before.prompting) | given
    if resume:
        if precision == find_run(resume).config().precision:
            del given["precision"]
        if fixed := [*(key for key in given if key != "steps"), *["out"] * bool(out)]:
            raise InputError(f"A run resumes with its own config. Leave {flag(fixed[0])} out.")
    elif env is None and not reward and rubric is None:
        raise InputError("Give --env or --reward to start a run, or --resume to go on with one.")
    elif minutes and steps is not None:
        raise InputError("--minutes decides the number of steps. Leave one of the two out.")
    elif with_sheet(given.pop("column", None), given.pop("sheet", None)) and not tasks:
        raise InputError("--column and --sheet are for a task file. Give the file with --tasks.")
    else:
        given |= {
            "env": env or custom.NAME,
            "columns": parse_columns(with_sheet(column, sheet)) or None,
            "database": database and str(database),
            "tasks": tasks and str(tasks),
            "report_to": tuple(report_to or ()),
            "weights": weights and _read_weights(weights),
        }
    with launch.joined() as leads:
        if not leads:
            return
        if resume:
            run = find_run(resume)
            config = run.config()
        else:
            config = configure(**given)
            run = Run(out.expanduser().resolve()) if out else new_run(config)
        if install and (config.own_reward or config.prompting != Prompting()):
            raise InputError(
                "`tuned` plays with its environment's own prompt and reward, and this run has "
                "others. Leave --install out, and play it as run:DIR."
            )
        name = name and check_name(name, run)
        if resume:
            if name:
                rename(run, name)
            worker.resume(run, steps, alone=not parallel)
        else:
            own_rate = warmup_learning_rate is not None
            worker.train(config, run, alone=not parallel, name=name, own_rate=own_rate)
    report_run(run, as_json)
    if install and run.status() == "finished":
        install_run(run)
        note(f"It now plays as `tuned` in {config.env}.")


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


def _read_weights(weights: str) -> dict[str, Any]:
    """They are checked with the rest of the run's plan."""
    from polymath.audit.weights import read_weights
    from polymath.files.json_text import parse_object

    inline = weights.lstrip().startswith("{")
    return parse_object(weights, "--weights") if inline else read_weights(weights)
