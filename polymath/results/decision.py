"""Whether to use the tuned model, a prompt or neither, from their episodes on the same tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, TypedDict, cast

from polymath.core.display import counted
from polymath.core.environment import Environment
from polymath.core.task import Settings
from polymath.grading.text import quoted
from polymath.results import intervals
from polymath.results.breakdown import ClassAccuracy, by_class
from polymath.results.comparison import compare, cut_off, reward_gap
from polymath.results.intervals import FEWEST_PAIRS, Estimate
from polymath.results.prompts import RIVALS, Prompt, merits, prompted, total_tokens
from polymath.results.records import Record, as_records, rewards
from polymath.results.summary import Summary, correct, summarise
from polymath.runs.folder import Run
from polymath.runs.storage import Row, read_lines

_MARGIN = 0.03  # of accuracy: a larger loss may be real, even where it is not yet clear
_WORTH_SAVING = 0.1  # of the base model's reply

# Each player's file among a run's evaluations.
PLAYERS = {"base": "base", "prompt": "prompt", "warmup": "warmup", "tuned": "final"}
_GAINS = {
    "warmup": ("warmup", "base"),
    "grpo": ("tuned", "warmup"),
    "over_base": ("tuned", "base"),
    "over_prompt": ("tuned", "prompt"),
}

Decision = Literal["model", "prompt", "base", "unclear"]


class BestPrompt(TypedDict):
    name: Prompt
    system_prompt: str
    examples: list[list[str]]  # each a question and its reply


class SavedDecision(TypedDict):
    """Kept in `run.json`, since its classes and prompt cannot be had without the environment."""

    decision: Decision
    summary: str
    warmup: Summary
    players: dict[str, Summary]
    best_prompt: BestPrompt
    prompt_tokens_saved: int
    gains: dict[str, Row]  # comparisons, with a count for `changed`
    by_class: list[ClassAccuracy]


@dataclass(frozen=True)
class _Gap:
    """One player less another."""

    accuracy: Estimate
    tokens: Estimate  # of prompt and reply
    least_saving: float
    cheaper_when_right: bool  # in tokens for each right answer

    @property
    def as_accurate(self) -> bool:
        return self.accuracy.sign >= 0 and (self.accuracy.value or 0) >= -_MARGIN

    @property
    def cheaper(self) -> bool:
        return self.tokens.sign < 0 and -(self.tokens.value or 0) >= self.least_saving

    @property
    def better(self) -> bool:
        more_accurate = self.accuracy.sign > 0 and self.cheaper_when_right
        return more_accurate or (self.cheaper and self.as_accurate)


def weigh(run: Run, env: Environment[Any]) -> SavedDecision:
    """What a run that has played its closing comparison keeps as its decision."""
    played = {
        name: as_records(read_lines(run.evaluation_file(file))) for name, file in PLAYERS.items()
    }
    failed = {r["task"] for records in played.values() for r in records if r["reward"] is None}
    scored = {name: [r for r in rows if r["task"] not in failed] for name, rows in played.items()}
    classes = by_class(env, scored)
    decision, summary = decide(scored, classes)
    results = {
        name: cast(Summary, {**summarise(records, env.metrics), "split": "test", "seed": 0})
        for name, records in played.items()
    }
    summary += cut_off("the base model", scored["base"])
    summary += cut_off("the best prompt", scored["prompt"])
    told = [results[name]["mean_prompt_tokens"] or 0 for name in ("base", "tuned")]
    if saved := round(told[0] - told[1]):
        summary += (
            f" The base model is told the file's tools, labels or fields, in {saved:,} tokens a "
            "request that the tuned model does without."
        )
    best = _prompt_of(played["prompt"])
    asked = prompted(env, best, Settings())
    gains = {key: compare(played[a], played[b]) for key, (a, b) in _GAINS.items()}
    return {
        "decision": decision,
        "summary": summary,
        "warmup": results.pop("warmup"),
        "players": results,
        "best_prompt": {
            "name": best,
            "system_prompt": asked.instructions or env.instructions,
            "examples": [list(example) for example in asked.examples],
        },
        "prompt_tokens_saved": saved,
        "gains": {key: {**gain, "changed": len(gain["changed"])} for key, gain in gains.items()},
        "by_class": classes,
    }


def decide(
    players: Mapping[str, Sequence[Record]], classes: Sequence[ClassAccuracy]
) -> tuple[Decision, str]:
    """The decision and its sentence, from the episodes of `base`, `prompt` and `tuned`."""
    count = len(players["base"])
    if count < FEWEST_PAIRS:
        return "unclear", (
            f"It is unclear what to use: {counted(count, 'held-out task')} are too few to tell, so "
            "give more rows or more minutes."
        )
    least_saving = _WORTH_SAVING * fmean(record["tokens"] for record in players["base"])

    if any(record["outcome"] == "scored" for record in players["base"]):
        return _decide_by_reward(players, least_saving)

    def gap(first: str, second: str) -> _Gap:
        ours, theirs = players[first], players[second]
        saved = [total_tokens(a) - total_tokens(b) for a, b in zip(ours, theirs, strict=True)]
        accuracy = intervals.paired_share(correct(ours), correct(theirs))
        yields = [sum(correct(side)) / sum(map(total_tokens, side)) for side in (ours, theirs)]
        return _Gap(accuracy, intervals.mean(saved), least_saving, yields[0] > yields[1])

    lost = {name: [row["class"] for row in classes if name in row["lost_by"]] for name in players}
    tuned, prompt, between = gap("tuned", "base"), gap("prompt", "base"), gap("tuned", "prompt")
    model_works = tuned.better and not lost["tuned"] and any(correct(players["tuned"]))
    # A prompt cannot be blamed for a class that the base model lacks as well.
    prompt_works = prompt.better and set(lost["prompt"]) <= set(lost["base"])
    prompt_works &= any(correct(players["prompt"]))
    evidence = _evidence(players)
    if model_works and (not prompt_works or between.better or between.accuracy.sign > 0):
        return "model", f"Use the tuned model: {evidence}."
    why = _why_not(tuned, lost["tuned"])
    if prompt_works and not (model_works and (between.accuracy.value or 0) > _MARGIN):
        why = "does no clearly better" if model_works else why
        how = RIVALS[_prompt_of(players["prompt"])]
        return "prompt", f"Use the base model with {how}, since the tuned model {why}: {evidence}."
    if model_works:
        return "unclear", (
            "It is unclear whether the tuned model or a prompt is better, though both beat the "
            f"base model: {evidence}."
        )
    if tuned.cheaper and tuned.accuracy.sign >= 0 and not (lost["tuned"] or tuned.as_accurate):
        return "unclear", f"It is unclear what to use, since the tuned model {why}: {evidence}."
    return (
        "base",
        f"Keep the base model, since the tuned one {why} and no prompt is worth using: {evidence}.",
    )


def _decide_by_reward(
    players: Mapping[str, Sequence[Record]], least_saving: float
) -> tuple[Decision, str]:
    """Where rows have no answers, the reward is all that says a reply is good."""
    earned = [reward for records in players.values() for reward in rewards(records)]
    margin = _MARGIN * (max(earned) - min(earned))

    def beats(first: str, second: str) -> bool:
        pairs = list(zip(players[first], players[second], strict=True))
        reward = reward_gap(players[first], players[second])
        tokens = intervals.mean([total_tokens(a) - total_tokens(b) for a, b in pairs])
        cheaper = tokens.sign < 0 and -(tokens.value or 0) >= least_saving
        as_good = reward.sign >= 0 and (reward.value or 0) >= -margin
        return (cheaper and as_good) or (reward.sign > 0 and tokens.sign <= 0)

    evidence = f"{_evidence(players, 'earns', '.2f')}; with no answers, accuracy is unknown."
    if beats("tuned", "base") and (beats("tuned", "prompt") or not beats("prompt", "base")):
        return "model", f"Use the tuned model, if you trust the reward: {evidence}"
    if beats("prompt", "base"):
        how = RIVALS[_prompt_of(players["prompt"])]
        return "prompt", f"Use the base model with {how}: {evidence}"
    return "base", f"Keep the base model, since nothing clearly earns as much for less: {evidence}"


def _prompt_of(records: Sequence[Record]) -> Prompt:
    return cast(Prompt, records[0]["prompt"])


def _why_not(tuned: _Gap, lost: Sequence[str]) -> str:
    if lost:
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        return f"fails the class {quoted(lost[0], 40)}{others}"
    if tuned.accuracy.sign < 0:
        return "is less accurate"
    if not tuned.as_accurate:
        return "may be less accurate"
    return "is never right" if tuned.cheaper else "saves too few tokens"


def _evidence(
    players: Mapping[str, Sequence[Record]], verb: str = "is right on", form: str = ".0%"
) -> str:
    def figures(name: str) -> str:
        records = players[name]
        asked = fmean(record["prompt_tokens"] for record in records)
        said = fmean(record["tokens"] for record in records)
        return f"{fmean(merits(records)):{form}} at {asked:.0f} + {said:.0f}"

    return (
        f"on {len(players['base'])} held-out tasks the tuned model {verb} {figures('tuned')} "
        f"tokens (prompt + reply), the base model on {figures('base')}, and the best prompt on "
        f"{figures('prompt')}"
    )
