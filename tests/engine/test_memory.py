"""Sampling and learning within a device's memory. Running out of it is simulated."""

from dataclasses import replace

import pytest
import torch

from polymath.engine.chat import Transcript
from polymath.errors import PolicyError, PolymathError
from polymath.training.learner import Learner
from tests.engine.test_sampler import ragged_prompts

PROMPTS = [prompt for seed in range(4) for prompt in ragged_prompts(seed, (3, 20, 9))]
LIMITS = [(2, 5, 90, 3, 11)[row % 5] for row in range(len(PROMPTS))]


def tokens(samples):
    return [sample.ids for sample in samples]


@pytest.fixture(params=["fast", "plain"])
def model(request, adapted):
    yield replace(adapted, plain_reason="test") if request.param == "plain" else adapted
    adapted.base.most_tokens = None
    adapted.network.zero_grad()


def watched(sampler, most=None):
    """The rows of each start of the cache. A start of over `most` runs out of memory."""
    starts, begin = [], sampler.cache.begin

    def watch(prompts, room):
        if most is not None and len(prompts) > most:
            raise torch.OutOfMemoryError
        starts.append(prompts)
        return begin(prompts, room)

    sampler.cache.begin = watch
    return starts


@pytest.mark.parametrize("capacity", [1, 200, 400])
def test_rows_that_wait_for_room_get_the_same_replies(model, capacity):
    sampler, seen = replace(model.sampler(), capacity=capacity), {}
    starts = watched(sampler)
    samples = sampler.sample(PROMPTS, LIMITS, lambda row, ids: seen.update({row: list(ids)}))
    assert tokens(samples) == tokens(model.sampler().sample(PROMPTS, LIMITS))
    assert seen == {row: sample.ids for row, sample in enumerate(samples)}
    assert len(starts[0]) < len(PROMPTS)
    if capacity > 1:  # a long reply went on beside rows that started after it
        assert any(start[0] not in PROMPTS and start[-1] in PROMPTS for start in starts)


def test_the_cache_stays_within_its_capacity_and_a_refill_computes_nothing_twice(adapted):
    sampler, sizes = replace(adapted.sampler(), capacity=400), []
    samples = sampler.sample(PROMPTS, LIMITS, lambda *_: sizes.append(len(sampler.cache._tree)))
    assert max(sizes) <= 400
    assert sampler.cache.computed <= sum(map(len, PROMPTS)) + sum(len(s.ids) for s in samples)


def test_sampling_goes_on_with_fewer_rows_when_memory_runs_out(model):
    sampler = model.sampler()
    watched(sampler, most=3)
    assert tokens(sampler.sample(PROMPTS, LIMITS)) == tokens(
        model.sampler().sample(PROMPTS, LIMITS)
    )
    watched(sampler, most=0)
    with pytest.raises(PolicyError, match="too little memory"):
        sampler.sample(PROMPTS, LIMITS)


def learned(model, budget=None):
    learner = Learner(model)
    examples = [Transcript([*prompt, 9, 2], [0] * len(prompt) + [1, 1]) for prompt in PROMPTS[:6]]
    loss = learner.imitate(examples, budget)
    return loss, torch.cat([weight.grad.flatten() for weight in learner.parameters.values()])


def test_learning_starts_again_in_smaller_parts_when_memory_runs_out(model, monkeypatch):
    loss, gradient = learned(model)
    calls, backward = [], torch.Tensor.backward

    def fail_once(tensor):
        backward(tensor)
        calls.append(tensor)
        if len(calls) == 1:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")

    monkeypatch.setattr(torch.Tensor, "backward", fail_once)
    again, regained = learned(model, 100)
    assert model.base.most_tokens == 50
    assert again == pytest.approx(loss, rel=1e-5)
    assert torch.allclose(regained, gradient, atol=1e-5)


def test_a_device_too_small_for_one_episode_gets_a_clear_error(model):
    def fail(rows):
        raise torch.OutOfMemoryError

    with pytest.raises(PolymathError, match="too little memory"):
        model.accumulate([Transcript([5, 6], [0, 1])], None, fail)


def test_an_episode_over_the_budget_is_recomputed_for_the_same_gradient(model):
    def with_kept(budget):
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
            return learned(model, budget)[1], len(kept) / len(model.batches(*batching, budget))

    batching = [[Transcript([*prompt, 9, 2], []) for prompt in PROMPTS[:6]]]
    (whole, many), (recomputed, few) = with_kept(None), with_kept(4)
    assert torch.allclose(recomputed, whole, atol=1e-5)
    assert few < many / 3
