"""Reduced precision against float32."""

import shutil
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch

from polymath.core.episode import Message
from polymath.engine import calibration, hardware, loading
from polymath.engine import model as models
from polymath.engine.calibration import divergence, next_tokens
from polymath.engine.chat import Transcript
from polymath.engine.hardware import FLOAT32, Kernels
from polymath.engine.int8 import Int8Product
from polymath.engine.loading import load_model, with_new_adapter
from polymath.engine.one_row import OneRow
from polymath.errors import InputError
from polymath.runs.presets import CPU_MODEL
from tests.engine.test_loading import TRANSCRIPT, save_adapter
from tests.engine.test_sampler import ragged_prompts
from tests.support.tiny_models import WIDE, randomise_adapter

INT8, BFLOAT16 = Kernels("int8", "int8"), Kernels("bfloat16", "bfloat16")
needs_int8 = pytest.mark.skipif(
    hardware.best_kernels("cpu").sampling != "int8", reason="this processor has no int8 kernel"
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
    """A wide model's folder, on a processor that is given these kernels."""

    def folder(kernels, architecture="llama"):
        monkeypatch.setattr(loading, "best_kernels", lambda device: kernels)
        return str(shutil.copytree(tiny(architecture, **WIDE), tmp_path / "model"))

    return folder


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
@pytest.mark.parametrize(
    "kernels",
    [
        pytest.param(INT8, marks=needs_int8),
        pytest.param(Kernels("int8", "bfloat16"), marks=needs_int8),
        BFLOAT16,
        FLOAT32,
    ],
    ids=lambda kernels: f"{kernels.sampling}-{kernels.learning}",
)
def test_each_kernel_samples_and_learns_nearly_as_float32_does(forced, kernels, architecture):
    folder, ids = forced(kernels, architecture), ragged_prompts()[2]
    exact, reduced = adapted_in(folder, "exact"), adapted_in(folder, "auto")
    gap, cosine = compared(exact, reduced, [Transcript(ids, [0] * 30 + [1] * (len(ids) - 30))])
    assert (reduced.kernels, reduced.network.dtype) == (kernels, torch.bfloat16)
    assert (gap > 1e-7) == (kernels != FLOAT32)
    assert gap < 0.002
    assert cosine > 0.995


@needs_int8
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
    assert reduced.kernels.sampling == "int8"
    assert gap < 0.02
    assert cosine > 0.95


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="needs Linux's memory maps")
def test_packing_leaves_the_weights_in_their_file(tiny):
    folder = tiny(**{**WIDE, "intermediate_size": 4096, "num_hidden_layers": 6})
    model = adapted_in(folder, "auto")
    model.logprobs([TRANSCRIPT]).sum().backward()
    (held,) = [m for m in psutil.Process().memory_maps() if m.path.startswith(folder)]
    assert held.rss < 0.5 * held.size


@needs_int8
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
@pytest.mark.parametrize("cache", ["float32", "float16, widened", "float16"])
def test_one_row_alone_gets_the_logits_that_it_gets_in_a_batch(
    forced, monkeypatch, architecture, cache
):
    monkeypatch.setattr(models, "_LARGE_CACHE", 10**9 if cache == "float32" else 0)
    monkeypatch.setattr(hardware, "has_float16", lambda: cache == "float16")
    model, prompts = adapted_in(forced(INT8, architecture), "auto"), ragged_prompts()[1:3]
    calls, call = [], OneRow.__call__
    monkeypatch.setattr(OneRow, "__call__", lambda *given: calls.append(1) or call(*given))

    @torch.inference_mode()
    def logits(begun, going):
        cache = model.sampler().cache
        cache.begin(prompts[:begun], room=20)
        return torch.stack([cache.advance(range(going), [t] * going)[0][0] for t in (7, 8, 9, 10)])

    together = logits(2, 2)
    assert not calls
    for alone in (logits(1, 1), logits(2, 1)):
        # Summing in another order can tip a rounding, and most tokens have none tipped.
        errors = (alone - together).norm(dim=1) / together.norm(dim=1)
        assert errors.max() < 0.03
    assert len(calls) == 8


@needs_int8
def test_a_huge_activation_neither_overflows_nor_blurs_the_other_rows():
    generator = torch.Generator().manual_seed(0)
    weight, x = (torch.randn(rows, 512, generator=generator) for rows in (96, 5))
    weight[:, 7] *= 30
    x[0, 7], x[1] = 2000.0, 0.0
    product, exact = Int8Product(weight, x), x @ weight.T
    errors = (product(x) - exact).norm(dim=1)
    assert (errors <= 0.04 * exact.norm(dim=1)).all()
    assert torch.allclose(product(x[2:]), product(x)[2:], atol=1e-4)
    assert torch.allclose(torch.from_numpy(product.row(x[0].numpy())), product(x)[0], rtol=1e-3)


@needs_int8
def test_a_model_that_int8_would_change_runs_in_float32_and_says_so(forced, monkeypatch, caplog):
    monkeypatch.setattr(calibration, "MOST_DIVERGENCE", 1e-7)
    folder = forced(INT8)
    model = load_model(folder, precision="auto")
    assert model.kernels == FLOAT32
    assert "so it runs in float32" in caplog.text
    assert torch.equal(model.logprobs([TRANSCRIPT]), load_model(folder).logprobs([TRANSCRIPT]))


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
        (["avx2"], INT8),
        (["avx2", "avx512_vnni", "avx512_bf16"], INT8),
        (["avx2", "avx512_vnni", "amx_bf16"], replace(INT8, learning="bfloat16")),
        (["neon", "bf16"], BFLOAT16),
        (["neon"], FLOAT32),
        (["sse4_2"], FLOAT32),
    ],
)
@needs_int8
def test_the_kernels_follow_the_processor(monkeypatch, has, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(has, True))
    monkeypatch.setattr(torch.cpu, "_init_amx", lambda: True)
    assert hardware.best_kernels("cpu") == expected


def test_an_unknown_precision_is_refused(tiny):
    with pytest.raises(InputError, match="auto or exact"):
        load_model(tiny(), precision="int4")
