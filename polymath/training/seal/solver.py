"""The adapter that answers, and the trial of an edit on it."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from polymath.core.episode import Episode, Message
from polymath.core.task import Task
from polymath.errors import ScoringError
from polymath.results.evaluation import evaluate
from polymath.runs.recipe import Seal
from polymath.runs.storage import Row
from polymath.training import team
from polymath.training.checkpoints import Tensors
from polymath.training.job import Job
from polymath.training.learner import Learner, trainable
from polymath.training.seal.edits import RULE_INSTRUCTIONS, Edit


class Solver:
    """Its weights are the job's best ones, except inside `trying` and `as_it_started`."""

    def __init__(self, job: Job, stage: Seal) -> None:
        self._job, self._stage = job, stage
        self._learner = Learner(trainable(str(job.run.start_adapter), job.config))
        self.start = self._learner.weights()
        self.reset()

    def weights(self) -> Tensors:
        return self._learner.weights()

    def reset(self) -> None:
        self._learner.restore(self._job.best_weights or self.start, {})

    def play(self, tasks: Sequence[Task], kept_in: Path) -> list[Row]:
        """Greedy episodes, which are read back if `kept_in` already has them."""
        job = self._job
        policy = team.policy(f"{job.model.base.name} in training", self._learner.model)
        records = job.collect(
            kept_in, tasks, partial(evaluate, job.env, policy, settings=job.settings)
        )
        if failed := [record for record in records if record["reward"] is None]:
            kept_in.unlink()
            raise ScoringError(f"{failed[0]['why']} Fix this, then resume the run.")
        return records

    @contextlib.contextmanager
    def as_it_started(self) -> Iterator[None]:
        self._learner.restore(self.start, {})
        try:
            yield
        finally:
            self.reset()

    @contextlib.contextmanager
    def trying(self, edit: Edit, tasks: Sequence[Task]) -> Iterator[None]:
        """A few LoRA steps on the edit's rule and examples, rolled back on the way out."""
        job, learner = self._job, self._learner
        asked = [Message("system", RULE_INSTRUCTIONS), Message("user", tasks[0].question)]
        lessons = [[*asked, Message("assistant", edit.rule)]]
        for place, example in edit.examples.items():
            with Episode(job.env, tasks[place], job.settings) as episode:
                lessons.append([*episode.messages, Message("assistant", example)])
        examples = [job.model.base.chat.encode(lesson, job.env.thinking) for lesson in lessons]
        learner.set_learning_rate(self._stage.inner_learning_rate)
        try:
            for _ in range(self._stage.inner_steps):
                learner.imitate(examples, job.config.token_budget, shared=True)
                learner.optimiser.step()
            yield
        finally:
            self.reset()
