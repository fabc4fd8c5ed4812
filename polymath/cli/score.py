"""`polymath score`: rewards for saved replies, with no model loaded."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from polymath.cli import options
from polymath.cli.output import note, one_line, print_json, reward_text
from polymath.envs import custom
from polymath.errors import ScoringError
from polymath.files.dates import with_date_order
from polymath.files.labels import with_labels
from polymath.files.lists import with_list_kinds
from polymath.files.reward_rows import with_columns
from polymath.files.rows import read_rows
from polymath.grading.tokens import BUNDLED_TOKENIZER, load_counter
from polymath.results.parts import PARTS, part_estimates
from polymath.results.records import as_records
from polymath.results.scoring import read_saved, score_all


def score(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=options.FILE_HELP)],
    env: options.EnvOrRewardOption = None,
    reward: options.RewardOption = None,
    rubric: options.RubricOption = None,
    rules: options.RulesOption = "strict",
    judge: options.JudgeOption = "auto",
    tokenizer: options.TokenizerOption = BUNDLED_TOKENIZER,
    weights: options.WeightsOption = None,
    reply_format: options.ReplyFormatOption = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    database: options.DatabaseOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Score saved replies, one line for each row of FILE."""
    problem = options.problem_of(context)
    opened = problem.for_saved_replies()
    environment = opened.env
    settings = replace(opened.settings, counter=load_counter(tokenizer))
    rows = read_rows(file, note=note, columns=problem.columns)
    rows = [*map(with_columns, rows)] if environment.name == custom.NAME else rows
    rows = with_list_kinds(rows, note) if environment.takes_choices else rows
    saved = [row.read(partial(read_saved, environment, settings=settings)) for row in rows]
    tasks = [(row, one.task) for row, one in zip(rows, saved, strict=True)]
    tasks = with_date_order(with_labels(tasks), note)
    saved = [replace(one, task=task) for one, (_, task) in zip(saved, tasks, strict=True)]
    for flag, used in (("rules", rules), ("tokenizer", tokenizer)):
        if other := next((row for row in rows if row.values.get(flag) not in (None, used)), None):
            note(
                f"{other.unit.capitalize()} {other.line} was saved with {flag} "
                f"{other.values[flag]!r:.80}. All rows are scored with --{flag} {used}."
            )
    results = []
    for row, result in zip(rows, score_all(saved), strict=True):
        if as_json:
            print_json(result.to_json())
        else:
            print(
                f"{row.unit} {row.line:<4} {reward_text(result.reward):>6}  {result.outcome:<10} "
                f"{result.tokens:>4} tokens  {one_line(result.why, 400)}"
            )
        results.append(result)
    rewards = [result.reward for result in results if result.reward is not None]
    if rewards and not as_json:
        graded = [result.correct for result in results if result.graded]
        right = f"{sum(graded)} of {len(graded)} correct, " if graded else ""
        print(f"{right}mean reward {reward_text(fmean(rewards))}")
        lines = [result.to_json() for result in results]
        if shares := part_estimates(as_records(lines)).items():
            print(", ".join(f"{PARTS[key].lower()} {share.value:.0%}" for key, share in shares))
    failed = [result for result in results if result.outcome == "error"]
    if problem.own_reward and failed:
        raise ScoringError(f"{len(failed)} of {len(rows)} rows have no reward. {failed[0].why}")
    if failed:
        note(f"{len(failed)} of {len(rows)} rows have no reward, because a judge or a tool failed.")
