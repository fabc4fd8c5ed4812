"""The stock side of step_time.py: TRL's own `GRPOTrainer`, on the tasks that a Polymath run drew.

A single-turn environment uses TRL's own generation. A multi-turn one uses a `rollout_func` that
calls batched `model.generate` once a turn. The loss pass is TRL's in both.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from datasets import Dataset
from peft import AutoPeftModelForCausalLM
from trl import GRPOTrainer

from polymath.core.episode import Episode, Reply
from polymath.core.loop import play, replay
from polymath.engine.chat import ChatFormat
from polymath.envs import get_environment
from polymath.runs.folder import Run
from polymath.training.trainer import as_rollout, episode_reward, grpo_arguments


class GeneratePolicy:
    def __init__(self, network: Any, chat: ChatFormat, temperature: float) -> None:
        self._network, self._chat, self._temperature = network, chat, temperature

    def reply(self, episodes: Sequence[Episode[Any]], on_text: None = None) -> list[Reply]:
        chat = self._chat
        prompts = [list(chat.encode(episode.messages).ids) for episode in episodes]
        batch = chat.tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt")
        batch = batch.to(self._network.device)
        sampling = {"do_sample": True, "temperature": self._temperature, "top_k": 0, "top_p": 1.0}
        most = max(episode.limits.tokens for episode in episodes) + 1
        output = self._network.generate(**batch, **sampling, max_new_tokens=most, use_cache=True)
        replies = []
        for ids in output[:, batch["input_ids"].shape[1] :].tolist():
            end = next((at + 1 for at, token in enumerate(ids) if token in chat.stop_ids), len(ids))
            replies.append(Reply(chat.decode(ids[:end]), tuple(ids[:end])))
        return replies


class Clock(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.steps: list[dict[str, float]] = []

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.steps.append({"seconds": -time.perf_counter(), "tokens_sampled": 0})

    def on_step_end(self, *_: Any, **__: Any) -> None:
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        self.steps[-1]["seconds"] += time.perf_counter()


def train_like(run: Run, dtype: str, micro_batch: int) -> list[dict[str, float]]:
    config, clock = run.config(), Clock()
    env = get_environment(config.env)
    drawn = (
        run.episodes(step)[:: config.stage.group_size] for step in range(1, config.stage.steps + 1)
    )
    tasks = [env.find_task(episode["task"]) for groups in drawn for episode in groups]
    device = run.info()["device"]
    network = AutoPeftModelForCausalLM.from_pretrained(
        config.model, is_trainable=True, dtype=getattr(torch, dtype)
    )
    if dtype != "float32":  # PEFT's float32 adapter would cost a cast in every product
        network.to(getattr(torch, dtype))
    tokenizer = transformers.AutoTokenizer.from_pretrained(run.info()["tokenizer"])
    chat = ChatFormat(tokenizer, [tokenizer.eos_token_id])

    def score(completions: Any, completion_ids: Any, task: Any, **_: Any) -> list[float | None]:
        clock.steps[-1]["tokens_sampled"] += sum(map(len, completion_ids))
        pairs = zip(task, completions, strict=True)
        return [replay(env, tasks[at], [said[0]["content"]]).reward for at, said in pairs]

    def roll_out(prompts: list[str], trainer: Any) -> dict[str, Any]:
        episodes = [Episode(env, tasks[int(place)]) for place in prompts]
        network.eval()
        scores = play(episodes, GeneratePolicy(network, chat, config.stage.temperature))
        network.train()
        transcripts = [chat.encode(episode.messages) for episode in episodes]
        clock.steps[-1]["tokens_sampled"] += sum(sum(one.mask) for one in transcripts)
        return {**as_rollout(transcripts), "reward": [score.reward for score in scores]}

    limits = env.limits(tasks[0])
    if limits.turns > 1:
        rows = {"prompt": [str(place) for place in range(len(tasks))]}
        route = {"rollout_func": roll_out, "reward_funcs": episode_reward}
    else:
        openings = (Episode(env, task).messages for task in tasks)
        prompts = [[{"role": m.role, "content": m.content} for m in said] for said in openings]
        rows, route = {"prompt": prompts, "task": range(len(tasks))}, {"reward_funcs": score}
    with tempfile.TemporaryDirectory() as output:
        arguments = grpo_arguments(
            config,
            output,
            device,
            per_device_train_batch_size=micro_batch,
            gradient_accumulation_steps=config.stage.groups
            * config.stage.group_size
            // micro_batch,
            max_completion_length=limits.tokens + 1,
            shuffle_dataset=False,
        )
        GRPOTrainer(
            network,
            args=arguments,
            processing_class=tokenizer,
            train_dataset=Dataset.from_dict(rows),
            callbacks=[clock],
            **route,
        ).train()
    return clock.steps


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--micro-batch", type=int, default=4)
    given = parser.parse_args()
    print(json.dumps(train_like(Run(given.run), given.dtype, given.micro_batch)))
