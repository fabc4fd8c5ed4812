"""Put a finished run among the bundled ones: `python scripts/bundle.py RUN`.

Under its environment's name, it becomes the tuned checkpoint. That adapter is stored in half
precision, so its evaluation is played again with those weights. Of a run on a task file, only the
environment's own tasks are kept, and its comparison is played on the environment's test split.
A run of `shorten` becomes the page's example, whole, so its file must be the project's own.
"""

import argparse
import shlex
import shutil
import tempfile
from dataclasses import replace
from itertools import chain
from pathlib import Path

import safetensors.torch

from polymath.engine.loading import load_model
from polymath.engine.sources import ADAPTER_CONFIG, ADAPTER_WEIGHTS, base_model_of
from polymath.results.decision import weigh
from polymath.results.evaluation import evaluate
from polymath.results.rescoring import rescore
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.home import BUNDLED, EXAMPLE_RUN, MADE_BY, find_run
from polymath.runs.storage import Row, read_lines, write_lines
from polymath.runs.tasks import open_saved
from polymath.serving.examples import sample_file
from polymath.training.closing import Contestant, contestants
from polymath.training.plan import Plan

EPISODES_EVERY = 10  # GRPO steps; the first and the last are kept too
BATCH = 48
ON_OWN_TASKS = (
    "Its curves cover that file's tasks. Its saved episodes and its comparison are on "
    "Polymath's own tasks alone."
)


def bundle(
    source: Run,
    name: str | None,
    test_tasks: int | None,
    base_tasks: int | None,
    credit: str | None,
) -> Path:
    config = source.config()
    if borrowed := source.start_adapter.is_dir() and not config.start:
        config = config.changed(model=base_model_of(str(source.start_adapter)))
    if source.status() != "finished" or Path(str(config.model)).is_absolute():
        raise SystemExit("Bundle a finished run of a Hub model.")
    if source.split_file.exists() and (config.start or not credit):
        raise SystemExit("A run that learned a task file needs --credit, and cannot follow up.")
    if config.start and test_tasks:
        raise SystemExit("A follow-up's rows come from the run before it. Leave --test-tasks out.")
    destination = BUNDLED / (name or config.env)
    plan = Plan.new(
        config.changed(tasks=None, test_tasks=test_tasks or config.evaluation.test_tasks)
    )
    played = {
        row: [] if config.problem.tasks else saved for row, saved in source.evaluations().items()
    }
    for row, records in base_rows(Run(BUNDLED / config.env), source, str(config.model)).items():
        played[row] = max(played[row], records, key=len)
    with tempfile.TemporaryDirectory() as scratch:
        target = Run(Path(scratch))
        copy_history(source, target)
        notes = [*target.info()["notes"], *filter(None, [credit])]
        if config.problem.tasks:
            keep_own_tasks(target, plan)
            notes.append(ON_OWN_TASKS)
        if borrowed or config.problem.tasks:  # the config that is kept does not repeat the run
            notes.append(f"{MADE_BY} {commands(source)}")
            target.update(config=plan.config.to_json(), **plan.identity())
        target.update(notes=notes)
        players = contestants(source, plan.env)
        if destination.name == config.env:
            halve_adapter(source, target)
            players["final"], played["final"] = (
                replace(players["final"], adapter=target.adapter),
                [],
            )
        base = load_model(str(config.model), precision=config.precision).base
        for row, records in played.items():
            tasks = plan.test[:base_tasks] if row.startswith("base") else plan.test
            if rest := tasks[len(records) :]:
                policy, prompt = players[row].policy(base), players[row].prompt
                for batch in evaluate(plan.env, policy, rest, plan.settings, prompt, batch=BATCH):
                    records += batch
            write_lines(target.evaluation_file(row), records[: len(tasks)])
        shutil.rmtree(destination, ignore_errors=True)
        shutil.copytree(target.path, destination)
    destination.chmod(0o755)
    return destination


