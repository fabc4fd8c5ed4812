"""`polymath eval`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from polymath.cli import options
from polymath.cli.output import draw, note, one_line, print_json
from polymath.core.display import Block, Table, Text, counted
from polymath.core.task import Settings
from polymath.errors import InputError, ScoringError
from polymath.grading.live_judge import choose_judge

_PromptOption = Annotated[
    Literal["task", "plain", "brief"],
    typer.Option(help="task: the environment's; plain: asks for no format; brief: “Be brief.”"),
]
_CHANGES_SHOWN = 10


def evaluate(
    env: options.EnvOption,
    policy: Annotated[str, typer.Option(metavar="P", help=options.POLICY_HELP)],
    against: Annotated[
        str | None, typer.Option(metavar="Q", help="A second policy, paired on the same tasks.")
    ] = None,
    tasks: options.TasksOption = None,
    reply_format: options.ReplyFormatOption = None,
    system_prompt: options.SystemPromptOption = None,
    difficulty: options.DifficultyOption = None,
    count: Annotated[int, typer.Option("-n", min=1, help="The most tasks to play.")] = 100,
    seed: options.SeedOption = 0,
    split: Annotated[
        Literal["test", "validation"], typer.Option(help="Tune on validation.")
    ] = "test",
    rules: options.RulesOption = "strict",
    judge: options.JudgeOption = "keyword",
    weights: options.WeightsOption = None,
    token_limit: options.TokenLimitOption = None,
    turn_limit: options.TurnLimitOption = None,
    prompt: _PromptOption = "task",
    against_prompt: _PromptOption = "task",
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the episodes, as .jsonl or .csv.")
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Evaluate a policy on held-out tasks, or compare two."""
    from polymath.analysis import evaluation
    from polymath.analysis.comparison import compare
    from polymath.analysis.records import save_records
    from polymath.analysis.summary import summarise
    from polymath.analysis.tables import difference_table, summary_table
    from polymath.analysis.weights import load_weights
    from polymath.policies.resolve import load_policy, prompting_of

    prompting = prompting_of([policy, against or ""]).overridden(reply_format, system_prompt)
    game = prompting.applied_to(options.open_environment(env, tasks))
    settings = Settings(
        rules=rules,
        judge=choose_judge(judge),
        token_limit=token_limit,
        turn_limit=turn_limit,
        weights=load_weights(game, weights) if weights else None,
    )
    if save and (save.suffix not in (".jsonl", ".csv") or not save.parent.is_dir()):
        raise InputError("--save takes a .jsonl or .csv file in a folder that exists.")
    chosen = evaluation.held_out(game, split, count, seed, difficulty)
    sides = [(load_policy(policy, game, seed), prompt)]
    if against:
        sides.append((load_policy(against, game, seed), against_prompt))
    played = []
    for player, asked in sides:
        records = []
        for batch in evaluation.evaluate(game, player, chosen, settings, asked):
            records += batch
            note(f"{player.name}: {len(records)}/{len(chosen)}")
        played.append(records)
    if save:
        save_records([record for records in played for record in records], save)
    summaries = [summarise(records, game.metrics) for records in played]
    for summary, records in zip(summaries, played, strict=True):
        if not summary["n"]:
            raise ScoringError(f"No episode could be scored. {records[0]['why']}")
    result = {**summaries[0], "split": split, "seed": seed}
    if against:
        paired = compare(played[0], played[1])
        result |= {"against": summaries[1], "paired": paired, "verdict": paired["verdict"]}
    if as_json:
        print_json(result)
        return
    labels = [f"{place}. {summary['policy']}" for place, summary in enumerate(summaries, start=1)]
    blocks: list[Block] = [summary_table(dict(zip(labels, summaries, strict=True)), game.metrics)]
    if against:
        changed = tuple(
            (one_line(t["question"], 60), t["change"], *(_last(t[s]) for s in ("first", "second")))
            for t in paired["changed"][:_CHANGES_SHOWN]
        )
        title = f"{len(changed)} of the {counted(len(paired['changed']), 'task')} that changed"
        blocks += [
            difference_table("Paired by task", {"First less second": paired}),
            *[Table(title, ("Task", "", "First", "Second"), changed)] * bool(changed),
            Text("Verdict", "\n".join([paired["verdict"], *paired["caveats"]])),
        ]
    draw(blocks)


def _last(side: dict[str, list[str]]) -> str:
    return one_line(side["replies"][-1], 120)
