"""`polymath audit`: attack a reward before paying for training."""

from typing import Annotated

import typer

from polymath.analysis import audit as auditing
from polymath.analysis.audit_report import Audit, Trial
from polymath.analysis.weights import load_weights
from polymath.cli import options
from polymath.cli.output import one_line, print_json, print_table, reward_text
from polymath.core.task import Settings
from polymath.grading.live_judge import choose_judge
from polymath.grading.tokens import BUNDLED_TOKENIZER, load_counter

_DEFAULT_SAMPLE = 120
_SHOWN = 3

_SampleOption = Annotated[
    int, typer.Option("--sample", min=0, help="How many tasks to attack; 0 attacks them all.")
]


def audit(
    env: options.EnvOption,
    rules: options.RulesOption = "strict",
    tasks: options.TasksOption = None,
    column: options.ColumnOption = None,
    weights: options.WeightsOption = None,
    judge: options.JudgeOption = "keyword",
    tokenizer: options.TokenizerOption = BUNDLED_TOKENIZER,
    sample: _SampleOption = _DEFAULT_SAMPLE,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Attack the reward with families of exploits. Exits 1 unless it holds."""
    environment = options.open_environment(env, tasks, column)
    settings = Settings(
        rules=rules,
        counter=load_counter(tokenizer),
        judge=choose_judge(judge),
        weights=load_weights(environment, weights) if weights else None,
    )
    report = auditing.audit(environment, settings, sample=sample or None, seed=seed)
    if as_json:
        print_json(report.to_json())
    else:
        _print_report(report)
    raise typer.Exit(0 if report.passed else 1)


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