def bundle_example(source: Run) -> Path:
    if source.tasks_file(sample_file().name).read_bytes() != sample_file().read_bytes():
        raise SystemExit(f"The example is a run on examples/{sample_file().name}.")
    shutil.rmtree(EXAMPLE_RUN, ignore_errors=True)
    unused = ("*adapter", "checkpoints", "race", "demonstrations.jsonl", "worker.log", ".lock")
    target = Run(shutil.copytree(source.path, EXAMPLE_RUN, ignore=shutil.ignore_patterns(*unused)))
    halve_adapter(source, target)
    plan, player = Plan.of(target.config(), open_saved(target)), Contestant("tuned", target.adapter)
    policy = player.policy(load_model(str(plan.config.model), precision=plan.config.precision).base)
    files = {target.evaluation_file("final"): plan.test}
    files[target.calibration_file("final")] = plan.calibration
    if not target.info()["best"]["step"]:
        files[target.evaluation_file("warmup")] = plan.test
    for path, tasks in files.items():
        write_lines(path, chain.from_iterable(evaluate(plan.env, policy, tasks, plan.settings)))
    command = shlex.join(arguments(plan.config.changed(tasks=f"examples/{sample_file().name}")))
    notes = [*target.info()["notes"], f"Its rows are model-written. {MADE_BY} polymath {command}"]
    target.update(decision=weigh(target, plan.env), notes=notes)
    target.public_file.touch()
    return target.path


def base_rows(old: Run, source: Run, model: str) -> dict[str, list[Row]]:
    """The base model is greedy and slow, so its replies carry over from the bundle before."""

    def terms(run: Run) -> list[object]:
        info, config = run.info(), run.config()
        hashes = [info["prompt_hash"], info["tasks_hash"]]
        return [
            *hashes,
            config.problem.difficulty,
            config.problem.token_limit,
            config.problem.turn_limit,
        ]

    if not old.info_file.exists() or terms(old) != terms(source) or old.config().model != model:
        return {}
    rows = {row: records for row, records in old.evaluations().items() if row.startswith("base")}
    for records in rows.values():
        for record in records:
            record.pop("seconds", None)  # it may be another machine's
    return {row: rescore(records, source.config().problem.rules) for row, records in rows.items()}


def copy_history(source: Run, target: Run) -> None:
    config = source.config()
    steps = {1, config.stage.steps, *range(EPISODES_EVERY, config.stage.steps, EPISODES_EVERY)}
    kept = [source.info_file, source.metrics_file, source.validation_file, source.replay_file]
    kept.append(source.split_file)  # no text; it keeps `eval` off the tasks that were trained on
    kept += source.path.glob("edits/*.jsonl")
    kept += map(source.episodes_file, steps)
    for path in filter(Path.exists, kept):
        copy = target.path / path.relative_to(source.path)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)
    if config.stage.kind != "seal":
        note = f"This bundled copy keeps the training episodes of every {EPISODES_EVERY}th step."
        target.update(notes=[*source.info()["notes"], note])


def keep_own_tasks(target: Run, plan: Plan) -> None:
    own = {task.question for task in plan.env.all_tasks()}
    for path in (target.replay_file, *target.path.glob("episodes/*")):
        if rows := [row for row in read_lines(path) if row["question"] in own]:
            write_lines(path, rows)
        else:
            path.unlink(missing_ok=True)


def commands(run: Run) -> str:
    """Its own, after that of the run whose adapter it started from."""
    config = run.config()
    if config.start or not run.start_adapter.is_dir():
        return f"polymath {shlex.join(arguments(config))}"
    adapter = Path(str(config.model))
    own = shlex.join(arguments(config.changed(model=f"first/{adapter.name}")))
    return f"{commands(Run(adapter.parent))} --out first && polymath {own}"


def halve_adapter(source: Run, target: Run) -> None:
    target.adapter.mkdir()
    shutil.copyfile(source.adapter / ADAPTER_CONFIG, target.adapter / ADAPTER_CONFIG)
    weights = safetensors.torch.load_file(source.adapter / ADAPTER_WEIGHTS)
    halved = {name: weight.half() for name, weight in weights.items()}
    (target.adapter / ADAPTER_WEIGHTS).write_bytes(safetensors.torch.save(halved, {"format": "pt"}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--name", help="Bundle it under another name, without its adapter.")
    parser.add_argument("--test-tasks", type=int, help="Extend its comparison to this many tasks.")
    parser.add_argument("--base-tasks", type=int, help="Fewer for the base model, which is slow.")
    parser.add_argument("--credit", help="A sentence that names the public data that it learned.")
    given = parser.parse_args()
    run = find_run(given.run)
    if run.config().planned:
        print(bundle_example(run))
    else:
        print(bundle(run, given.name, given.test_tasks, given.base_tasks, given.credit))
