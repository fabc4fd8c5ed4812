"""The adapter that is being trained, with its optimiser."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from peft import get_peft_model_state_dict

from polymath.engine.chat import Transcript
from polymath.engine.loading import load_model, with_new_adapter
from polymath.engine.model import Model
from polymath.engine.process import keep_freed_memory
from polymath.engine.sources import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from polymath.errors import InputError, PolymathError
from polymath.runs.recipe import Recipe
from polymath.runs.storage import replace_file
from polymath.training import team
from polymath.training.checkpoints import Tensors

MAX_GRADIENT_NORM = 1.0
_LARGE_MODEL = 400_000_000  # parameters: between SmolLM2-360M and Qwen2.5-0.5B
_LARGE_WARMUP_RATE = 5e-4


def trainable(name: str, config: Recipe) -> Model:
    """A new adapter on a full model, or the named adapter itself, to be trained further."""
    model = load_model(name, trainable=True, precision=config.precision)
    model.base.chat.check_thinking(config.problem.thinking)
    if model.network is model.base.network:
        return with_new_adapter(model.base, config.rank, config.seed)
    if model.network.active_peft_config.peft_type != "LORA":
        raise InputError(f"{name} is not a LoRA adapter. Merge it into its model and train that.")
    return model


def warmup_rate(model: Model, rate: float) -> float:
    """For this model, a warm-up rate that was chosen for SmolLM2's small ones."""
    large = model.base.network.num_parameters() >= _LARGE_MODEL
    return min(rate, _LARGE_WARMUP_RATE) if large else rate


def imitation_gradient(
    model: Model, examples: Sequence[Transcript], token_budget: int | None, shared: bool
) -> float:
    """The examples' mean loss a token. If `shared`, every process must call it."""
    tokens = sum(sum(example.mask) for example in examples)
    own = team.my_share(examples) if shared else examples
    for weight in model.learned:
        weight.grad = None

    def backward(rows: list[int]) -> float:
        part = -model.logprobs([own[row] for row in rows], budget=token_budget).sum() / tokens
        part.backward()
        return part.item()

    loss = model.accumulate(own, token_budget, backward)
    return team.sum_gradients(model, loss) if shared else loss


class Learner:
    def __init__(self, model: Model) -> None:
        keep_freed_memory()
        self.model = model
        named = model.network.named_parameters()
        self.parameters = {name: weight for name, weight in named if weight.requires_grad}
        self.optimiser = torch.optim.AdamW(self.parameters.values(), weight_decay=0.0, fused=True)

    def set_learning_rate(self, rate: float) -> None:
        self.optimiser.param_groups[0]["lr"] = rate

    def imitate(
        self, examples: Sequence[Transcript], token_budget: int | None, shared: bool = False
    ) -> float:
        """The examples' mean loss a token. Its clipped gradient is left for `optimiser.step`.

        If `shared`, they are dealt out among the processes of a run.
        """
        if shared:
            team.send_adapter(self.model)
            rows = [(example.ids, example.mask) for example in examples]
            team.request("imitate", examples=rows, token_budget=token_budget)
        loss = imitation_gradient(self.model, examples, token_budget, shared)
        self.clip_gradient()
        return loss

    def clip_gradient(self) -> float:
        """Returns its norm from before."""
        norm = float(torch.nn.utils.clip_grad_norm_(self.parameters.values(), MAX_GRADIENT_NORM))
        if not math.isfinite(norm):
            raise PolymathError("Training diverged. Start a run with a lower learning rate.")
        return norm

    def weights(self) -> Tensors:
        return {name: weight.detach().cpu().clone() for name, weight in self.parameters.items()}

    def optimiser_state(self) -> Tensors:
        return {
            f"{key}/{name}": value
            for name, weight in self.parameters.items()
            for key, value in self.optimiser.state.get(weight, {}).items()
        }

    def restore(self, weights: Tensors, optimiser_state: Tensors) -> None:
        with torch.no_grad():
            for name, weight in self.parameters.items():
                weight.copy_(weights[name])
        places = {name: place for place, name in enumerate(self.parameters)}
        state: defaultdict[int, Tensors] = defaultdict(dict)
        for label, value in optimiser_state.items():
            key, name = label.split("/")
            state[places[name]][key] = value.clone()
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": dict(state)})

    def write_adapter(self, folder: Path, weights: Tensors) -> None:
        """In PEFT's own layout. `save_pretrained` would write in place, and ask the Hub."""
        network = self.model.network
        tensors = get_peft_model_state_dict(network, weights, save_embedding_layers=False)
        config = {**network.active_peft_config.to_dict(), "inference_mode": True}
        files = {
            ADAPTER_WEIGHTS: safetensors.torch.save(tensors, {"format": "pt"}),
            ADAPTER_CONFIG: json.dumps(config, indent=2, sort_keys=True, default=sorted).encode(),
        }
        # A new folder appears whole. In one that is there, only the weights change.
        draft = folder if folder.exists() else folder.with_name(f".{folder.name}.draft")
        for name, data in files.items():
            replace_file(draft / name, data)
        draft.rename(folder)
