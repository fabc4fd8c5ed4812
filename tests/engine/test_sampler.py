import random
from collections import Counter
from dataclasses import replace

import pytest
import torch
from scipy.stats import chisquare

from polymath.engine import matmul
from polymath.engine.loading import load_model, with_new_adapter
from polymath.runs.presets import CPU_MODEL
from tests.support.tiny_models import SMALL_VOCABULARY, randomise_adapter, tiny_model

LOGPROB_TOLERANCE = 2e-4


def ragged_prompts(seed=0, lengths=(1, 9, 70, 150, 70)):
    rng = random.Random(seed)
    shared = [rng.randrange(20, SMALL_VOCABULARY) for _ in range(6)]
    prompts = [shared + [rng.randrange(20, SMALL_VOCABULARY) for _ in range(n)] for n in lengths]
    return [*prompts, prompts[1], shared[:3]]  # one repeats, and one ends inside the others


def stock_greedy(model, prompt, limit):
    ids = torch.tensor([prompt])
    output = model.network.generate(
        input_ids=ids, attention_mask=torch.ones_like(ids), max_new_tokens=limit, do_sample=False
    )
    return output[0, len(prompt) :].tolist()


@torch.no_grad()
def stock_logprobs(model, ids, temperature=1.0):
    return (model.network(torch.tensor([ids])).logits[0] / temperature).log_softmax(-1)


def assert_greedy_matches_stock_over_turns(model, turns=3):
    prompts, sampler = ragged_prompts(), model.sampler()
    limits = [3 + row for row in range(len(prompts))]
    for turn in range(turns):
        samples = sampler.sample(prompts, limits[: len(prompts)])
        for prompt, limit, sample in zip(prompts, limits, samples, strict=False):
            assert sample.ids == stock_greedy(model, prompt, limit)
        grown = [p + s.ids + [50 + turn, 60] for p, s in zip(prompts, samples, strict=True)]
        prompts = grown[:-1]  # one episode ends each turn


def test_greedy_output_matches_stock_on_ragged_prompts_over_several_turns(adapted):
    assert_greedy_matches_stock_over_turns(adapted)


def test_gathering_the_cache_one_block_at_a_time_changes_nothing(adapted, monkeypatch):
    monkeypatch.setattr("polymath.engine.window._GATHERED", 1)
    assert_greedy_matches_stock_over_turns(adapted)


def test_the_adapter_changes_what_is_sampled(adapted):
    prompts = ragged_prompts()
    base = load_model(adapted.base.name).sampler().sample(prompts, [8] * len(prompts))
    assert adapted.sampler().sample(prompts, [8] * len(prompts)) != base


def test_sampled_logprobs_and_entropies_match_stock(adapted):
    prompts = ragged_prompts() * 2
    samples = adapted.sampler(0.7, seed=1).sample(prompts, [12] * len(prompts))
    for prompt, sample in zip(prompts, samples, strict=True):
        stock = stock_logprobs(adapted, prompt + sample.ids[:-1], 0.7)[len(prompt) - 1 :]
        chosen = stock[range(len(sample.ids)), sample.ids]
        assert sample.logprobs == pytest.approx(chosen.tolist(), abs=LOGPROB_TOLERANCE)
        assert sample.entropies == pytest.approx((-stock.exp() * stock).sum(-1).tolist(), abs=1e-3)


def test_sampling_follows_the_models_distribution(adapted):
    prompt, temperature, draws = ragged_prompts()[1], 0.2, 4000
    sampler = adapted.sampler(temperature, seed=3)
    seen = Counter(s.ids[0] for _ in range(20) for s in sampler.sample([prompt] * 200, [1] * 200))
    expected = stock_logprobs(adapted, prompt, temperature)[-1].double().exp() * draws
    common = (expected >= 10).nonzero()[:, 0].tolist()
    assert len(common) >= 8
    observed = [seen[token] for token in common]
    wanted = expected[common].tolist()
    test = chisquare([*observed, draws - sum(observed)], [*wanted, draws - sum(wanted)])
    assert test.pvalue > 0.001


