"""What can be checked of the GPU path without a GPU. benchmarks/device.py checks a real one."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from polymath.engine import decoder, hardware, window
from polymath.engine import model as models
from polymath.engine.loading import load_model, with_new_adapter
from polymath.engine.model import Base
from tests.engine.test_loading import TRANSCRIPT
from tests.engine.test_sampler import ragged_prompts

_TAKE_ANY_DEVICE = (torch.ops.aten.index.Tensor, torch.ops.aten.copy_.default)


class OneDevice(TorchDispatchMode):
    """Refuses tensors from two devices, as CUDA does."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        tensors = [t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.dim()]
        assert operator in _TAKE_ANY_DEVICE or len({t.device for t in tensors}) < 2, operator
        return operator(*args, **(kwargs or {}))


@pytest.mark.parametrize("architecture", ["qwen2", "qwen3"])
@pytest.mark.parametrize("kernel", ["float32", "bfloat16"])
def test_the_fast_path_keeps_to_the_models_device_and_holds_its_weights_once(
    tiny, monkeypatch, architecture, kernel
):
    monkeypatch.setattr(decoder, "DEVICES", ("meta",))
    real = load_model(tiny(architecture)).base
    network = type(real.network)(real.network.config).requires_grad_(False)
    network.to("meta", getattr(torch, kernel))
    base = Base("meta", network, real.chat, real.counter, "auto", kernel)
    model, prompts = with_new_adapter(base, rank=2, seed=0), ragged_prompts()
    with OneDevice():
        cache = model.sampler().cache
        cache.begin(prompts, room=20)
        cache.advance([0, 2], [5, 6])
        logits, _ = cache.begin(prompts[:2], room=20)
        model.logprobs([TRANSCRIPT]).sum().backward()
    assert (model.path, logits.device.type, logits.dtype) == ("fast", "meta", torch.float32)
    mlp = network.model.layers[0].mlp
    assert mlp.up_proj.weight.storage_offset() == mlp.gate_proj.weight.numel()


def test_a_gpu_attends_in_its_masks_type(tiny, monkeypatch):
    monkeypatch.setattr(decoder, "DEVICES", ("meta",))
    seen, attend = set(), window.functional.scaled_dot_product_attention

    def watched(*tensors):
        seen.update(tensor.dtype for tensor in tensors)
        return attend(*tensors)

    monkeypatch.setattr(window.functional, "scaled_dot_product_attention", watched)
    real = load_model(tiny("qwen3")).base
    # Qwen3-0.6B's attention, whose cache is large enough to be kept in float16.
    shapes = {"num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 8}
    config = type(real.network.config)(hidden_size=1024, head_dim=128, **shapes)
    with torch.device("meta"):
        network = type(real.network)(config).requires_grad_(False).bfloat16()
    base = Base("meta", network, real.chat, real.counter, "auto", "bfloat16")
    model = models.Model.of(base)
    model.sampler().cache.begin(ragged_prompts(), room=20)
    assert (model._cache_dtype(), seen) == (torch.float16, {torch.float32})


def test_a_card_that_pytorch_cannot_run_is_passed_over(monkeypatch, caplog):
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        pytest.skip("needs a machine with no GPU")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert hardware.best_device() == "cpu"
    assert "cannot use cuda" in caplog.text


def test_a_gpus_batches_are_sized_from_its_free_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (18e9, 24e9))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 5e9)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 3e9)
    assert hardware.spendable_bytes(torch.device("cuda"), on_cpu=1) == 8e9
