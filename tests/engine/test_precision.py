"""Reduced precision against float32."""

import shutil
from pathlib import Path

import psutil
import pytest
import torch

from polymath.core.episode import Message
from polymath.engine import hardware, loading
from polymath.engine.calibration import divergence, next_tokens
from polymath.engine.chat import Transcript
from polymath.engine.loading import load_model, with_new_adapter
from polymath.errors import InputError
from polymath.runs.presets import CPU_MODEL
from tests.engine.test_loading import TRANSCRIPT, save_adapter
from tests.engine.test_sampler import ragged_prompts
from tests.support.tiny_models import WIDE, randomise_adapter

needs_int8 = pytest.mark.skipif(
    hardware.best_kernel("cpu") != "int8", reason="this processor has no int8 kernel"
)


def adapted_in(folder, precision):
    model = with_new_adapter(load_model(folder, precision=precision).base, rank=4, seed=0)
    randomise_adapter(model.network)
    with torch.no_grad():  # a new adapter is rounded to its base's type
        for weight in filter(lambda weight: weight.requires_grad, model.network.parameters()):
            weight.copy_(0.3 * weight.bfloat16().float())
    return model


def compared(exact, reduced, transcripts):
    """The sampler's mean divergence, and the cosine between the learners' gradients."""
    gradients, sampled = [], []
    for model in (exact, reduced):
        model.logprobs(transcripts).sum().backward()
        learned = [w.grad.flatten() for w in model.network.parameters() if w.requires_grad]
        gradients.append(torch.cat(learned))
        with torch.no_grad():
            rows = next_tokens(model.base.decoder, model.network, transcripts[0].ids)
        sampled.append(rows[transcripts[0].prompt_length :])
    return divergence(*sampled).mean(), torch.cosine_similarity(*gradients, dim=0)


@pytest.fixture
def forced(monkeypatch, tiny, tmp_path):
    """A wide model's folder, on a processor that is given this kernel."""

    def folder(kernel, architecture="llama"):
        monkeypatch.setattr(loading, "best_kernel", lambda device: kernel)
        return str(shutil.copytree(tiny(architecture, **WIDE), tmp_path / "model"))

    return folder


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
@pytest.mark.parametrize("kernel", [pytest.param("int8", marks=needs_int8), "bfloat16", "float32"])
def test_each_kernel_samples_and_learns_nearly_as_float32_does(forced, kernel, architecture):
    folder, ids = forced(kernel, architecture), ragged_prompts()[2]
    exact, reduced = adapted_in(folder, "exact"), adapted_in(folder, "auto")
    gap, cosine = compared(exact, reduced, [Transcript(ids, [0] * 30 + [1] * (len(ids) - 30))])
    assert (reduced.kernel, reduced.network.dtype) == (kernel, torch.bfloat16)
    assert (gap > 1e-7) == (kernel != "float32")
    assert gap < 0.002
    assert cosine > 0.995


@needs_int8
@pytest.mark.slow
def test_the_real_model_in_int8_stays_close():
    reduced = with_new_adapter(load_model(CPU_MODEL, precision="auto").base, rank=2, seed=0)
    exact = with_new_adapter(load_model(CPU_MODEL).base, rank=2, seed=0)
    said = "The Nile flows north through eleven countries, and ends in a wide delta near Cairo."
    talk = [
        Message("system", "Be clear."),
        Message("user", "Describe a river."),
        Message("assistant", said),
    ]
    gap, cosine = compared(exact, reduced, [exact.base.chat.encode(talk)])
    assert reduced.kernel == "int8"
    assert gap < 0.02
    assert cosine > 0.95


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="needs Linux's memory maps")
def test_packing_leaves_the_weights_in_their_file(tiny):
    folder = tiny(**{**WIDE, "intermediate_size": 4096, "num_hidden_layers": 6})
    model = adapted_in(folder, "auto")
    model.logprobs([TRANSCRIPT]).sum().backward()
    (held,) = [m for m in psutil.Process().memory_maps() if m.path.startswith(folder)]
    assert held.rss < 0.5 * held.size


@pytest.mark.parametrize("dora", [False, True])
def test_an_adapter_loads_unrounded_and_an_unusual_one_gets_float32(tiny, tmp_path, dora):
    base = load_model(tiny(**WIDE)).base
    folder = save_adapter(base, tmp_path, target_modules=["q_proj"], use_dora=dora)
    exact, auto = load_model(folder), load_model(folder, precision="auto")
    assert (auto.base is base) == dora
    pairs = zip(exact.network.named_parameters(), auto.network.parameters(), strict=True)
    assert all(torch.equal(a, b) for (name, a), b in pairs if "lora" in name)


@pytest.mark.parametrize(
    ("has", "expected"),
    [
        (["avx2"], "int8"),
        (["avx2", "avx512_vnni", "amx_bf16"], "int8"),
        (["neon", "bf16"], "bfloat16"),
        (["neon"], "float32"),
        (["sse4_2"], "float32"),
    ],
)
@needs_int8
def test_the_kernels_follow_the_processor(monkeypatch, has, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(has, True))
    assert hardware.best_kernel("cpu") == expected


def test_an_unknown_precision_is_refused(tiny):
    with pytest.raises(InputError, match="auto or exact"):
        load_model(tiny(), precision="int4")
