"""TRL's GRPO trainer with a cheaper loss pass.

Advantages, the loss, clipping and the optimiser step are TRL's own. It departs from stock only in
what it computes to reach the same gradient:
- rows with zero advantage are skipped;
- the rest go through in batches bounded by tokens, in which a shared prefix is computed once;
- logits are computed only where there is a loss;
- under a launcher, the rows are dealt out among the processes.

Given the sampler's log-probabilities, it weights each token's gradient by how much likelier the
learner finds it, up to a cap (truncated importance sampling). TRL does that only for vLLM.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from polymath.engine.chat import Transcript
from polymath.engine.model import Model
from polymath.runs.config import MOST_STEPS, RunConfig
from polymath.training import team
from polymath.training.learner import MAX_GRADIENT_NORM
from polymath.training.rewards import ZERO_ADVANTAGE

MOST_IMPORTANCE = 2.0


def grpo_arguments(config: RunConfig, output: str, device: str, **changes: Any) -> GRPOConfig:
    arguments = {
        "output_dir": output,
        "seed": config.seed,
        "max_steps": MOST_STEPS if config.minutes else config.steps,
        "per_device_train_batch_size": config.groups * config.group_size,
        "num_generations": config.group_size,
        "temperature": config.temperature,
        "learning_rate": config.learning_rate,
        "lr_scheduler_type": "constant",
        "max_grad_norm": MAX_GRADIENT_NORM,
        # Divided by the whole batch's tokens, so that its parts' losses simply add up.
        "loss_type": "dapo",
        # Scaling by a group's spread makes one spare token weigh as much as a wrong answer.
        "scale_rewards": "group" if config.scale_advantages else "none",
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


class LeanGRPOTrainer(GRPOTrainer):
    def __init__(self, policy: Model, token_budget: int | None = None, **arguments: Any) -> None:
        super().__init__(model=policy.network, **arguments)
        if self.loss_type != "dapo" or self.beta or self.args.gradient_accumulation_steps != 1:
            raise ValueError("Skipping and splitting rows needs the DAPO loss, no KL, one batch.")
        self._policy, self._token_budget = policy, token_budget
        self._part: tuple[list[Transcript], Tensor, Tensor | None] | None = None
        self.advantages: list[float] = []  # of the last batch, in the order it was sampled
        self.by_turn: list[list[float]] | None = None  # in their place: one for each row's turn
        self.loss = 0.0
        self._gaps: list[Tensor] = []

    @property
    def sampler_gap(self) -> float | None:
        """The mean distance between the sampler's and the learner's log-probability of a token."""
        return float(torch.cat(self._gaps).abs().mean()) if self._gaps else None

    def track(self, values: Mapping[str, float | None]) -> None:
        """Add figures to what this step reports to trackio, TensorBoard or W&B."""
        for name, value in values.items():
            if value is not None:
                self._metrics["train"][name].append(value)

    def forget_metrics(self) -> None:
        """For a helper, which has no log that would empty them."""
        self._metrics["train"].clear()

    def _generate_and_score_completions(self, inputs: Any) -> Any:
        batch = super()._generate_and_score_completions(inputs)
        self.advantages = batch["advantages"].tolist()
        if self.by_turn:
            batch["advantages"] = _by_token(self.by_turn, batch["tool_mask"])
            self.advantages = [*map(fmean, self.by_turn)]
        return batch

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Tensor:
        model.train()
        batch = self._prepare_inputs(inputs)
        self._step += 1
        team.send_adapter(self._policy)
        team.request("learn", batch)
        self.loss = self.learn(batch)
        for weight in self._policy.network.parameters():
            if weight.requires_grad and weight.grad is None:
                weight.grad = torch.zeros_like(weight)  # or Adam would skip its momentum too
        self._metrics["train"].pop("entropy", None)  # the sampler reports it, over every row
        return torch.tensor(self.loss, device=self.args.device)

    def learn(self, batch: dict[str, Tensor]) -> float:
        """The batch's loss, with its gradient left on the weights. Every process must call it."""
        self._policy.network.train()
        self.current_gradient_accumulation_steps = 1  # a helper runs no loop that would set it
        batch = {key: value.to(self.args.device) for key, value in batch.items()}
        sizes = batch["advantages"].abs().reshape(len(batch["advantages"]), -1).amax(dim=1)
        useful = (sizes > ZERO_ADVANTAGE).nonzero()[:, 0].tolist()
        by_row = {row: _transcript(batch, row) for row in useful}
        # TRL's shuffle would part a group, and would deal otherwise once the run has resumed.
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
