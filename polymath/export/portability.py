"""Write an export so that other programs, and older ones, read it as the same model."""

import json
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load, save_file

from polymath.engine.sources import ADAPTER_CONFIG, ADAPTER_WEIGHTS, check_weights, fetch
from polymath.runs.storage import write_json

_PEFT_PREFIX = "base_model.model."


def add_older_rope_keys(merged: Path, base: str) -> None:
    """transformers 4 and Ollama do not read `rope_parameters`, and silently take their defaults."""
    config = json.loads((merged / "config.json").read_bytes())
    rope = dict(config.get("rope_parameters") or {})
    older = {}
    if "rope_theta" in rope:
        older["rope_theta"] = rope.pop("rope_theta")
        older["rope_scaling"] = None if rope.get("rope_type") == "default" else rope
    # Some families have names of their own, such as Gemma's `rope_local_base_freq`.
    original = json.loads(fetch(base, "config.json").read_bytes())
    older |= {key: value for key, value in original.items() if key.startswith(("rope_", "rotary_"))}
    write_json(merged / "config.json", older | config)


def add_multimodal_names(adapter: Path, base: str) -> None:
    """Where the base also reads images, as Qwen3.5 does, save each weight under a second name.

    Such a model is trained as text alone, whose layers are `model.layers`. vLLM loads it whole,
    with `model.language_model.layers`. Each loader skips the other's names without an error.
    """
    stored = set()
    for file in check_weights(base):
        with safe_open(fetch(base, file), "pt") as held:
            stored |= set(held.keys())
    weights, modules = load((adapter / ADAPTER_WEIGHTS).read_bytes()), set()
    for key, weight in list(weights.items()):
        module = key.removeprefix(_PEFT_PREFIX).partition(".lora_")[0]
        nested = "model.language_model." + module.removeprefix("model.")
        if f"{nested}.weight" in stored:
            weights[key.replace(module, nested, 1)] = weight.clone()
            modules |= {module, nested}
    if not modules:
        return
    save_file(weights, adapter / ADAPTER_WEIGHTS, metadata={"format": "pt"})
    config = json.loads((adapter / ADAPTER_CONFIG).read_bytes())
    write_json(adapter / ADAPTER_CONFIG, config | {"target_modules": sorted(modules)})
