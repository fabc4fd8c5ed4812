"""TRL's GRPO trainer behind one function, `update`, with a cheaper loss pass.

The advantages and the loss are TRL's own. It departs from stock only in what it computes to reach
the same gradient:
- rows with zero advantage are skipped;
- the rest go through in batches bounded by tokens, in which a shared prefix is computed once;
- logits are computed only where there is a loss;
- under a launcher, the rows are dealt out among the processes.

Given the sampler's log-probabilities, it weights each token's gradient by how much likelier the
learner finds it, up to a cap (truncated importance sampling). TRL does that only for vLLM.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import PrinterCallback
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from polymath.engine.chat import Transcript
from polymath.engine.model import Model
from polymath.runs.recipe import MOST_STEPS, Grpo, Recipe
from polymath.training import team
from polymath.training.advantages import ZERO_ADVANTAGE
from polymath.training.learner import MAX_GRADIENT_NORM

MOST_IMPORTANCE = 2.0


@dataclass(frozen=True)
class Update:
    loss: float
    advantages: list[float]  # for each row
    sampler_gap: float | None  # the mean distance from the sampler's log-probability of a token


def grpo_arguments(config: Recipe, output: str, device: str, **changes: Any) -> GRPOConfig:
    stage = config.stage
    assert isinstance(stage, Grpo)
    arguments = {
        "output_dir": output,
        "seed": config.seed,
        "max_steps": MOST_STEPS if config.minutes else stage.steps,
        "per_device_train_batch_size": stage.groups * stage.group_size,
        "num_generations": stage.group_size,
        "temperature": stage.temperature,
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "constant",
        "max_grad_norm": MAX_GRADIENT_NORM,
        # Divided by the whole batch's tokens, so that its parts' losses simply add up.
        "loss_type": "dapo",
        # Scaling by a group's spread makes one spare token weigh as much as a wrong answer.
        "scale_rewards": "group" if stage.scale_advantages else "none",
        "beta": 0.0,
        "router_aux_loss_coef": 0.0,  # the lean pass has no logits of a mixture's routers
        "disable_dropout": True,
        "use_cpu": device == "cpu",
        "bf16": False,
        "activation_checkpointing": False,
        "dataloader_pin_memory": False,
        "save_strategy": "no",
        "logging_steps": 1,
        "disable_tqdm": True,
        "report_to": list(config.report_to),
    }
    made = GRPOConfig(**{**arguments, **changes})
    made._n_gpu = min(1, made.n_gpu)  # a process has one GPU, however many it can see
    return made


def as_rollout(transcripts: Sequence[Transcript], corrected: bool = False) -> dict[str, Any]:
    """What TRL wants back from a `rollout_func`."""
    cuts = [(transcript, transcript.prompt_length) for transcript in transcripts]
    return {
        "prompt_ids": [list(transcript.ids[:cut]) for transcript, cut in cuts],
        "completion_ids": [list(transcript.ids[cut:]) for transcript, cut in cuts],
        "env_mask": [list(transcript.mask[cut:]) for transcript, cut in cuts],
        "logprobs": [list(one.logprobs[cut:]) for one, cut in cuts] if corrected else None,
    }


def episode_reward(reward: list[float | None], **_: Any) -> list[float | None]:
    """The episodes were scored as they were played. None leaves a row out of its group."""
    return reward


class LeanGRPOTrainer(GRPOTrainer):
    def __init__(self, policy: Model, token_budget: int | None, arguments: GRPOConfig) -> None:
        super().__init__(
            model=policy.network,
            args=arguments,
            processing_class=policy.base.chat.tokenizer,
            train_dataset=Dataset.from_dict({"prompt": [""]}),  # it is never read
            rollout_func=lambda prompts, trainer: self._rollout,
            reward_funcs=episode_reward,
        )
        self.remove_callback(PrinterCallback)
        self._policy, self._token_budget = policy, token_budget
        self._rollout: dict[str, Any] = {}
        self._part: tuple[list[Transcript], Tensor, Tensor | None] | None = None
        self._gaps: list[Tensor] = []

    @classmethod
    def of(cls, policy: Model, config: Recipe, output: str, **changes: Any) -> "LeanGRPOTrainer":
        arguments = grpo_arguments(config, output, policy.network.device.type, **changes)
        return cls(policy, config.token_budget, arguments)

    def update(
        self,
        transcripts: Sequence[Transcript],
        rewards: Sequence[float | None],
        by_turn: Sequence[Sequence[float]] | None = None,
        corrected: bool = False,
    ) -> Update:
        """Leave the gradient of these groups on the weights. `by_turn` replaces the advantages."""
        self._policy.network.train()
        self._rollout = {**as_rollout(transcripts, corrected), "reward": list(rewards)}
        batch = self._generate_and_score_completions([{"prompt": ""} for _ in transcripts])
        advantages = batch["advantages"].tolist()
        if by_turn:
            batch["advantages"] = _by_token(by_turn, batch["tool_mask"])
            advantages = [*map(fmean, by_turn)]
        team.send_adapter(self._policy)
        team.request("learn", batch)
        loss = self.learn(batch)
        for weight in self._policy.network.parameters():
            if weight.requires_grad and weight.grad is None:
                weight.grad = torch.zeros_like(weight)  # or Adam would skip its momentum too
        gap = float(torch.cat(self._gaps).abs().mean()) if self._gaps else None
        return Update(loss, advantages, gap)

    @contextlib.contextmanager
    def tracking(self) -> Iterator[None]:
        """Opens trackio, TensorBoard or W&B, if the run reports to one."""
        self.state.max_steps = self.args.max_steps
        self.callback_handler.on_train_begin(self.args, self.state, self.control)
        yield
        self.callback_handler.on_train_end(self.args, self.state, self.control)

    def track(self, step: int, values: Mapping[str, float | None]) -> None:
        """Report TRL's figures for a step, and these."""
        self._metrics["train"].pop("entropy", None)  # the sampler reports it, over every row
        self.state.global_step = step
        self.log({name: value for name, value in values.items() if value is not None})
        self.state.log_history.clear()  # metrics.jsonl has it, and it would grow with every step

    def forget_metrics(self) -> None:
        """For a helper, which has no log that would empty them."""
        self._metrics["train"].clear()

    def learn(self, batch: dict[str, Tensor]) -> float:
        """The batch's loss, with its gradient left on the weights. Every process must call it."""
        self._policy.network.train()
        self._policy.network.zero_grad()
        self.current_gradient_accumulation_steps = 1  # TRL's own loop would set it
        batch = {key: value.to(self.args.device) for key, value in batch.items()}
        sizes = batch["advantages"].abs().reshape(len(batch["advantages"]), -1).amax(dim=1)
        useful = (sizes > ZERO_ADVANTAGE).nonzero()[:, 0].tolist()
        by_row = {row: _transcript(batch, row) for row in useful}
        # Side by side, the rows of a group share their prompt's computation.
        useful.sort(key=lambda row: (by_row[row].ids, batch["advantages"][row].tolist()))
        rows = team.my_share(useful)
        transcripts = [by_row[row] for row in rows]
        self._gaps = []

        def backward(places: list[int]) -> float:
            chosen = [rows[place] for place in places]
            part = {key: value[chosen] if value.dim() else value for key, value in batch.items()}
            scored = (part["completion_mask"] * part["tool_mask"]).bool()
            sampled = part.get("sampling_per_token_logps")
            self._part = ([transcripts[place] for place in places], scored, sampled)
            part_loss = self.compute_loss(self.model, part)
            self.accelerator.backward(part_loss)
            return float(part_loss.item())

        loss = self._policy.accumulate(transcripts, self._token_budget, backward)
        return team.sum_gradients(self._policy, loss)

    def _get_per_token_logps_and_entropies(self, *_: Any, **__: Any) -> tuple[Tensor, Tensor, None]:
        assert self._part is not None
        transcripts, scored, sampled = self._part
        logprobs = self._policy.logprobs(transcripts, self.temperature, self._token_budget)
        if sampled is not None:
            self._gaps.append((logprobs.detach() - sampled[scored]).nan_to_num(0.0))
            logprobs = logprobs * self._gaps[-1].exp().clamp(max=MOST_IMPORTANCE)
        zeros = logprobs.new_zeros(scored.shape)
        return zeros.masked_scatter(scored, logprobs), zeros, None


def _by_token(by_turn: Sequence[Sequence[float]], written: Tensor) -> Tensor:
    """`written` is 1 on the model's tokens, so a turn begins wherever it rises."""
    rises = written.diff(dim=1, prepend=torch.zeros_like(written[:, :1])) > 0
    turns = (rises.cumsum(dim=1) - 1).clamp(min=0)
    # Padding may look like one more turn. It has no loss.
    rows = [torch.tensor([*row, 0.0], device=written.device) for row in by_turn]
    return torch.stack([row[turn] for row, turn in zip(rows, turns, strict=True)])


def _transcript(batch: dict[str, Tensor], row: int) -> Transcript:
    prompt = batch["prompt_ids"][row][batch["prompt_mask"][row].bool()].tolist()
    present = batch["completion_mask"][row].bool()
    completion = batch["completion_ids"][row][present].tolist()
    mask = batch["tool_mask"][row][present].tolist()
    return Transcript(prompt + completion, [0] * len(prompt) + mask)
