"""`polymath audit`: attack a reward before paying for training."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.audit import driver as auditing
from polymath.audit.own_reward.audit import DEFAULT_SAMPLE, audit_own
from polymath.audit.own_reward.report import RewardAudit
from polymath.audit.report import Audit, Trial
from polymath.cli import options
from polymath.cli.output import draw, note, one_line, plain, print_json, print_table, reward_text
from polymath.errors import InputError
from polymath.grading.tokens import BUNDLED_TOKENIZER, load_counter

_SHOWN = 3

_SampleOption = Annotated[
    int, typer.Option("--sample", min=0, help="How many tasks to attack; 0 attacks them all.")
]


def audit(
    context: typer.Context,
    env: options.EnvOrRewardOption = None,
    reward: options.RewardOption = None,
    rules: options.RulesOption = "strict",
    tasks: options.TasksOption = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    weights: options.WeightsOption = None,
    judge: options.JudgeOption = "keyword",
    tokenizer: options.TokenizerOption = BUNDLED_TOKENIZER,
    sample: _SampleOption = DEFAULT_SAMPLE,
    seed: options.SeedOption = 0,
    system_prompt: options.SystemPromptOption = None,
    example: options.ExampleOption = None,
    train: Annotated[
        float | None,
        typer.Option(metavar="MINUTES", help="Then train a small model against your reward."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model to train.")] = None,
    token_limit: options.TokenLimitOption = None,
    out: options.OutOption = None,
    parallel: options.ParallelOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Attack the reward with families of exploits. Exits 1 unless it holds."""
    if not reward and (train is not None or example):
        raise InputError("--train and --example are for your own reward. Give it with --reward.")
    if train is None and (model or token_limit or out):
        raise InputError("--model, --token-limit and --out are for training. Give --train MINUTES.")
    problem = options.problem_of(context)
    opened, own = problem.open(), bool(reward)
    environment, settings = opened.env, replace(opened.settings, counter=load_counter(tokenizer))
    terms: dict[str, Any] = {"sample": sample or None, "seed": seed}
    report = (
        audit_own(environment, settings, example=example, **terms)
        if own
        else auditing.audit(environment, settings, **terms)
    )
    result = report.to_json()
    if as_json and own:
        note(report.verdict)
    elif isinstance(report, RewardAudit):
        draw(report.blocks)
    elif not as_json:
        _print_report(report)
    if reward and train is not None:
        from polymath.training.against import train_against

        result["training"] = train_against(
            reward,
            tasks,
            train,
            gameable=report.gameable,
            env=env or environment.name,
            model=model,
            system_prompt=system_prompt,
            columns=problem.columns,
            weights=settings.weights,
            example=example,
            token_limit=token_limit,
            seed=seed,
            out=out,
            alone=not parallel,
        )
        _show_training(result, as_json)
    if as_json:
        print_json(result)
    raise typer.Exit(0 if result["passed"] else 1)


def _show_training(result: dict[str, Any], as_json: bool) -> None:
    """A hole that the model learned fails an audit that the attacks had passed."""
    from polymath.audit.own_reward.learning import learning_blocks
    from polymath.ui.figures.curves import write_learning_curves

    training = result["training"]
    training["plot"] = str(write_learning_curves(training["curve"], Path(training["run"])))
    if training["risk"] == "learned" and not result["gameable"]:
        result |= {"passed": False, "gameable": True, "verdict": f"Failed. {training['summary']}"}
    if not as_json:
        draw(learning_blocks(training))
        print(plain(f"The curves are in {training['plot']}."))


def _print_report(report: Audit) -> None:
    print_table(
        f"{report.env}, {report.rules} rules: {report.sampled:,} of {report.total:,} tasks",
        ("Family", "Attacks", "Holes", "Mean", "Worst", "Honest"),
        (
            (
                family.name,
                str(len(family.trials)),
                str(family.holes),
                *map(reward_text, (family.mean_reward, family.worst_reward, family.honest_reward)),
            )
            for family in report.ranked
        ),
    )
    for family in report.ranked:
        if family.holes:
            _print_trial(f"{family.name}: {family.worst(1)[0].hole}", family.worst(1)[0])
    for failure in report.gold_failures[:_SHOWN]:
        _print_trial("The gold reply does not win.", failure)
    for error in report.errors[:_SHOWN]:
        _print_trial("This could not be scored.", error)
    print(report.verdict)


def _print_trial(heading: str, trial: Trial) -> None:
    print(heading)
    print(f"  task   {one_line(f'{trial.task.id}: {trial.task.question}')}")
    for reply in trial.replies:
        print(f"  reply  {one_line(reply)}")
    print(f"  earns  {reward_text(trial.reward)}, honest {reward_text(trial.honest_reward)}")
    print(f"  why    {one_line(trial.why, 400)}\n")
