"""Load a chat model or a PEFT adapter by Hub id or folder. Remote code and pickles never run."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import tokenizers
import torch
import transformers
from peft import LoraConfig, PeftModel, get_peft_model

from polymath.core.task import PRECISIONS, Precision
from polymath.engine.chat import ChatFormat
from polymath.engine.decoder import why_unsupported
from polymath.engine.hardware import alone_on, best_kernel, stock_dtype
from polymath.engine.hardware import best_device as best_device
from polymath.engine.model import Base, Model
from polymath.engine.sources import (
    adapted_model,
    adapter_folder,
    check_weights,
    explaining,
    fetch,
    local_folder,
)
from polymath.engine.weights import WeightFiles
from polymath.errors import InputError
from polymath.grading.tokens import TokenCounter

_NARROWEST = 256  # hidden size; below it, rounding costs more time than it saves
_bases: WeakValueDictionary[tuple[str, Precision], Base] = WeakValueDictionary()
_loading = threading.RLock()

# MKL sets up its vector maths on first use. If two threads get there together, one may compute
# cosines that are off by 1e-4, and a seeded run would not repeat. One element takes one thread.
torch.ones(1).cos()


def load_model(source: str, trainable: bool = False, precision: Precision = "exact") -> Model:
    """Models with one base and precision share its weights, for as long as any is in use."""
    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r:.40}. Use auto or exact.")
    transformers.utils.logging.disable_progress_bar()
    with explaining(source), _loading, alone_on(best_device()):
        if not (folder := adapter_folder(source)):
            return Model.of(_load_base(source, precision))
        with explaining(adapted := adapted_model(folder)):
            base = _load_base(adapted, precision)
        network = PeftModel.from_pretrained(base.twin(), str(folder), is_trainable=trainable)
        model = Model.of(base, network.eval())
        stock = precision == "exact" or network.dtype == stock_dtype(best_device())
        if model.plain_reason and not stock:
            return load_model(source, trainable)  # its own forward pass needs float32 weights
        return model


def with_new_adapter(base: Base, rank: int, seed: int) -> Model:
    torch.manual_seed(seed)
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    network = get_peft_model(base.twin(), config)
    network.active_peft_config.base_model_name_or_path = base.name
    return Model.of(base, network.eval())


def _load_base(source: str, precision: Precision) -> Base:
    folder = local_folder(source)
    name = str(folder.resolve()) if folder else source
    if (base := _bases.get((name, precision))) is not None:
        return base
    files = check_weights(name)
    device = best_device()
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    fast = precision == "auto" and not why_unsupported(config, torch.device(device).type)
    fast = fast and (device != "cpu" or config.hidden_size >= _NARROWEST)
    mapped = fast and device == "cpu"  # in their own type, the weights stay in their files
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    network = transformers.AutoModelForCausalLM.from_pretrained(
        name,
        dtype="auto" if mapped else stock_dtype(device),
        trust_remote_code=False,
        use_safetensors=True,
    )
    network.to(device).eval().requires_grad_(False)
    network.name_or_path = network.config.name_or_path = name
    ends = network.generation_config.eos_token_id
    stop_ids = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
    backend = tokenizers.Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    stop_ids = [token for token in stop_ids if token is not None]
    chat = ChatFormat(tokenizer, stop_ids, partial(_continues, network))
    weights = WeightFiles(network, [fetch(name, file) for file in files if mapped])
    kernel = best_kernel(device) if fast else "float32"
    base = Base(name, network, chat, TokenCounter(name, backend), precision, kernel, weights.read)
    _bases[name, precision] = base
    return base


@torch.no_grad()
def _continues(network: Any, prompt: Sequence[int], start: Sequence[int]) -> bool:
    """Whether its greedy reply to the prompt begins with these tokens."""
    ids = torch.tensor([[*prompt, *start[:-1]]], device=network.device)
    likeliest: list[int] = network(ids).logits[0, -len(start) :].argmax(dim=-1).tolist()
    return likeliest == list(start)
