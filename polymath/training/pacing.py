"""Keep the supervised stage going while validation improves and the minutes allow."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence

from polymath.engine.chat import Transcript
from polymath.runs.recipe import MOST_STEPS
from polymath.runs.storage import append_line
from polymath.training import schedule
from polymath.training.job import Job
from polymath.training.validation import log_validation, validate

MOST_PASSES = 6
_PASSES_OVER_SAMPLES = 2  # they are the model's own, and GRPO does more with the time
_FEWEST_LESSONS = 4800  # so a small file gets more passes
_FIRST_CHECK = 20  # steps
_CHECK_GROWTH = 1.25  # of the steps, from one check to the next
_STEPS_A_CHECK = 10  # in seconds: learning gets at least this many times what checking takes
_EARLIEST_STALL = 150  # steps; some tasks show nothing at first
_COOL_DOWN = 0.3  # of the steps so far, for the rate to fall to zero in
_STEPS_BETWEEN_FORECASTS = 8
_TIMED_STEPS = 64


class Pacer:
    """Moves the stage's last step. `run.json` says why it ends there."""

    def __init__(
        self, job: Job, examples: Sequence[Transcript], batch: Callable[[int], list[Transcript]]
    ) -> None:
        self._job, self._examples, self._batch = job, len(examples), batch
        self._checks = job.run.warmup_validations()
        self._times: deque[float] = deque(maxlen=_TIMED_STEPS)
        self._last = time.perf_counter()
        self._cooling = job.run.ended("supervised") in ("solved", "stalled")
        self._learned = {id(one) for step in range(job.state.warmup) for one in batch(step + 1)}
        stage = job.config.warmup
        lessons = max(MOST_PASSES * len(examples), _FEWEST_LESSONS)
        if stage.source == "sampled":
            lessons = _PASSES_OVER_SAMPLES * len(examples)
        self._most = min(MOST_STEPS, math.ceil(lessons / stage.batch))
        if not job.state.warmup:
            self._end_at(min(self._most, stage.steps))

    def after_step(self) -> None:
        job, step = self._job, self._job.state.warmup
        self._times.append(time.perf_counter() - self._last)
        self._learned.update(map(id, self._batch(step)))
        if not self._cooling and self._is_check_due(step):
            self._check(step)
        if not self._cooling and step % _STEPS_BETWEEN_FORECASTS == 0 and self._checks:
            left = schedule.seconds_left(job.run, self._checks[-1]) - schedule.kept_for_rivals(
                job.run
            )
            if job.state.decay > 2 * _STEPS_BETWEEN_FORECASTS / self._most or left <= 0:
                self._end_at(min(self._most, step + max(0, round(0.95 * left / self._pace))))
        if step >= job.config.warmup.steps:
            job.run.update(rows_learned=len(self._learned), examples=self._examples)
        self._last = time.perf_counter()

    @property
    def _pace(self) -> float:
        return sum(self._times) / len(self._times)

    def _is_check_due(self, step: int) -> bool:
        if step * _CHECK_GROWTH > self._job.config.warmup.steps + _FIRST_CHECK // 4:
            return False  # the stage's result is validated anyway
        if not self._checks:
            return step >= _FIRST_CHECK
        last = self._checks[-1]
        rested = (step - last["step"]) * self._pace >= _STEPS_A_CHECK * last["seconds"]
        return bool(rested) and step >= max(
            last["step"] + _FIRST_CHECK, last["step"] * _CHECK_GROWTH
        )

    def _check(self, step: int) -> None:
        job = self._job
        line = validate(job, job.model, 0) | {"step": step}
        append_line(job.run.warmup_validation_file, line)
        self._checks.append(line)
        log_validation(line)
        passes = step * job.config.warmup.batch / self._examples
        # A lucky check is hard to beat while the rate is high, so rows still unseen get longer.
        stalled = schedule.stalled(self._checks, 2 if passes >= MOST_PASSES / 2 else 4)
        solved = len(self._checks) > 1 and all(map(schedule.solved, self._checks[-2:]))
        if solved or (stalled and step >= _EARLIEST_STALL):
            self._cooling = True
            job.replan(warmup_steps=min(job.config.warmup.steps, round(step * (1 + _COOL_DOWN))))
            job.run.end("supervised", "solved" if solved else "stalled")

    def _end_at(self, step: int) -> None:
        self._job.replan(warmup_steps=step)
        self._job.run.end("supervised", "passes" if step == self._most else "time")
