"""The compiled kernels against float32, for each kind of processor that this one can stand for."""

import math
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model

from polymath.engine import calibration, hardware
from polymath.engine.calibration import divergence, next_tokens
from polymath.engine.chat import Transcript
from polymath.engine.int8 import library
from polymath.engine.int8.product import Int8Product
from polymath.engine.loading import load_model
from polymath.engine.model import Model
from polymath.errors import PolymathError
from polymath.runs.presets import LARGER_CPU_MODEL
from polymath.training.learner import Learner
from tests.engine.test_loading import TRANSCRIPT
from tests.engine.test_sampler import ragged_prompts
from tests.support.tiny_models import SMALL_VOCABULARY, WIDE

pytestmark = pytest.mark.skipif(
    hardware.best_kernel("cpu") != "int8", reason="this processor has no int8 kernel"
)

SHAPES = {
    "llama": {},
    "qwen2": {"num_key_value_heads": 4, "vocab_size": SMALL_VOCABULARY + 7},
    "qwen3": {"num_attention_heads": 3, "num_key_value_heads": 1},
}
ADAPTERS = {
    "llama": {"r": 16, "target_modules": "all-linear"},
    "qwen2": {"r": 1, "target_modules": ["k_proj", "up_proj"], "layers_to_transform": [1]},
    "qwen3": {"r": 5, "target_modules": "all-linear", "rank_pattern": {"v_proj": 37}},
}


def tokens(count, seed):
    return torch.randint(3, 4000, (count,), generator=torch.Generator().manual_seed(seed)).tolist()


# They branch at different depths, and their paths are several blocks of keys long.
TREE = [
    Transcript([*tokens(150, 0)[:shared], *tokens(own, own)], [0] * shared + [1] * own)
    for shared, own in ((150, 30), (150, 1), (64, 70), (1, 9))
]


@pytest.fixture(params=library.targets())
def target(request, monkeypatch):
    monkeypatch.setattr(library, "targets", lambda: [request.param])


@pytest.fixture
def adapted_in(tiny, tmp_path):
    """Each test has its own copy, since a loaded model is packed for one kind of processor."""

    def load(precision, architecture="llama"):
        made = tiny(architecture, **WIDE, **SHAPES[architecture])
        folder = shutil.copytree(made, tmp_path / precision)
        base = load_model(str(folder), precision=precision).base
        network = get_peft_model(base.twin(), LoraConfig(lora_alpha=8, **ADAPTERS[architecture]))
        generator = torch.Generator().manual_seed(0)
        for weight in learned(network):
            weight.data = 0.03 * torch.randn(weight.shape, generator=generator)
        return Model.of(base, network.eval())

    return load


def learned(network):
    return [weight for weight in network.parameters() if weight.requires_grad]


def gradients(model, budget=None):
    model.network.zero_grad()
    logprobs = model.logprobs(TREE, 0.8, budget)
    (logprobs * torch.linspace(-1, 2, len(logprobs))).sum().backward()
    return logprobs.detach(), [weight.grad for weight in learned(model.network)]


@pytest.mark.parametrize("architecture", SHAPES)
def test_each_matrix_gets_nearly_the_stock_gradient(target, adapted_in, architecture):
    model, exact = adapted_in("auto", architecture), adapted_in("exact", architecture)
    stock = Model(exact.base, exact.network, "its own forward pass")
    (ours, got), (theirs, expected) = gradients(model), gradients(stock)
    assert model.kernel == "int8"
    assert 1e-4 < (ours - theirs).abs().mean() < 0.05
    assert max((a - b).norm() / b.norm() for a, b in zip(got, expected, strict=True)) < 0.12
    with torch.no_grad():
        sampled = [next_tokens(m.base.decoder, m.network, TREE[0].ids) for m in (exact, model)]
    assert divergence(*sampled).max() < 0.002


@pytest.mark.parametrize("architecture", SHAPES)
def test_a_row_gets_the_same_bits_alone_in_a_batch_and_read_at_once(adapted_in, architecture):
    model, prompts = adapted_in("auto", architecture), ragged_prompts()
    reply = tokens(70, 1)

    @torch.inference_mode()
    def logits(rows, given):
        cache = model.sampler().cache
        cache.begin([[*prompt, *reply[:given]] for prompt in prompts[:rows]], room=70 * rows)
        return [cache.advance(range(rows), [token] * rows)[0][0] for token in reply[given:]][-1]

    together = logits(len(prompts), 0)
    assert torch.equal(logits(1, 0), together)
    assert torch.equal(logits(2, 69), together)


