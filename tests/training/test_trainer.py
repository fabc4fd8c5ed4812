"""The lean trainer against stock GRPOTrainer, on one fixed batch."""

import math
import random
from dataclasses import replace

import pytest
import torch
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOTrainer

from polymath.engine.chat import Transcript
from polymath.engine.loading import load_model, with_new_adapter
from polymath.runs.presets import configure
from polymath.training.trainer import LeanGRPOTrainer, as_rollout, episode_reward, grpo_arguments
from tests.support.tiny_models import randomise_adapter

GRADIENT_TOLERANCE = 1e-4  # relative, in norm, for each LoRA matrix
CONFIG = configure("prd", steps=1, groups=3, group_size=4, temperature=0.8)
# A mixed group, a group of equal rewards, and one with a row that could not be scored.
REWARDS = [1.0, 0.2, -0.5, 0.2, 0.7, 0.7, 0.7, 0.7, None, 1.0, 0.0, 0.5]


def fixed_batch():
    rng = random.Random(0)

    def tokens(count, choices=3):
        return [20 + rng.randrange(choices) for _ in range(count)]

    system, transcripts = tokens(70, 4000), []
    for _ in range(CONFIG.stage.groups):
        prompt = system + tokens(rng.randrange(2, 9), 4000)
        for _ in range(CONFIG.stage.group_size):
            ids, mask = list(prompt), [0] * len(prompt)
            for turn in range(rng.randrange(1, 4)):
                seen, said = tokens(5 * bool(turn)), [*tokens(rng.randrange(1, 9)), 2]
                ids += seen + said
                mask += [0] * len(seen) + [1] * len(said)
            transcripts.append(Transcript(ids, mask))
    return transcripts


class KeepGradient(TrainerCallback):
    def on_pre_optimizer_step(self, args, state, control, model, **_):
        self.gradient = {n: w.grad.clone() for n, w in model.named_parameters() if w.requires_grad}


def as_sampled(model, transcript, off_by):
    own = iter(model.logprobs([transcript], CONFIG.stage.temperature).tolist())
    return replace(
        transcript, logprobs=[next(own) + off_by if on else None for on in transcript.mask]
    )


def adapted(folder):
    model = with_new_adapter(load_model(folder).base, rank=4, seed=0)
    randomise_adapter(model.network)
    return model


def gradient(model, output, token_budget=None, rewards=REWARDS, sampler_off_by=None):
    batch, corrected = fixed_batch(), sampler_off_by is not None
    if corrected:
        batch = [as_sampled(model, transcript, sampler_off_by) for transcript in batch]
    trainer = LeanGRPOTrainer.of(model, CONFIG.changed(token_budget=token_budget), str(output))
    trainer.update(batch, rewards, corrected=corrected)
    return {n: w.grad for n, w in model.network.named_parameters() if w.requires_grad}


@pytest.fixture(scope="module", params=["llama", "qwen2", "qwen3"])
def stock(request, tiny, tmp_path_factory):
    folder, output, keep = tiny(request.param), tmp_path_factory.mktemp("stock"), KeepGradient()
    model = adapted(folder)
    GRPOTrainer(
        model.network,
        args=grpo_arguments(CONFIG, str(output), "cpu", max_grad_norm=0.0),  # clipping hides scale
        processing_class=model.base.chat.tokenizer,
        train_dataset=Dataset.from_dict({"prompt": [""] * CONFIG.stage.groups}),
        rollout_func=lambda *_: {**as_rollout(fixed_batch()), "reward": REWARDS},
        reward_funcs=episode_reward,
        callbacks=[keep],
    ).train()
    return folder, keep.gradient


@pytest.mark.parametrize("path", ["fast", "plain"])
@pytest.mark.parametrize("token_budget", [None, 110])
def test_the_lora_gradient_matches_stock_grpo(stock, tmp_path, path, token_budget):
    folder, expected = stock
    model = adapted(folder)
    policy = model if path == "fast" else replace(model, plain_reason="test")
    ours = gradient(policy, tmp_path, token_budget)
    assert ours.keys() == expected.keys()
    for name, theirs in expected.items():
        assert theirs.norm() > 0
        assert (ours[name] - theirs).norm() <= GRADIENT_TOLERANCE * theirs.norm(), name


def test_a_batch_with_no_advantage_has_a_zero_gradient_as_in_stock(tiny, tmp_path):
    ours = gradient(adapted(tiny()), tmp_path, rewards=[0.7] * len(REWARDS))
    assert ours
    assert all(torch.count_nonzero(value) == 0 for value in ours.values())


@pytest.mark.parametrize(("off_by", "weight"), [(0.0, 1.0), (math.log(2), 0.5), (-3.0, 2.0)])
def test_a_token_is_weighted_by_how_much_likelier_the_learner_finds_it_up_to_a_cap(
    stock, tmp_path, off_by, weight
):
    folder, expected = stock
    ours = gradient(adapted(folder), tmp_path, sampler_off_by=off_by)
    for name, theirs in expected.items():
        assert (ours[name] - weight * theirs).norm() <= 10 * GRADIENT_TOLERANCE * theirs.norm()


def test_a_second_visible_gpu_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert grpo_arguments(CONFIG, str(tmp_path), "cuda").n_gpu == 1
