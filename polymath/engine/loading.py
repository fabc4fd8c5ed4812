"""Load a chat model or a PEFT adapter by Hub id or folder. Remote code and pickles never run."""

import os
import threading
from weakref import WeakValueDictionary

import tokenizers
import torch
import transformers
from peft import LoraConfig, PeftModel, get_peft_model

from polymath.engine.chat import ChatFormat
from polymath.engine.model import Base, Model
from polymath.engine.sources import (
    adapted_model,
    adapter_folder,
    check_weights,
    explaining,
    local_folder,
)
from polymath.grading.tokens import TokenCounter

_bases: WeakValueDictionary[str, Base] = WeakValueDictionary()
_loading = threading.RLock()

# MKL sets up its vector maths on first use. If two threads get there together, one may compute
# cosines that are off by 1e-4, and a seeded run would not repeat. One element takes one thread.
torch.ones(1).cos()


def best_device() -> str:
    """CUDA, then MPS, then the CPU, unless `POLYMATH_DEVICE` says which."""
    if chosen := os.environ.get("POLYMATH_DEVICE"):
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def load_model(source: str, trainable: bool = False) -> Model:
    """Models with one base share its weights, for as long as any of them is in use."""
    transformers.utils.logging.disable_progress_bar()
    with explaining(source), _loading:
        if not (folder := adapter_folder(source)):
            return Model.of(_load_base(source))
        base = _load_base(adapted_model(folder))
        network = PeftModel.from_pretrained(base.twin(), str(folder), is_trainable=trainable)
        return Model.of(base, network.eval())


def with_new_adapter(base: Base, rank: int, seed: int) -> Model:
    torch.manual_seed(seed)
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    network = get_peft_model(base.twin(), config)
    network.active_peft_config.base_model_name_or_path = base.name
    return Model.of(base, network.eval())


def _load_base(source: str) -> Base:
    folder = local_folder(source)
    name = str(folder.resolve()) if folder else source
    if (base := _bases.get(name)) is not None:
        return base
    check_weights(name)
    device = best_device()
    half = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    network = transformers.AutoModelForCausalLM.from_pretrained(
        name,
        dtype=torch.bfloat16 if half else torch.float32,
        trust_remote_code=False,
        use_safetensors=True,
    )
    network.to(device).eval().requires_grad_(False)
    network.name_or_path = network.config.name_or_path = name
    ends = network.generation_config.eos_token_id
    stop_ids = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
    backend = tokenizers.Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    chat = ChatFormat(tokenizer, (token for token in stop_ids if token is not None))
    base = _bases[name] = Base(name, network, chat, TokenCounter(name, backend))
    return base
