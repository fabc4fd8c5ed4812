"""Train with stock TRL on a Polymath reward: `python examples/stock_trl.py OUT [MODEL] [STEPS]`.

Polymath supplies the prompts and the scores. Sampling and learning are TRL's own.
"""

import sys
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer

from polymath.api import Episode, get_environment, score_row

ENV = get_environment("math")  # it needs no format, so it gives a signal with no warm-up


def prompts() -> Dataset:
    rows = []
    for task in ENV.tasks("train"):
        if task.difficulty == "easy":
            with Episode(ENV, task) as episode:
                prompt = [{"role": m.role, "content": m.content} for m in episode.messages]
            rows.append({"prompt": prompt, "task": task.id})
    return Dataset.from_list(rows)


def polymath_reward(completions: list[Any], task: list[str], **_: Any) -> list[float | None]:
    replies = (completion[0]["content"] for completion in completions)
    rows = ({"task": name, "reply": reply} for name, reply in zip(task, replies, strict=True))
    return [score_row(ENV, row).reward for row in rows]


def train(out: str, model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", steps: str = "20") -> Any:
    arguments = GRPOConfig(
        output_dir=out,
        max_steps=int(steps),
        num_generations=8,
        per_device_train_batch_size=8,
        max_completion_length=64,
        learning_rate=1e-4,
        scale_rewards="none",
        logging_steps=1,
        use_cpu=not torch.cuda.is_available(),
        bf16=False,
        activation_checkpointing=False,
    )
    trainer = GRPOTrainer(
        model,
        args=arguments,
        reward_funcs=polymath_reward,
        train_dataset=prompts(),
        peft_config=LoraConfig(r=8, target_modules="all-linear", task_type="CAUSAL_LM"),
    )
    trainer.train()
    trainer.save_model(out)
    return trainer.state.log_history


if __name__ == "__main__":
    train(*sys.argv[1:])