def test_the_plain_path_samples_the_same_tokens_from_the_same_seed(adapted):
    prompts = ragged_prompts()
    limits = [2 + row for row in range(len(prompts))]
    fast = adapted.sampler(0.2, seed=5).sample(prompts, limits)
    plain = replace(adapted, plain_reason="test").sampler(0.2, seed=5).sample(prompts, limits)
    assert [sample.ids for sample in fast] == [sample.ids for sample in plain]


def test_a_group_computes_its_prompt_once_and_a_later_turn_only_what_is_new(adapted):
    prompt, sampler = ragged_prompts()[2], adapted.sampler()
    (sample, *_) = sampler.sample([prompt] * 8, [5] * 8)
    assert sampler.cache.computed == len(prompt) + 4
    sampler.sample([[*prompt, *sample.ids, 7, 8]] * 8, [1] * 8)
    assert sampler.cache.computed == len(prompt) + 5 + 2


def test_a_conversation_in_a_loop_is_read_ahead_and_sampled_as_stock_does(adapted):
    turn = list(range(100, 120))
    prompt, sampler = [5, *turn, *turn], adapted.sampler()
    sampler.cache.begin([prompt], room=4)
    assert sampler.cache.computed == len(prompt) + len(turn)
    for token in turn[:3]:
        logits, _ = sampler.cache.advance([0], [token])
    assert sampler.cache.computed == len(prompt) + len(turn)
    stock = adapted.network(torch.tensor([prompt + turn[:3]])).logits[0, -1]
    assert torch.allclose(logits[0], stock, atol=LOGPROB_TOLERANCE)
    assert sampler.sample([prompt], [6])[0].ids == stock_greedy(adapted, prompt, 6)


def test_a_row_ends_at_a_stop_token_and_costs_nothing_after(adapted):
    prompts = ragged_prompts()[:2]
    free = adapted.sampler().sample(prompts, [6, 6])
    sampler = adapted.sampler()
    sampler.stop_ids = frozenset({free[0].ids[0]})
    stopped = sampler.sample(prompts, [6, 6])
    assert [sample.ids for sample in stopped] == [free[0].ids[:1], free[1].ids]
    assert sampler.cache.computed == 6 + 1 + 9 + 5


def test_a_cancelled_reply_leaves_the_sampler_sound(adapted):
    prompts, sampler = ragged_prompts(), adapted.sampler()

    def cancel(row, ids):
        if len(ids) == 3:
            raise KeyboardInterrupt

    limits = [6] * len(prompts)
    with pytest.raises(KeyboardInterrupt):
        sampler.sample(prompts, limits, cancel)
    assert sampler.sample(prompts, limits) == adapted.sampler().sample(prompts, limits)


def test_another_architecture_takes_the_plain_path_and_matches_stock(tiny):
    model = with_new_adapter(load_model(tiny("mistral")).base, rank=2, seed=0)
    randomise_adapter(model.network)
    assert model.path == "plain (the architecture is mistral)"
    assert_greedy_matches_stock_over_turns(model, turns=1)


@pytest.mark.parametrize("kernels", ["all", "absent"])
def test_float32_weights_and_missing_kernels_give_the_same_output(tmp_path, monkeypatch, kernels):
    if kernels == "absent":
        monkeypatch.setattr(matmul, "KERNELS", (lambda weight: torch.ops.quantized.not_here,))
    folder = tiny_model(tmp_path, dtype=torch.float32, tie_word_embeddings=False)
    model = load_model(str(folder))
    assert model.path == "fast"
    assert_greedy_matches_stock_over_turns(model, turns=1)


def test_the_real_model_matches_stock():
    model = with_new_adapter(load_model(CPU_MODEL).base, rank=2, seed=0)
    randomise_adapter(model.network)
    questions = ["What is the capital of Italy?", "Name a colour."]
    tokenizer = model.base.chat.tokenizer
    prompts = [tokenizer(question)["input_ids"] for question in questions]
    for prompt, sample in zip(prompts, model.sampler().sample(prompts, [8, 8]), strict=True):
        assert sample.ids == stock_greedy(model, prompt, 8)