def test_the_gradient_has_the_same_bits_on_any_threads_and_when_recomputed(adapted_in):
    model, before = adapted_in("auto"), torch.get_num_threads()
    try:
        results = []
        for threads, budget in ((1, None), (3, None), (2, 16)):
            torch.set_num_threads(threads)
            results.append(torch.cat([part.flatten() for part in gradients(model, budget)[1]]))
    finally:
        torch.set_num_threads(before)
    assert all(torch.equal(results[0], other) for other in results[1:])


def test_a_token_that_is_nearly_certain_keeps_its_small_gradient(adapted_in):
    model, exact = adapted_in("auto"), adapted_in("exact")
    words = exact.base.decoder.head_weight[5:25]
    results = [one.base.decoder.softmax(20 * words, mean=True) for one in (model, exact)]
    (total, mean), (exact_total, exact_mean) = results
    doubt = exact_total - 20 * words.square().sum(dim=1)
    assert doubt.max() < 0.5
    assert ((total - exact_total).abs() < 0.02 * doubt + 1e-5).all()
    assert ((mean - exact_mean).norm(dim=1) < 0.05 * (words - exact_mean).norm(dim=1)).all()


def test_a_huge_activation_neither_overflows_nor_blurs_the_other_rows(target):
    generator = torch.Generator().manual_seed(0)
    weight, x = (torch.randn(rows, 512, generator=generator) for rows in (96, 5))
    weight[:, 7] *= 30
    x[0, 7], x[1] = 2000.0, 0.0
    product = Int8Product(weight, torch.nn.functional.normalize(x).square().sum(dim=0))
    exact = x @ weight.T
    assert ((product(x) - exact).norm(dim=1) <= 0.04 * exact.norm(dim=1)).all()
    assert torch.equal(product(x[2:]), product(x)[2:])


def test_the_largest_values_do_not_saturate_a_sum(target):
    spikes = torch.eye(32)[:1].repeat(1, 64)  # rotated, every column is at its largest
    assert Int8Product(spikes)(spikes)[0, 0] == pytest.approx(64, rel=1e-4)


def test_weights_that_diverged_are_noticed(adapted_in):
    model = adapted_in("auto")
    learned(model.network)[0].data[0, 0] = math.nan
    with pytest.raises(PolymathError, match="diverged"):
        Learner(model).imitate([TRANSCRIPT], None)


@pytest.mark.parametrize(
    ("cause", "said"),
    [("rounding", "is off by"), ("shape", "has a shape"), ("compiler", "could not be built")],
)
def test_a_model_that_cannot_run_in_int8_runs_in_float32_and_says_so(
    tiny, tmp_path, monkeypatch, caplog, cause, said
):
    if cause == "rounding":
        monkeypatch.setattr(calibration, "MOST_DIVERGENCE", 1e-7)
    if cause == "compiler":
        monkeypatch.setattr(library, "targets", lambda: ["no_such_processor"])
    sizes = {**WIDE, "intermediate_size": 280} if cause == "shape" else WIDE
    folder = str(shutil.copytree(tiny(**sizes), tmp_path / "model"))
    model = load_model(folder, precision="auto")
    assert model.kernel == "float32"
    assert said in caplog.text
    assert torch.equal(model.logprobs([TRANSCRIPT]), load_model(folder).logprobs([TRANSCRIPT]))


def test_the_kernels_are_compiled_once_and_need_no_cache_or_other_compiler(tmp_path, monkeypatch):
    compiled, compile_ = [], library._compile
    monkeypatch.setattr(library, "_compile", lambda *given: compiled.append(1) or compile_(*given))
    monkeypatch.setenv("PATH", "")

    def compiles(cache):
        monkeypatch.setattr(library.platformdirs, "user_cache_path", lambda name: cache)
        compiled.clear()
        assert library._load.__wrapped__(library.targets()[0]).LIKELY
        return len(compiled)

    assert [compiles(tmp_path / "cache"), compiles(tmp_path / "cache")] == [1, 0]
    (kept,) = (tmp_path / "cache").iterdir()
    (tmp_path / kept.name).write_bytes(b"")  # as a crash can leave it
    assert [compiles(tmp_path), compiles(tmp_path)] == [1, 0]
    assert compiles(kept / "cannot be made") == 1


@pytest.mark.slow
def test_the_larger_default_model_passes_the_check():
    assert load_model(LARGER_CPU_MODEL, precision="auto").kernel == "int8"
