"""`polymath audit`: attack a reward before paying for training."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.audit import driver
from polymath.cli import options
from polymath.cli.output import draw, note, plain, print_json
from polymath.errors import InputError
from polymath.grading.tokens import BUNDLED_TOKENIZER, load_counter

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
    sample: _SampleOption = driver.FULL_SAMPLE,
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
    opened = problem.open()
    environment, settings = opened.env, replace(opened.settings, counter=load_counter(tokenizer))
    report = driver.audit(environment, settings, sample=sample or None, seed=seed, example=example)
    result = report.to_json()
    if not as_json:
        draw(report.blocks)
        print(plain(report.verdict))
    elif train is not None:  # the JSON is minutes away
        note(report.verdict)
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
