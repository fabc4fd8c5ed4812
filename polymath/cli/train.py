"""`polymath train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from polymath.cli.options import (
    OutOption,
    ParallelOption,
    ReplyFormatOption,
    SystemPromptOption,
    TasksOption,
    TokenLimitOption,
    TurnLimitOption,
)
from polymath.cli.output import draw, note, print_json
from polymath.core.task import Rules
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError
from polymath.runs.config import DEFAULT_PRESET, PRESETS, TRACKERS, configure, flag
from polymath.runs.folder import Run

_NOT_CONFIG = {"out", "resume", "parallel", "as_json"}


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
        str | None, typer.Option(metavar="ID", help="A chat model or LoRA adapter: id or folder.")
    ] = None,
    tasks: TasksOption = None,
    reply_format: ReplyFormatOption = None,
    system_prompt: SystemPromptOption = None,
    steps: Annotated[int | None, typer.Option(help="GRPO steps after the warm-up.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes every random draw. Default: 0.")] = None,
    out: OutOption = None,
    resume: Annotated[Path | None, typer.Option(metavar="DIR", help="Go on with a run.")] = None,
    rules: Annotated[Rules | None, typer.Option(help="Default: strict.")] = None,
    judge: Annotated[
        Literal["keyword", "llm"] | None, typer.Option(help="Default: keyword, which is offline.")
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
    report_to: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Any of: {', '.join(TRACKERS)}.")
    ] = None,
    parallel: ParallelOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    rank: Annotated[int | None, _tuning("LoRA's rank.")] = None,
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
    token_budget: Annotated[int | None, _tuning("Tokens in one backward pass.")] = None,
    validate_every: Annotated[int | None, _tuning("GRPO steps between validations.")] = None,
    validation_tasks: Annotated[int | None, _tuning("Tasks in a validation.")] = None,
    test_tasks: Annotated[int | None, _tuning("Tasks in the closing comparison.")] = None,
) -> None:
    """Warm a model up, train it with GRPO, and compare before with after."""
    from polymath.runs.home import find_run, new_run
    from polymath.training import launch, worker

    given = {
        name: value
        for name, value in context.params.items()
        if name not in _NOT_CONFIG and value not in (None, (), [])
    }
    if resume:
        if fixed := [*(name for name in given if name != "steps"), *["out"] * bool(out)]:
            raise InputError(f"A run resumes with its own config. Leave {flag(fixed[0])} out.")
    elif env is None:
        raise InputError("Give --env to start a run, or --resume to go on with one.")
    else:
        given |= {
            "tasks": tasks and str(tasks),
            "report_to": tuple(report_to or ()),
            "weights": weights and _read_weights(env, weights),
        }
    with launch.joined() as leads:
        if not leads:
            from polymath.training.helper import help_the_leader

            help_the_leader()
            return
        if resume:
            run = find_run(resume)
            worker.resume(run, steps, alone=not parallel)
        else:
            config = configure(**given)
            run = Run(out.expanduser().resolve()) if out else new_run(config)
            worker.train(config, run, alone=not parallel)
    report_run(run, as_json)


def report_run(run: Run, as_json: bool) -> None:
    from polymath.analysis.run_results import result_blocks, run_results

    if as_json:
        print_json({**run.summary(), "results": run_results(run)})
    elif run.status() == "finished":
        draw(result_blocks(run))
        print(f"Play it as run:{run.path}")
    if run.status() == "stopped":
        note(f"Stopped and saved. Go on with `polymath train --resume {run.path}`.")


def _read_weights(name: str, weights: str) -> dict[str, float]:
    from polymath.analysis.weights import load_weights, validate_weights
    from polymath.files.json_text import parse_object

    env = get_environment(name)
    if weights.lstrip().startswith("{"):
        return validate_weights(env, parse_object(weights, "--weights"))
    return load_weights(env, weights)
