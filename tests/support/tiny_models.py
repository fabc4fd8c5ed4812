"""Tiny random chat models on SmolLM2's vocabulary, made without a download."""

import json
from importlib import resources

import tokenizers
import torch
import transformers

WHOLE_VOCABULARY = 49152
# A tiny model spends nearly all its time on its vocabulary. With a part of it, text takes more
# tokens, so a test with tight limits raises them or asks for the whole.
SMALL_VOCABULARY = 4096
_CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,  # large enough for the context to change what comes next
}


# The narrowest that is given reduced precision.
WIDE = {"hidden_size": 256, "intermediate_size": 288, "initializer_range": 0.05}


def tiny_model(
    folder,
    architecture="llama",
    dtype=torch.bfloat16,
    words=SMALL_VOCABULARY,
    template=None,
    ending=1,
    **sizes,
):
    """`template` names a real chat template that TRL ships. Qwen2 gets Qwen2.5's by default.

    With `ending` at 8, about one token in six is the end token.
    """
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        architecture,
        **{"vocab_size": words, "tie_word_embeddings": True, **_SIZES, **sizes},
        bos_token_id=1,
        eos_token_id=2,
        pad_token_id=2,
    )
    network = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if name.endswith("bias") or "norm" in name:
                weight += 0.2 * torch.randn_like(weight)
        # As the padding token it starts at zero, and a model with tied weights could never say it.
        end = network.get_input_embeddings().weight[config.eos_token_id]
        end.normal_(std=ending * config.initializer_range)
    network.to(dtype).save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=_commonest(words),
        eos_token="<|im_end|>",
        pad_token="<|im_end|>",
        bos_token="<|im_start|>",
    )
    template = template or {"qwen2": "qwen2_5"}.get(architecture)
    real = resources.files("trl") / "chat_templates" / f"{template}.jinja"
    tokenizer.chat_template = real.read_text() if template else _CHATML
    tokenizer.save_pretrained(folder)
    return folder


def _commonest(words):
    """SmolLM2's tokenizer, cut down to its first `words` tokens."""
    file = resources.files("polymath.grading") / "smollm2" / "tokenizer.json"
    whole = json.loads(file.read_bytes())
    bpe = whole["model"]
    kept = bpe["vocab"] = {text: token for text, token in bpe["vocab"].items() if token < words}
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in bpe["merges"])
    bpe["merges"] = [pair for pair in pairs if all(text in kept for text in (*pair, "".join(pair)))]
    return tokenizers.Tokenizer.from_str(json.dumps(whole))


def randomise_adapter(network, seed=0):
    """A new adapter changes nothing, so a test on one would pass without it."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if "lora_B" in name:
                weight.copy_(0.05 * torch.randn(weight.shape, generator=generator))
