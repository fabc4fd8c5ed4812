"""The process that writes a run: it claims the folder, and always leaves a true status in it."""

import contextlib
import errno
import logging
import os
import shlex
import time
from pathlib import Path

from polymath.core.display import counted
from polymath.engine import process
from polymath.errors import InputError, Message, PolymathError, SettingError, first_line
from polymath.problem import OpenProblem
from polymath.runs.control import claim
from polymath.runs.folder import Run
from polymath.runs.home import remember, rename
from polymath.runs.recipe import Grpo, Recipe
from polymath.runs.stopping import Stopped, StopSignal
from polymath.runs.storage import Row
from polymath.runs.tasks import open_saved
from polymath.training.plan import Plan, check_is_new, create, undone_on_failure
from polymath.training.progress import logging_to

_RESERVE = ".reserve"
_RESERVE_BYTES = 64 * 1024  # freed on a full disk, so that the run can still say what happened
_LOG = logging.getLogger(__name__)


def train(
    config: Recipe,
    run: Run,
    alone: bool = True,
    *,
    name: str | None = None,
    opened: OpenProblem | None = None,
    prepared: Row | None = None,
) -> None:
    """Train until the run is finished or stopped. A failure is recorded, then raised.

    A caller that has `opened` the problem gives it, and as `prepared`, for `run.json`, what it has
    found out and told, and the time that took.
    """
    stage = config.stage
    # A saved run may have both, and so may one that goes on from it.
    if (
        isinstance(stage, Grpo)
        and stage.credit_by_turn
        and stage.scale_advantages
        and not config.start
    ):
        raise SettingError("scale_advantages", "adds nothing: credit by turn is scaled already.")
    check_is_new(run)
    if config.start:
        if (status := (first := Run(Path(config.start))).status()) != "finished":
            raise InputError(f"Run {first.name} is {status}. Let it finish, or resume it, first.")
        opened = open_saved(first, config.problem)
    plan = Plan.new(config, opened)
    plan.check_gold(plan.settings)
    stop = StopSignal()
    with stop.listening(), contextlib.ExitStack() as held:
        try:
            held.enter_context(claim(run, alone))
            check_is_new(run)  # again, now that nobody else can be starting here
            with undone_on_failure(run):
                if name:
                    rename(run, name)
                create(run, plan, prepared)
                _reserve_space(run)
        except OSError as error:
            if not _is_full_disk(error):
                raise
            raise PolymathError(
                "The disk is full, so no run was made. Free some space, then start it again."
            ) from error
        _work(run, plan, stop)


def resume(run: Run, steps: int | None = None, alone: bool = True) -> None:
    """Go on from the last checkpoint, to `steps` steps in all if that is given.

    With the steps that it has done, it is tested and finished where it stands.
    """
    stop = StopSignal()
    with stop.listening(), claim(run, alone):
        config, done = run.config(), len(run.steps())
        if steps is not None and steps < done:
            raise InputError(
                f"Run {run.name} has done {counted(done, 'step')}. Give --steps {done} to finish "
                "it there, or more to go on."
            )
        finished = run.info()["status"] == "finished"
        if finished and steps in (None, config.stage.steps) and not _has_unscored_tests(run):
            return
        _check_can_go_on(run)
        if finished:
            run.update(finished_at_step=config.stage.steps)
        if steps is not None:
            config = config.changed(steps=steps, time_limit=None, minutes=None)
        if steps == 0 and (warmed := len(run.metrics())) < config.warmup.steps:
            tasks = config.warmup.demonstrated  # which its saved examples were made from
            config = config.changed(warmup_steps=warmed, warmup_epochs=None, warmup_tasks=tasks)
        plan = Plan.of(config, open_saved(run))
        run.update(
            status="running", activity="Resuming", error=None, since=None, config=config.to_json()
        )
        _work(run, plan, stop)


def _has_unscored_tests(run: Run) -> bool:
    return any(row["outcome"] == "error" for rows in run.evaluations().values() for row in rows)


def _check_can_go_on(run: Run) -> None:
    """Without a checkpoint it would start again, and overwrite what it has made."""
    finished, metrics = run.info()["status"] == "finished", run.metrics()
    run.validations(), run.replays()  # a damaged log is refused before anything changes
    if not (run.adapter.is_dir() and (finished or metrics)):
        return
    process.prepare()
    from polymath.training.checkpoints import any_sound

    if not any_sound(run.checkpoints):
        way_on = ["polymath", "train", "--model", f"run:{run.path}", "--warmup-steps", "0"]
        if tasks := run.config().problem.tasks:
            way_on += ["--tasks", str(run.tasks_file(tasks))]
        raise InputError(
            f"Run {run.name} has no undamaged checkpoint left, so it cannot resume. Nothing was "
            f"changed. To go on from its adapter in a new run: {shlex.join(way_on)}"
        )


def _work(run: Run, plan: Plan, stop: StopSignal) -> None:
    process.prepare()
    ending: dict[str, str] = {"status": "failed"}
    try:
        run.update(since=time.time())
        remember(run)
        _reserve_space(run)
        with logging_to(run):
            _LOG.info("Run folder: %s", run.path)
            # A stop waits for this: an exception inside a native library's import can abort.
            from polymath.training.stages import run_stages

            try:
                stop.release()
                run_stages(run, plan, stop)
            finally:
                stop.hold()
        ending["status"] = "finished"
    except Stopped:
        ending["status"] = "stopped"
    except Exception as error:
        failure = _explained(error, run)
        ending["error"] = failure.message.statement
        raise failure from error
    finally:
        (run.path / _RESERVE).unlink(missing_ok=True)
        run.update(**ending, activity="", seconds=round(run.seconds(), 1), since=None)


def _reserve_space(run: Run) -> None:
    (run.path / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would compress to nothing


def _is_full_disk(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _explained(error: Exception, run: Run) -> PolymathError:
    if isinstance(error, PolymathError):
        return error
    failure = (
        f"The run failed with {type(error).__name__}: {first_line(error).rstrip('.')}. "
        "Its worker.log has the details."
    )
    if _is_full_disk(error):
        failure = "The disk is full. Free some space."
    again = f"`polymath train --resume {shlex.quote(run.name)}` goes on from the last checkpoint."
    return PolymathError(Message(failure, usage=again))
