"""`polymath pipeline`."""

from pathlib import Path
from typing import Annotated

import typer

from polymath.cli import options
from polymath.cli.output import draw, note, print_json
from polymath.runs.presets import configure, follow_up
from polymath.runs.recipe import Warmup


def pipeline(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the runs, the table and the plots.")
    ],
    env: options.EnvOption = "math",
    seeds: Annotated[
        list[int] | None, typer.Option("--seed", help="Give it once for each seed. Default: 0.")
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="Phase 1's.")] = "reasoning",
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model to train.")] = None,
    tasks: options.TasksOption = None,
    warmup_steps: Annotated[int | None, typer.Option(help="Supervised steps in phase 1.")] = None,
    steps: Annotated[int | None, typer.Option(help="GRPO steps in phase 1.")] = None,
    rounds: Annotated[int | None, typer.Option(help="Rounds of SEAL.")] = None,
    writer_steps: Annotated[int | None, typer.Option(help="The edit writer's warm-up.")] = None,
    validation_tasks: Annotated[int | None, typer.Option(help="Tasks in a validation.")] = None,
    test_tasks: Annotated[int | None, typer.Option(help="Tasks in the final table.")] = None,
    parallel: options.ParallelOption = False,
    as_json: options.JsonOption = False,
    warmup: Annotated[
        Warmup | None, typer.Option(help="What phase 1 imitates, as in `train`.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="GRPO's rate, in phase 1 and in its control.")
    ] = None,
) -> None:
    """Baseline, GRPO under classic rules, then SEAL and two controls, with a table and plots."""
    from polymath.results.study import study, study_blocks
    from polymath.runs.storage import replace_file, write_json
    from polymath.training import launch
    from polymath.training.pipeline import Unfinished, run_seed
    from polymath.training.plan import Plan
    from polymath.ui.study_page import study_page

    out, studies = out.expanduser().resolve(), []
    own = {
        "rules": "classic",
        "model": model,
        "tasks": tasks and str(tasks),
        "warmup": warmup,
        "warmup_steps": warmup_steps,
        "learning_rate": learning_rate,
        "steps": steps,
        "validation_tasks": validation_tasks,
        "test_tasks": test_tasks,
    }
    configs = [configure(env, preset, seed=seed, **own) for seed in dict.fromkeys(seeds or [0])]
    changes = {"steps": rounds, "warmup_steps": writer_steps}
    with launch.joined() as leads:
        if not leads:
            return
        # SEAL's settings are checked now, and not after phase 1 has been paid for.
        metrics = Plan.new(follow_up(configs[0], str(out), "seal", **changes)).env.metrics
        for config in configs:
            try:
                folder = out / f"seed-{config.seed}"
                runs = run_seed(config, folder, changes, not parallel, learning_rate)
            except Unfinished:
                note("Stopped and saved. The same command goes on from here.")
                return
            studies.append(study(runs, metrics))
    blocks = study_blocks(studies, metrics)
    write_json(out / "results.json", {"seeds": studies})
    replace_file(out / "results.html", study_page(studies, blocks).encode())
    if as_json:
        print_json({"seeds": studies})
    else:
        draw(blocks)
    note(f"The table and the plots are in {out / 'results.html'}.")
