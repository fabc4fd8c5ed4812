"""`polymath eval`."""

import contextlib
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from polymath.cli import options
from polymath.cli.output import draw, note, one_line, print_json
from polymath.core.display import Block, Table, Text, counted
from polymath.errors import InputError, PolymathError, ScoringError
from polymath.files.columns import Columns
from polymath.files.layouts import read_task_rows
from polymath.results.records import Record, as_records, save_records
from polymath.runs.folder import Run
from polymath.runs.storage import Row

_PromptOption = Annotated[
    Literal["task", "options", "plain", "brief", "bare", "examples", "no_thinking"] | None,
    typer.Option(
        help="task: the environment's; options: with the file's tools, labels or fields, the "
        "default for a model that was not trained on it; "
        "plain: asks for no format; brief: “Be brief.”; "
        "bare: asks for the answer alone; examples: shows brief ones; "
        "no_thinking: turns --thinking off."
    ),
]
_CHANGES_SHOWN = 10
_USUAL_COUNT = 100


def evaluate(
    context: typer.Context,
    policy: Annotated[str, typer.Option(metavar="P", help=options.POLICY_HELP)],
    env: options.EnvOrRewardOption = None,
    against: Annotated[
        str | None, typer.Option(metavar="Q", help="A second policy, paired on the same tasks.")
    ] = None,
    tasks: options.TasksOption = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    database: options.DatabaseOption = None,
    reward: options.RewardOption = None,
    rubric: options.RubricOption = None,
    reply_format: options.ReplyFormatOption = None,
    system_prompt: options.SystemPromptOption = None,
    difficulty: options.DifficultyOption = None,
    count: Annotated[
        int | None,
        typer.Option("-n", min=1, help="The most tasks to play. Default: 100, or all of `all`."),
    ] = None,
    seed: options.SeedOption = 0,
    split: Annotated[
        Literal["test", "validation", "all"],
        typer.Option(help="Tune on validation. all: every row, held out or not."),
    ] = "test",
    rules: options.RulesOption = "strict",
    judge: options.JudgeOption = "keyword",
    weights: options.WeightsOption = None,
    token_limit: options.TokenLimitOption = None,
    turn_limit: options.TurnLimitOption = None,
    prompt: _PromptOption = None,
    against_prompt: _PromptOption = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the episodes, as .jsonl or .csv.")
    ] = None,
    as_json: options.JsonOption = False,
    thinking: options.ThinkingOption = None,
    precision: options.PrecisionOption = None,
) -> None:
    """Evaluate a policy on held-out tasks, or compare two."""
    from polymath.files.splits import side_of
    from polymath.policies.resolve import (
        OWN_PROMPTS,
        learned_a_file,
        load_policy,
        precision_of,
        prompting_for,
        runs_behind,
        seen_by_any,
    )
    from polymath.results import evaluation
    from polymath.results.breakdown import by_class, class_table
    from polymath.results.comparison import compare
    from polymath.results.prompts import untrained_prompt
    from polymath.results.summary import summarise
    from polymath.results.tables import difference_table, field_tables, summary_table
    from polymath.runs.tasks import unseen

    specs = [policy, against or ""]
    prompting, rivals = (
        prompting_for(spec, specs).overridden(reply_format, system_prompt, thinking)
        for spec in (policy, against or policy)
    )
    precision = precision or precision_of(specs)
    runs = runs_behind(specs)
    known = seen_by_any(specs, built_in=tasks is not None or split == "all")
    problem = options.problem_of(context)
    if tasks and not problem.columns and str(tasks) != "-":
        problem = replace(problem, columns=_columns_of(runs, tasks))
    databases = (problem.database, *(run.config().problem.database for run in runs))
    problem = replace(problem, database=next(filter(None, databases), None), **asdict(prompting))
    opened = problem.open(known=known).fitted()
    game, settings = opened.env if split == "all" else unseen(opened.env, known), opened.settings
    if save and (save.suffix not in (".jsonl", ".csv") or not save.parent.is_dir()):
        raise InputError("--save takes a .jsonl or .csv file in a folder that exists.")
    count = count or (sys.maxsize if split == "all" else _USUAL_COUNT)
    chosen = evaluation.held_out(game, split, count, seed, difficulty)
    seen = sum(side_of(task, known) in ("train", "validation") for task in chosen)
    if seen and split == "all":
        note(f"A run trained or validated on {seen} of these {len(chosen)} tasks.")
    sides = [(policy, game, prompt)]
    if against:
        other = game
        if rivals != prompting:
            asked_as = replace(problem, **asdict(rivals))
            other = asked_as.open(lambda _: None, known, file=opened.file).fitted().env
        sides.append((against, other, against_prompt))
    as_trained = (reply_format, system_prompt, thinking) == (None, None, None)
    players = [load_policy(spec, one, seed, precision, specs, as_trained) for spec, one, _ in sides]
    played: list[list[Record]] = [[] for _ in sides]
    try:
        for player, (spec, prompted, asked), records in zip(players, sides, played, strict=True):
            asked = asked or ("task" if learned_a_file(spec) else untrained_prompt(prompted))
            for batch in evaluation.evaluate(prompted, player, chosen, settings, asked):
                records += as_records(batch)
                note(f"{player.name}: {len(records)}/{len(chosen)}")
    except (PolymathError, KeyboardInterrupt):
        _keep_finished([record for records in played for record in records], save)
        raise
    if save:
        save_records([record for records in played for record in records], save)
    summaries = [summarise(records, game.metrics) for records in played]
    for summary, records in zip(summaries, played, strict=True):
        if not summary["n"]:
            raise ScoringError(f"No episode could be scored. {records[0]['why']}")
        if failed := [r["why"] for r in records if r["outcome"] == "error"]:
            note(f"{counted(len(failed), 'episode')} could not be scored. {failed[0]}")
    result: Row = {**summaries[0], "split": split, "seed": seed, "seen_by_run": seen}
    result |= {"precision": precision, "thinking": game.thinking}
    names = dict(zip(("policy", "against"), played, strict=False))
    result["by_class"] = classes = by_class(game, names) if tasks else []
    if against:
        paired = compare(played[0], played[1])
        paired["caveats"] += [OWN_PROMPTS] if rivals != prompting else []
        result |= {"against": summaries[1], "paired": paired, "verdict": paired["verdict"]}
    if as_json:
        print_json(result)
        return
    labels = [f"{place}. {summary['policy']}" for place, summary in enumerate(summaries, start=1)]
    table = summary_table(dict(zip(labels, summaries, strict=True)), game.metrics)
    if split == "all":
        table = replace(table, title="Results on every row, with 95% intervals")
    blocks: list[Block] = [table, *field_tables(dict(zip(labels, summaries, strict=True)))]
    if classes:
        blocks.append(class_table(classes, dict(zip(names, labels, strict=True))))
    if against:
        changed = tuple(
            (one_line(t["question"], 60), t["change"], *(_last(t[s]) for s in ("first", "second")))
            for t in paired["changed"][:_CHANGES_SHOWN]
        )
        title = f"{len(changed)} of the {counted(len(paired['changed']), 'task')} that changed"
        blocks += [
            difference_table("Paired by task", {"First minus second": paired}),
            *([Table(title, ("Task", "", "First", "Second"), changed)] if changed else []),
            Text("Verdict", "\n".join([paired["verdict"], *paired["caveats"]])),
        ]
    draw(blocks)


def _keep_finished(records: Sequence[Record], save: Path | None) -> None:
    from polymath.runs.home import home

    if records:
        save = save or home() / "unfinished" / f"eval-{time.strftime('%Y%m%d-%H%M%S')}.jsonl"
        save_records(records, save)
        note(
            f"The evaluation failed part way. Its {counted(len(records), 'episode')} so far: {save}"
        )


def _columns_of(runs: Sequence[Run], file: Path) -> Columns | None:
    """The columns that a run was told to read, where this file has them too."""
    for columns in filter(None, (run.config().problem.columns for run in runs)):
        with contextlib.suppress(InputError):
            read_task_rows(file, lambda _: None, columns)
            return columns
    return None


def _last(side: dict[str, list[str]]) -> str:
    return one_line(side["replies"][-1], 120)
