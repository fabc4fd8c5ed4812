"""The GRPO stage: TRL trains, and the episode loop supplies its groups and their rewards."""

from typing import Any

from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback

from polymath.core.curriculum import TaskPool
from polymath.engine.hardware import FLOAT32
from polymath.errors import ScoringError
from polymath.training.job import Job
from polymath.training.learner import check_gradient
from polymath.training.rewards import turn_advantages
from polymath.training.rollouts import Rollout, finish_step, sample_groups
from polymath.training.trainer import LeanGRPOTrainer, as_rollout, grpo_arguments
from polymath.training.validation import validate_if_due

# A run ends once this many steps in a row have lost half their episodes to a judge or tool.
FAILING_STEPS = 3
_TRACKED = ("accuracy", "tokens", "truncated", "format_errors", "entropy", "groups_mixed")


def train_grpo(job: Job) -> None:
    validate_if_due(job)
    if job.place.steps < job.config.steps:
        job.announce("Training with GRPO")
        _Stage(job).trainer.train()


def episode_reward(reward: list[float | None], **_: Any) -> list[float | None]:
    """The episodes were scored as they were played. None leaves a row out of its group."""
    return reward


class _Stage(TrainerCallback):
    def __init__(self, job: Job) -> None:
        self._job, self._pool = job, TaskPool(job.plan.train)
        self._rollout: Rollout
        self._failing_steps = 0
        config = job.config
        job.learner.set_learning_rate(config.learning_rate)
        self.trainer = LeanGRPOTrainer(
            job.model,
            config.token_budget,
            args=grpo_arguments(
                config, str(job.run.path), job.model.network.device.type, run_name=job.run.name
            ),
            processing_class=job.model.base.chat.tokenizer,
            # The curriculum picks the tasks, so TRL's rows only keep count.
            train_dataset=Dataset.from_dict({"prompt": [""] * config.groups}),
            rollout_func=self._roll_out,
            reward_funcs=episode_reward,
            optimizers=(job.learner.optimiser, None),
            callbacks=[self],
        )
        self.trainer.remove_callback(PrinterCallback)

    def _roll_out(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        self._rollout = rollout = sample_groups(self._job, self._pool)
        self._check_scoring(rollout)
        model = self._job.model
        transcripts = [model.base.chat.transcript(rollout.episodes[row]) for row in rollout.batch]
        if self._job.config.credit_by_turn:
            scores, size = [rollout.scores[row] for row in rollout.batch], trainer.num_generations
            groups = (scores[at : at + size] for at in range(0, len(scores), size))
            trainer.by_turn = [row for group in groups for row in turn_advantages(group)]
        corrected = self._job.config.precision != "exact" and model.kernels != FLOAT32
        return {**as_rollout(transcripts, corrected), "reward": list(rollout.batch.values())}

    def _check_scoring(self, rollout: Rollout) -> None:
        failed = [score for score in rollout.scores if score.reward is None]
        errors = [score.why for score in failed if score.outcome == "error"]
        if errors and self._job.config.own_reward and "reward_failed" not in self._job.warned:
            self._job.warned.add("reward_failed")
            self._job.note(f"{errors[0]} Such replies are left out of their groups.")
        if 2 * len(failed) >= len(rollout.scores):
            self._failing_steps += 1
        elif (
            self._job.config.own_reward
            or not self._job.settings.judge.remote
            or any(turn.result.judge for score in rollout.scores for turn in score.turns)
        ):  # only a step that got a verdict shows that a remote judge is back
            self._failing_steps = 0
        if self._failing_steps >= FAILING_STEPS:
            raise ScoringError(
                f"Scoring kept failing for {FAILING_STEPS} steps, so the run stopped. "
                f"{failed[0].why} {self._job.way_on}"
            )

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        state.global_step = self._job.place.steps

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        weights = self._job.learner.parameters.values()
        check_gradient(float(sum(weight.grad.sum() for weight in weights)))
        self._job.begin_update()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        job, trainer = self._job, self.trainer
        learned = dict(zip(self._rollout.batch, trainer.advantages, strict=True))
        advantages = [learned.get(row, 0.0) for row in range(len(self._rollout.scores))]
        metrics = finish_step(job, self._rollout, advantages, trainer.loss, trainer.sampler_gap)
        tracked = {name: metrics[name] for name in _TRACKED}
        if validation := validate_if_due(job):
            tracked |= {f"validation/{n}": validation[n] for n in ("reward", "strict_accuracy")}
            if job.place.steps < job.config.steps:
                job.announce("Training with GRPO")
        trainer.track(tracked)
        state.log_history.clear()  # metrics.jsonl has it, and it would grow with every step
        control.should_training_stop |= job.place.steps >= job.config.steps  # at a time limit
