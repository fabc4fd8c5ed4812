"""Write a merged model as one GGUF file, for llama.cpp and Ollama."""

import json
import re
from pathlib import Path
from typing import Any

import gguf
import torch
from gguf import GGMLQuantizationType, LlamaFileType, TokenType
from torch import Tensor

from polymath.engine.chat import ChatFormat
from polymath.engine.decoder import why_unsupported
from polymath.engine.model import Model
from polymath.errors import InputError

TYPES = {
    "q8_0": (GGMLQuantizationType.Q8_0, LlamaFileType.MOSTLY_Q8_0),
    "f16": (GGMLQuantizationType.F16, LlamaFileType.MOSTLY_F16),
}
_Q8_BLOCK = 32
# llama.cpp knows each way of splitting text before BPE by a name.
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPLITTERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_WORDS % "", "ByteLevel"): "qwen2",
    (_WORDS % "{1,3}", "ByteLevel"): "llama-bpe",
}


def why_not_convertible(config: Any, tokenizer: Any) -> str | None:
    """Why a model cannot be written as GGUF, or None if it can. It needs no weights."""
    if why := why_unsupported(config, "cpu"):
        return why
    if config.rope_parameters["rope_type"] not in ("default", "llama3"):
        return f"its positions are scaled by {config.rope_parameters['rope_type']}"
    if not _splitter(_tokenizer(tokenizer)):
        return "its tokenizer is of an unknown kind"
    return None


def export_limits(model: Model) -> list[str]:
    """To be said before training, while another model can still be chosen."""
    try:
        check_convertible(model.base.network.config, model.base.chat.tokenizer)
    except InputError as error:
        return [str(error)]
    return []


def check_convertible(config: Any, tokenizer: Any) -> None:
    if why := why_not_convertible(config, tokenizer):
        raise InputError(
            f"This model cannot be written as GGUF here: {why}. Export it with --merge, and "
            "convert that with llama.cpp's convert_hf_to_gguf.py."
        )


def write_gguf(
    network: Any, chat: ChatFormat, template: str, kind: str, path: Path, greedy: bool = True
) -> None:
    config = network.config
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_name(path.stem)
    writer.add_file_type(TYPES[kind][1])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_sizes(writer, network)
    _add_vocabulary(writer, chat, config.vocab_size)
    writer.add_chat_template(template)
    if greedy:  # llama.cpp's default, where a request has none
        writer.add_sampling_temp(0.0)
    _add_weights(writer, network, TYPES[kind][0])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_sizes(writer: gguf.GGUFWriter, network: Any) -> None:
    config, width = network.config, network.model.layers[0].self_attn.head_dim
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(width)
    writer.add_value_length(width)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_dimension_count(width)
    theta = config.rope_parameters["rope_theta"]
    writer.add_rope_freq_base(theta)
    if config.rope_parameters["rope_type"] == "llama3":
        unscaled = theta ** -(torch.arange(0, width, 2) / width)
        factors = unscaled / network.model.rotary_emb.inv_freq
        writer.add_tensor("rope_freqs.weight", factors.numpy())


def _add_weights(writer: gguf.GGUFWriter, network: Any, kind: GGMLQuantizationType) -> None:
    config = network.config
    architecture = gguf.MODEL_ARCH[config.model_type.upper()]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for name, parameter in network.named_parameters():  # a tied head is left out
        weight, layer = parameter.detach(), name.split(".")[-2]
        if config.model_type == "llama" and layer in heads:
            weight = _interleaved(weight, heads[layer])
        stored = GGMLQuantizationType.F16 if weight.shape[-1] % _Q8_BLOCK else kind
        stored = GGMLQuantizationType.F32 if weight.ndim == 1 else stored
        target = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(str(target), gguf.quantize(weight.numpy(), stored), raw_dtype=stored)


def _interleaved(weight: Tensor, heads: int) -> Tensor:
    """llama.cpp rotates a Llama head's neighbouring values together, and not its two halves."""
    return weight.reshape(heads, 2, -1, *weight.shape[1:]).transpose(1, 2).reshape(weight.shape)


def _tokenizer(tokenizer: Any) -> Any:
    return json.loads(tokenizer.backend_tokenizer.to_str())


def _splitter(tokenizer: Any) -> str | None:
    if tokenizer["model"]["type"] != "BPE":
        return None
    if tokenizer["model"]["byte_fallback"]:
        return "default"  # SentencePiece's kind, which does not split
    whole = tokenizer["pre_tokenizer"] or {"pretokenizers": []}
    steps = whole.get("pretokenizers", [whole])
    return _SPLITTERS.get(tuple(s.get("pattern", {}).get("Regex", s["type"]) for s in steps))


def _add_vocabulary(writer: gguf.GGUFWriter, chat: ChatFormat, size: int) -> None:
    tokenizer = _tokenizer(chat.tokenizer)
    bpe = tokenizer["model"]
    texts, kinds = [f"[PAD{token}]" for token in range(size)], [TokenType.UNUSED] * size
    for text, token in bpe["vocab"].items():
        is_byte = bpe["byte_fallback"] and re.fullmatch("<0x[0-9A-F]{2}>", text)
        texts[token], kinds[token] = text, TokenType.BYTE if is_byte else TokenType.NORMAL
    for added in (added for added in tokenizer["added_tokens"] if added["id"] < size):
        texts[added["id"]] = added["content"]
        kinds[added["id"]] = TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED
    writer.add_tokenizer_model("llama" if bpe["byte_fallback"] else "gpt2")
    writer.add_tokenizer_pre(str(_splitter(tokenizer)))
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    if bpe["byte_fallback"]:  # the pair with the highest score is merged first
        ranks = {"".join(pair): rank for rank, pair in reversed([*enumerate(bpe["merges"])])}
        writer.add_token_scores([-float(ranks.get(text, 0)) for text in texts])
    else:
        writer.add_token_merges([" ".join(pair) for pair in bpe["merges"]])
    writer.add_eos_token_id(chat.end_id)
    if others := chat.stop_ids - {chat.end_id}:
        writer.add_eot_token_id(min(others))
    if chat.tokenizer.bos_token_id is not None:
        writer.add_bos_token_id(chat.tokenizer.bos_token_id)
    writer.add_add_bos_token(False)  # the template writes it, if the model has one
