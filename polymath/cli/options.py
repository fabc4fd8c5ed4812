"""Options that several commands share, so that each has one name and one description."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.core.task import (
    MAX_TOKEN_LIMIT,
    MAX_TURN_LIMIT,
    Difficulty,
    Precision,
    ReplyFormat,
    Rules,
)
from polymath.envs import environment_names
from polymath.errors import InputError
from polymath.files.columns import parse_columns
from polymath.files.weights import read_object
from polymath.grading.live_judge import JudgeChoice
from polymath.problem import Problem

FILE_PANEL, PROMPT_PANEL, REWARD_PANEL = "Reading the file", "Asking", "The reward"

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
        help="Your own reward function, or MODULE:FUNCTION. May be repeated.",
        rich_help_panel=REWARD_PANEL,
    ),
]
ExampleOption = Annotated[
    str | None,
    typer.Option(
        "--example",
        metavar="TEXT",
        help="A reply that your reward pays for, or its form with {answer} in it.",
        rich_help_panel=REWARD_PANEL,
    ),
]
RubricOption = Annotated[
    str | None,
    typer.Option(
        "--rubric",
        metavar="TEXT",
        help="The LLM judge pays a reply that meets this.",
        rich_help_panel=REWARD_PANEL,
    ),
]
RulesOption = Annotated[
    Rules,
    typer.Option(
        "--rules",
        help="Strict is what training uses; classic can be gamed.",
        rich_help_panel=REWARD_PANEL,
    ),
]
JudgeOption = Annotated[
    JudgeChoice,
    typer.Option(
        "--judge",
        help="keyword is offline; local adds a small model; "
        "llm needs HF_TOKEN or POLYMATH_JUDGE_URL; "
        "auto asks the LLM if POLYMATH_JUDGE_URL is set, or on a Space with HF_TOKEN.",
        rich_help_panel=REWARD_PANEL,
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
        rich_help_panel=FILE_PANEL,
    ),
]
SheetOption = Annotated[
    str | None,
    typer.Option(
        "--sheet", metavar="NAME", help="The workbook's sheet to read.", rich_help_panel=FILE_PANEL
    ),
]
DatabaseOption = Annotated[
    Path | None,
    typer.Option(
        "--database",
        metavar="FILE",
        help="A SQLite file. A SQL answer is then right if it gives the expected rows.",
        rich_help_panel=REWARD_PANEL,
    ),
]
ReplyFormatOption = Annotated[
    ReplyFormat | None,
    typer.Option(
        "--reply-format",
        help="task: the environment's own, the default; plain: a bare answer, with no tags.",
        rich_help_panel=PROMPT_PANEL,
    ),
]
SystemPromptOption = Annotated[
    str | None,
    typer.Option(
        "--system-prompt",
        metavar="TEXT",
        help="Your own instructions.",
        rich_help_panel=PROMPT_PANEL,
    ),
]
ThinkingOption = Annotated[
    bool | None,
    typer.Option(
        "--thinking/--no-thinking",
        help="Let a thinking model, such as Qwen3, think first. Its thinking counts as tokens.",
        rich_help_panel=PROMPT_PANEL,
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
    typer.Option(
        "--weights",
        metavar="FILE",
        help="A JSON file of the components' weights.",
        rich_help_panel=REWARD_PANEL,
    ),
]
DifficultyOption = Annotated[
    Difficulty | None, typer.Option("--difficulty", help="Only tasks of this tier.")
]
TokenLimitOption = Annotated[
    int | None,
    typer.Option(
        "--token-limit",
        min=1,
        max=MAX_TOKEN_LIMIT,
        help="The most tokens in a reply.",
        rich_help_panel=PROMPT_PANEL,
    ),
]
TurnLimitOption = Annotated[
    int | None,
    typer.Option(
        "--turn-limit",
        min=1,
        max=MAX_TURN_LIMIT,
        help="The most turns in an episode.",
        rich_help_panel=PROMPT_PANEL,
    ),
]
OutOption = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The run's folder.")]
ParallelOption = Annotated[
    bool, typer.Option("--parallel", help="Train even if another run is training.")
]
SeedOption = Annotated[int, typer.Option("--seed", help="Fixes every random draw.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read.")]

FILE_HELP = "CSV, TSV, JSON, JSON Lines, XLSX, Parquet or hf:OWNER/NAME; - reads stdin."
POLICY_HELP = "tuned, base, script:NAME, run:DIR, classifier:DIR, hf:ID or openai:MODEL@URL."


def columns_of(column: Sequence[str] | None, sheet: str | None) -> dict[str, str] | None:
    """A sheet is kept with the columns, so that a run reads its copy of the file alike."""
    return parse_columns([*(column or ()), *([] if sheet is None else [f"sheet={sheet}"])]) or None


def problem_of(context: typer.Context) -> Problem:
    """From whichever of a problem's settings the command has as options."""
    given = context.params
    settings: dict[str, Any] = {f.name: given.get(f.name) for f in fields(Problem)}
    settings["columns"] = columns_of(given.get("column"), given.get("sheet"))
    settings["weights"] = settings["weights"] and read_object(settings["weights"])
    settings["reward"] = tuple(settings["reward"] or ())
    if not (settings["env"] or settings["reward"] or settings["rubric"] is not None):
        raise InputError("Give --env NAME, or your own --reward FILE.py:FUNCTION.")
    settings |= {name: str(path) for name, path in settings.items() if isinstance(path, Path)}
    return Problem(**{name: value for name, value in settings.items() if value is not None})
