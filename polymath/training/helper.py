"""A process past the first: it samples and differentiates for the leader, and writes nothing."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Sequence

from peft import set_peft_model_state_dict

from polymath.engine.chat import Transcript
from polymath.engine.model import Model
from polymath.runs.recipe import Grpo, Recipe
from polymath.runs.storage import Row
from polymath.training import team
from polymath.training.checkpoints import Tensors
from polymath.training.learner import imitation_gradient, trainable
from polymath.training.trainer import LeanGRPOTrainer


def help_the_leader() -> None:
    """Do its requests until it has gone."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(team.PeerLost):
        helper = Helper(scratch)
        tasks: dict[str, Callable[..., None]] = {
            "load": helper.load,
            "take_adapter": helper.take_adapter,
            "begin_sampling": helper.begin_sampling,
            "clear_cache": helper.clear_cache,
            "sample": helper.sample,
            "imitate": helper.imitate,
            "learn": helper.learn,
        }
        while True:
            task, arguments = team.next_request()
            tasks[task](**arguments)


class Helper:
    """Each method joins the collectives that the leader calls after its request."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch

    def load(self, source: str, saved_config: Row) -> None:
        config = Recipe.from_json(saved_config)
        self._model = self._adapted = model = trainable(source, config)
        device = model.network.device.type
        if isinstance(config.stage, Grpo):
            self._trainer = LeanGRPOTrainer.of(model, config, self._scratch, report_to=[])
        print(f"Process {team.rank()} is helping, on {device}.", file=sys.stderr)

    def take_adapter(self, tensors: Tensors | None = None) -> None:
        """Every adapter of a run has the same shape. With none, the base model plays."""
        if tensors:
            self._model = self._adapted
            set_peft_model_state_dict(self._model.network, tensors)
        else:
            self._model = Model.of(self._adapted.base)
        self._model.network.eval()
        team.check_adapters_match(self._model)

    def begin_sampling(self, temperature: float, seed: str) -> None:
        self._sampler = self._model.sampler(temperature, f"{seed}/{team.rank()}")

    def clear_cache(self) -> None:
        self._sampler.cache.clear()

    def sample(self, shares: Sequence[Row]) -> None:
        team.sample_share(self._sampler, shares)

    def imitate(self, examples: Sequence[list[list[int]]], token_budget: int | None) -> None:
        transcripts = [Transcript(ids, mask) for ids, mask in examples]
        imitation_gradient(self._model, transcripts, token_budget, shared=True)

    def learn(self, tensors: Tensors) -> None:
        self._trainer.learn(tensors)
        self._trainer.forget_metrics()
