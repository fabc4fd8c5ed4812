"""A run in progress: what every stage shares, and the rule that keeps logs and weights in step."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import psutil

from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.core.task import Settings, Task
from polymath.engine.process import release_memory
from polymath.policies.local import LocalPolicy
from polymath.runs.folder import Run
from polymath.runs.recipe import MOST_STEPS
from polymath.runs.stopping import StopSignal
from polymath.runs.storage import Row, append_line, read_lines, write_lines
from polymath.training import checkpoints, schedule, team
from polymath.training.checkpoints import Checkpoint, RunState, Tensors
from polymath.training.learner import Learner
from polymath.training.plan import Plan

CHECKPOINT_SECONDS = 10.0
_STEPS_A_CHECKPOINT = 100  # in seconds: training gets this many times what saving takes
_LONGEST_REST = 60.0
_LOG = logging.getLogger(__name__)
Item = TypeVar("Item")


class Job:
    def __init__(self, run: Run, plan: Plan, learner: Learner, stop: StopSignal) -> None:
        self.run, self.plan, self.learner, self.stop = run, plan, learner, stop
        self.config, self.env, self.model = plan.config, plan.env, learner.model
        self.offline = plan.opened.offline
        self.settings: Settings = replace(plan.settings, counter=self.model.base.counter)
        limit = self.config.training_token_limit or self.settings.token_limit
        self.training_settings = replace(self.settings, token_limit=limit)
        self.state = RunState()
        self.best_weights: Tensors = {}
        self.replayed: int | None = None  # the last step that has a replay
        self.warned: set[str] = set()  # the kinds of warning that the log has had
        self._saved = self.state
        self._saved_at = time.monotonic()
        self._rest = 0.0  # seconds until the next checkpoint, where writing one is slow
        self._weights_ahead = False
        self._activity = ""

    @property
    def way_on(self) -> str:
        """After scoring has failed."""
        if self.config.problem.reward:
            return (
                "Resume the run if the cause has passed. A run keeps its reward as it was, so if "
                "the reward needs fixing, start a new run."
            )
        return "Fix this, then resume the run."

    @property
    def steps_left(self) -> bool:
        return self.state.steps < self.config.stage.steps

    def gold_play(self, tasks: Sequence[Task]) -> list[Episode[Task]]:
        episodes = [Episode(self.env, task, self.offline(self.settings)) for task in tasks]
        play(episodes, scripted(self.env))
        return episodes

    def policy(self) -> LocalPolicy:
        """Greedy, on this process alone."""
        return LocalPolicy(f"{self.model.base.name} in training", self.model)

    def team_policy(self, temperature: float = 0.0, seed: str = "") -> LocalPolicy:
        name = f"{self.model.base.name} in training"
        return team.policy(name, self.model, temperature, f"{self.config.seed}/{seed}")

    def announce(self, activity: str) -> None:
        if activity == self._activity:
            return
        _LOG.info("%s", activity, extra={"stage": activity})
        self._activity = activity
        self.run.update(activity=activity, **self.run.clock())

    def note(self, message: str) -> None:
        """Keep something that a reader of the results should know."""
        _LOG.warning("%s", message)
        self.run.update(notes=list(dict.fromkeys([*self.run.info()["notes"], message])))

    def replan(self, **changes: Any) -> None:
        """Settle a part of the config that could not be known at the start."""
        self.config = self.config.changed(**changes)
        self.run.update(config=self.config.to_json(), **self.run.clock())

    def fit_steps(self) -> None:
        more = schedule.steps_left(self.run)
        if self.config.adaptive and (
            why := schedule.why_grpo_ends(self.run) or (not more and "time")
        ):
            more = 0
            self.run.end("grpo", why)
        self.replan(steps=min(MOST_STEPS, self.state.steps + more))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Count this time as that stage's, in a run that says where its minutes went."""
        began = time.monotonic()
        try:
            yield
        finally:
            if self.config.adaptive:
                with suppress(OSError):  # a failure inside is the one to report
                    spent = self.run.info().get("spent", {})
                    seconds = round(spent.get(stage, 0) + time.monotonic() - began, 1)
                    self.run.update(spent={**spent, stage: seconds})

    def begin_update(self) -> None:
        """From here to `finish_update` the weights are ahead of the logs, so a stop must wait."""
        self.stop.hold()
        self._weights_ahead = True

    def finish_update(self, stage: str, step: int, state: RunState, metrics: Row) -> None:
        memory = round(psutil.Process().memory_info().rss / 1e6)
        line = {"stage": stage, "step": step, **metrics, "memory_mb": memory}
        append_line(self.run.metrics_file, line)
        self.state, self._weights_ahead = state, False
        limit = self.config.stage.time_limit
        if limit and state.steps and self.run.training_seconds() >= limit:
            self.replan(steps=state.steps)
        elif self.config.minutes and state.steps:
            self.fit_steps()
        self.stop.release()
        if time.monotonic() - self._saved_at >= max(CHECKPOINT_SECONDS, self._rest):
            self.save()

    def save(self) -> None:
        """Checkpoint the last whole step, unless that is done or a failure cut an update short."""
        if self.state == self._saved or self._weights_ahead:
            return
        with self.stop.held():
            began = time.monotonic()
            tensors = (self.learner.weights(), self.learner.optimiser_state(), self.best_weights)
            checkpoints.save(self.run.checkpoints, Checkpoint(self.state, *tensors))
            self._saved, self._saved_at = self.state, time.monotonic()
            self._rest = min(_LONGEST_REST, _STEPS_A_CHECKPOINT * (self._saved_at - began))

    def resume(self) -> None:
        """Go back to the newest sound checkpoint, and trim the folder so each step stands once."""
        run = self.run
        checkpoint, damage = checkpoints.load_latest(run.checkpoints)
        if checkpoint:
            self.learner.restore(checkpoint.weights, checkpoint.optimiser)
            self.state = self._saved = checkpoint.state
            self.best_weights = checkpoint.best_weights
        state, done = (
            self.state,
            {"warmup": self.state.warmup, self.config.stage.kind: self.state.steps},
        )
        for sentence in damage:
            self.note(f"{sentence} The run went on from step {state.warmup + state.steps}.")
        write_lines(run.metrics_file, [m for m in run.metrics() if m["step"] <= done[m["stage"]]])
        write_lines(run.validation_file, run.validations()[: state.validations])
        if checks := run.warmup_validations():
            write_lines(
                run.warmup_validation_file, [c for c in checks if c["step"] <= state.warmup]
            )
        if replays := run.replays():
            kept = [row for row in replays if row["step"] <= state.steps and state.validations]
            write_lines(run.replay_file, kept)
            self.replayed = kept[-1]["step"] if kept else None
        for last in (run.episodes_file(state.steps), run.edits_file(state.steps)):
            for later in last.parent.glob("*.jsonl"):
                if later.name > last.name:
                    later.unlink()
        if self.best_weights:
            self.learner.write_adapter(run.adapter, self.best_weights)
        run.update(best=state.best)

    def collect(
        self,
        path: Path,
        items: Sequence[Item],
        batches: Callable[[Sequence[Item]], Iterable[list[Row]]],
    ) -> list[Row]:
        """One row an item, in the file `path`. Each batch is kept, so a kill loses only one."""
        draft = path.with_suffix(".partial")
        if not path.exists():
            release_memory()
            rows = read_lines(draft)
            write_lines(draft, rows)
            for batch in batches(items[len(rows) :]):
                rows += batch
                write_lines(draft, rows)
                done = f"{self._activity} ({len(rows)} of {len(items)} done)"
                self.run.update(activity=done, **self.run.clock())
            self.run.update(activity=self._activity)
            draft.replace(path)
        return read_lines(path)
