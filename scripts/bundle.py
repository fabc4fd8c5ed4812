"""Make a finished run its environment's tuned checkpoint: `python scripts/bundle.py RUN`.

The adapter is stored in half precision, so the final evaluation is played again with those weights.
"""

import argparse
import shutil
from pathlib import Path

import safetensors.torch

from polymath.analysis.evaluation import evaluate
from polymath.engine.loading import ADAPTER_CONFIG, ADAPTER_WEIGHTS, load_model
from polymath.policies.local import LocalPolicy
from polymath.runs.folder import Run
from polymath.runs.home import BUNDLED, find_run
from polymath.runs.storage import write_lines
from polymath.training.plan import Plan

EPISODES_EVERY = 10  # GRPO steps; the first and the last are kept too


def bundle(source: Run) -> Run:
    config = source.config()
    if source.status() != "finished" or config.tasks or Path(str(config.model)).is_absolute():
        raise SystemExit("Bundle a finished run of a Hub model on an environment's own tasks.")
    target = Run(BUNDLED / config.env)
    shutil.rmtree(target.path, ignore_errors=True)
    steps = {1, config.steps, *range(EPISODES_EVERY, config.steps, EPISODES_EVERY)}
    kept = [source.info_file, source.metrics_file, source.validation_file]
    kept += [source.adapter / ADAPTER_CONFIG, *source.path.glob("edits/*.jsonl")]
    kept += [path for path in map(source.episodes_file, steps) if path.exists()]
    for path in [*kept, *map(source.evaluation_file, source.evaluations())]:
        copy = target.path / path.relative_to(source.path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    weights = safetensors.torch.load_file(source.adapter / ADAPTER_WEIGHTS)
    halved = {name: weight.half() for name, weight in weights.items()}
    (target.adapter / ADAPTER_WEIGHTS).write_bytes(safetensors.torch.save(halved, {"format": "pt"}))

    plan, model = Plan.of(config), load_model(str(target.adapter))
    batches = evaluate(
        plan.env, LocalPolicy(f"{model.base.name} tuned", model), plan.test, plan.settings
    )
    write_lines(target.evaluation_file("final"), [row for batch in batches for row in batch])
    note = f"This bundled copy keeps the groups of every {EPISODES_EVERY}th step."
    if config.method != "seal":
        target.update(notes=[*source.info()["notes"], note])
    return target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    print(bundle(find_run(parser.parse_args().run)).path)
