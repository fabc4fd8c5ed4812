"""A process past the first: it samples and differentiates for the leader, and writes nothing."""

import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from torch import distributed

from polymath.engine.sampler import Sample
from polymath.runs.config import RunConfig
from polymath.training import team
from polymath.training.checkpoints import Tensors
from polymath.training.grpo import episode_reward
from polymath.training.learner import Learner, trainable
from polymath.training.trainer import LeanGRPOTrainer, grpo_arguments


def help_the_leader() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        team.serve(Helper(scratch))


class Helper:
    """Each public method is a task that `team.share` may name."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch

    def load(self, source: str, config: RunConfig) -> None:
        self._learner = Learner(trainable(source, config))
        model = self._learner.model
        device = model.network.device.type
        self._trainer = LeanGRPOTrainer(
            model,
            config.token_budget,
            args=grpo_arguments(config, self._scratch, device, report_to=[]),
            processing_class=model.base.chat.tokenizer,
            train_dataset=Dataset.from_dict({"prompt": [""]}),
            reward_funcs=episode_reward,
        )
        print(f"Process {distributed.get_rank()} is helping, on {device}.", file=sys.stderr)

    def take_weights(self, weights: Tensors) -> str:
        self._learner.restore(weights, {})
        return self._learner.digest()

    def begin_sampling(self, temperature: float, seed: str) -> None:
        self._sampler = self._learner.model.sampler(temperature, seed)

    def sample(self, prompts: Sequence[Sequence[int]], limits: Sequence[int]) -> list[Sample]:
        return self._sampler.sample(prompts, limits)

    def learn(self, batch: dict[str, Any], rows: Sequence[int]) -> tuple[float, Tensors]:
        self._learner.optimiser.zero_grad()
        loss = self._trainer.learn(batch, rows)
        self._trainer.forget_metrics()
        weights = self._learner.parameters.items()
        return loss, {name: w.grad.cpu() for name, w in weights if w.grad is not None}
