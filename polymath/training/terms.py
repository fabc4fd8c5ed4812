"""Resume under other rules, tasks or a new prompt: what was scored before is played again."""

import shutil
from dataclasses import replace
from pathlib import Path

from polymath.runs.folder import Run
from polymath.runs.storage import Row, write_lines
from polymath.training.job import Job
from polymath.training.learner import Learner, trainable
from polymath.training.validation import is_best, validate

_NAMES = {
    "rules_version": "rules",
    "prompt_hash": "prompt",
    "tasks_hash": "task set",
    "length_weight": "length term",
    "skipped": "tasks that fit the model",
}


def set_old_results_aside(job: Job, before: Row, now: Row) -> None:
    """If the terms have changed. `run.json` is written last, so a kill only repeats this."""
    run = job.run
    changed = [_NAMES[key] for key in now if before.get(key) != now[key]]
    if not changed:
        return
    count = _changes(run) + 1

    def earlier(path: Path) -> Path:
        return run.path / f"earlier-{count}-{path.name}"

    if run.adapter.is_dir():
        shutil.copytree(run.adapter, earlier(run.adapter), dirs_exist_ok=True)
    for path in filter(Path.exists, (run.info_file, run.validation_file)):
        shutil.copyfile(path, earlier(path))
    stale = [run.evaluation_file("final").parent, run.prompt_file("task").parent]
    stale += [run.classifier_file, *run.checkpoints.glob("validation-*"), run.checkpoints / "seal"]
    if job.state.warmup < job.config.warmup.steps:  # its rows are matched to tasks by their order
        stale += [*run.path.glob(f"{run.demonstrations_file.stem}.*"), run.race_folder]
    for path in filter(Path.exists, stale):
        path.rename(earlier(path))
    job.note(
        f"The {' and the '.join(changed)} changed after step {job.state.steps}, so validations and "
        f"tests are played again. The old ones and the old adapter are in earlier-{count}-*."
    )
    run.update(**now, term_changes=count)


def choose_best_again(job: Job) -> None:
    """Validate the weights that the run still has, if its best was chosen on other terms."""
    run, state, count = job.run, job.state, _changes(job.run)
    if state.term_changes == count:
        return
    if state.best is None:
        job.state = replace(state, term_changes=count)
        return
    first = run.start_adapter if job.config.start else run.warmup_adapter
    folders = {0: first, state.best["step"]: run.adapter}
    learners = {
        step: Learner(trainable(str(folder), job.config))
        for step, folder in folders.items()
        if folder.is_dir()
    }
    if job.config.stage.kind != "seal":  # whose learner writes the edits
        learners.setdefault(state.steps, job.learner)
    job.announce("Validating again, on today's terms")
    lines = {step: validate(job, learners[step].model, step) for step in sorted(learners)}
    best = lines[state.best["step"]]
    for line in lines.values():
        tie = all(line[key] == best[key] for key in ("reward", "accuracy"))
        if not tie and is_best(line, best, [*lines.values()], job.config.evaluation.tolerance):
            best = line
    with job.stop.held():
        job.best_weights = learners[best["step"]].weights()
        job.learner.write_adapter(run.adapter, job.best_weights)
        write_lines(run.validation_file, lines.values())
        run.update(best=best)
        job.state = replace(
            state, validations=len(lines), validated=max(lines), best=best, term_changes=count
        )
        job.save()


def _changes(run: Run) -> int:
    return int(run.info().get("term_changes", 0))
