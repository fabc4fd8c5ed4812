"""Options that several commands share, so that each has one name and one description."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.core.environment import Environment
from polymath.core.prompting import Prompting, with_thinking
from polymath.core.task import (
    MAX_TOKEN_LIMIT,
    MAX_TURN_LIMIT,
    Difficulty,
    Precision,
    ReplyFormat,
    Rules,
)
from polymath.envs import custom, environment_names, get_environment
from polymath.errors import InputError
from polymath.files.columns import parse_columns
from polymath.files.custom import open_custom
from polymath.files.splits import Sides, with_tasks
from polymath.files.tasks import read_tasks
from polymath.grading.live_judge import JudgeChoice
from polymath.rewards.own import OwnReward

EnvOption = Annotated[
    str, typer.Option("--env", metavar="NAME", help=f"One of: {', '.join(environment_names())}.")
]
EnvOrRewardOption = Annotated[
    str | None,
    typer.Option(
        "--env",
        metavar="NAME",
        help=f"One of: {', '.join(environment_names())}. Not needed with --reward.",
    ),
]
RewardOption = Annotated[
    list[str] | None,
    typer.Option(
        "--reward",
        metavar="FILE.py:FUNCTION[=WEIGHT]",
        help="Your own reward function, in TRL's form. May be repeated.",
    ),
]
ExampleOption = Annotated[
    str | None,
    typer.Option(
        "--example",
        metavar="TEXT",
        help="A reply that your reward pays for, or its form with {answer} in it.",
    ),
]
RubricOption = Annotated[
    str | None,
    typer.Option("--rubric", metavar="TEXT", help="The LLM judge pays a reply that meets this."),
]
RulesOption = Annotated[
    Rules, typer.Option("--rules", help="Strict is what training uses; classic can be gamed.")
]
JudgeOption = Annotated[
    JudgeChoice,
    typer.Option(
        "--judge",
        help="keyword is offline; local adds a small model; "
        "llm needs HF_TOKEN or POLYMATH_JUDGE_URL; "
        "auto asks the LLM if POLYMATH_JUDGE_URL is set, or on a Space with HF_TOKEN.",
    ),
]
TokenizerOption = Annotated[
    str, typer.Option("--tokenizer", metavar="ID", help="The Hub id or folder that counts tokens.")
]
TasksOption = Annotated[
    Path | None,
    typer.Option(
        "--tasks",
        metavar="FILE",
        help="Your own tasks, in place of the built-in ones: a file, "
        "or hf:OWNER/NAME[:CONFIG[:SPLIT]].",
    ),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="The file's column for a field, such as question, answer, context, choices or "
        "category. NAME may be a path, such as reply.choices[0].text. May be repeated.",
    ),
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="The workbook's sheet to read.")
]
DatabaseOption = Annotated[
    Path | None,
    typer.Option(
        "--database",
        metavar="FILE",
        help="A SQLite file. A SQL answer is then right if it gives the expected rows.",
    ),
]
ReplyFormatOption = Annotated[
    ReplyFormat | None,
    typer.Option(
        "--reply-format",
        "--format",
        help="task: the environment's own, the default; plain: a bare answer, with no tags.",
    ),
]
SystemPromptOption = Annotated[
    str | None, typer.Option("--system-prompt", metavar="TEXT", help="Your own instructions.")
]
ThinkingOption = Annotated[
    bool | None,
    typer.Option(
        "--thinking/--no-thinking",
        help="Let a thinking model, such as Qwen3, think first. Its thinking counts as tokens.",
    ),
]
PrecisionOption = Annotated[
    Precision | None,
    typer.Option(
        "--precision",
        help="auto: the processor's fastest arithmetic, the default; exact: float32. "
        "A run plays in its own.",
    ),
]
WeightsOption = Annotated[
    Path | None,
    typer.Option("--weights", metavar="FILE", help="A JSON file of the components' weights."),
]
DifficultyOption = Annotated[
    Difficulty | None, typer.Option("--difficulty", help="Only tasks of this tier.")
]
TokenLimitOption = Annotated[
    int | None,
    typer.Option("--token-limit", min=1, max=MAX_TOKEN_LIMIT, help="The most tokens in a reply."),
]
TurnLimitOption = Annotated[
    int | None,
    typer.Option("--turn-limit", min=1, max=MAX_TURN_LIMIT, help="The most turns in an episode."),
]
OutOption = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The run's folder.")]
ParallelOption = Annotated[
    bool, typer.Option("--parallel", help="Train even if another run is training.")
]
SeedOption = Annotated[int, typer.Option("--seed", help="Fixes every random draw.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read.")]

FILE_HELP = "CSV, TSV, JSON, JSON Lines, XLSX, Parquet or hf:OWNER/NAME; - reads stdin."
POLICY_HELP = "tuned, base, script:NAME, run:DIR, hf:ID or openai:MODEL@URL."


def open_environment(
    name: str | None,
    tasks: Path | None = None,
    column: Sequence[str] | None = None,
    known: Sides | None = None,
    reward: OwnReward | None = None,
    prompting: Prompting | None = None,
) -> Environment[Any]:
    """The environment that `--env`, `--tasks`, `--column` and `--reward` name."""
    columns, prompting = parse_columns(column), prompting or Prompting()
    if column and tasks is None:
        raise InputError("--column and --sheet are for a task file. Give the file with --tasks.")
    if reward or name == custom.NAME:
        prompt = prompting.system_prompt
        game = open_custom(
            reward, tasks, env=name, system_prompt=prompt, columns=columns, known=known
        )
        return with_thinking(game, prompting.thinking)
    env = named_environment(name)
    if tasks is not None:
        env = with_tasks(env, read_tasks(env, tasks, columns=columns), known)
    return prompting.applied_to(env)


def with_sheet(column: Sequence[str] | None, sheet: str | None) -> list[str]:
    """A sheet is kept with the columns, so that a run reads its copy of the file alike."""
    return [*(column or ()), *([] if sheet is None else [f"sheet={sheet}"])]


def named_environment(name: str | None) -> Environment[Any]:
    if name is None:
        raise InputError("Give --env NAME, or your own --reward FILE.py:FUNCTION.")
    return get_environment(name)


def own_reward(functions: Sequence[str] | None, rubric: str | None = None) -> OwnReward | None:
    return OwnReward.of([*(functions or ())], rubric) if functions or rubric is not None else None
