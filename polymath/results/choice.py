"""Which player to use, from their episodes on the test tasks. A rival may have played only some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, cast

from polymath.core.display import counted
from polymath.grading.text import quoted
from polymath.results import intervals
from polymath.results.breakdown import ClassAccuracy
from polymath.results.intervals import FEWEST_PAIRS, Estimate
from polymath.results.prompts import RIVALS, Prompt, merits, total_tokens
from polymath.results.records import Record, clusters, rewards
from polymath.results.summary import correct

Decision = Literal["model", "classifier", "prompt", "base", "none", "unclear"]
Players = Mapping[str, Sequence[Record]]

NAMES = {
    "tuned": "the tuned model",
    "classifier": "the linear classifier",
    "prompt": "the best prompt",
    "base": "the base model",
    "commonest": "the commonest answer",
}

# To be as accurate, a player may be this far behind, and its interval must rule out the second.
_MARGIN, _RULED_OUT = 0.03, 0.08
_WORTH_SAVING = 0.1  # of the base model's reply


@dataclass(frozen=True)
class _Gap:
    """One player less another, on the tasks that both played."""

    merit: Estimate  # accuracy or, where rows have no answers, reward as a share of its range
    tokens: Estimate  # of prompt and reply
    least_saving: float
    cheaper_when_right: bool  # in tokens for each right answer

    @classmethod
    def of(cls, players: Players, first: str, second: str) -> "_Gap":
        by_task = {record["task"]: record for record in players[second]}
        ours = [record for record in players[first] if record["task"] in by_task]
        theirs, groups = [by_task[record["task"]] for record in ours], clusters(ours)
        saved = [total_tokens(a) - total_tokens(b) for a, b in zip(ours, theirs, strict=True)]
        tokens = intervals.mean(saved, groups)
        least_saving = _WORTH_SAVING * fmean(record["tokens"] for record in players["base"])
        if _is_graded(players):
            merit = intervals.paired_share(correct(ours), correct(theirs), groups)
            yields = [sum(correct(s)) / max(1, sum(map(total_tokens, s))) for s in (ours, theirs)]
            return cls(merit, tokens, least_saving, yields[0] > yields[1])
        earned = [reward for records in players.values() for reward in rewards(records)]
        spread = max(earned) - min(earned) or 1
        gains = [(a - b) / spread for a, b in zip(rewards(ours), rewards(theirs), strict=True)]
        return cls(intervals.mean(gains, groups), tokens, least_saving, tokens.sign <= 0)

    @property
    def worst_loss(self) -> float:
        return -self.merit.interval[0] if self.merit.interval else 1.0

    @property
    def as_accurate(self) -> bool:
        near = self.merit.sign >= 0 and (self.merit.value or 0) >= -_MARGIN
        return near and self.worst_loss < _RULED_OUT

    @property
    def cheaper(self) -> bool:
        return self.tokens.sign < 0 and -(self.tokens.value or 0) >= self.least_saving

    @property
    def better(self) -> bool:
        more_accurate = self.merit.sign > 0 and self.cheaper_when_right
        return more_accurate or (self.cheaper and self.as_accurate)


def player_for(decision: str | None) -> str:
    """The one that it recommends, and the tuned model where it recommends none."""
    return decision if decision in ("classifier", "prompt", "base") else "tuned"


def decide(
    players: Players, classes: Sequence[ClassAccuracy], is_right: str = "is right"
) -> tuple[Decision, str]:
    """The decision and its sentence. There are `base`, `prompt`, `tuned`, and any of `NAMES`."""
    if (count := min(map(len, players.values()))) < FEWEST_PAIRS:
        return "unclear", (
            f"It is unclear what to use: {counted(count, 'held-out task')} are too few to tell, so "
            "give more rows or more minutes."
        )
    lost = {name: [row["class"] for row in classes if name in row["lost_by"]] for name in players}
    decision, lead = _among_models(players, lost)
    name = player_for(decision)
    if "classifier" in players and not lost["classifier"]:
        gaps = [_Gap.of(players, "classifier", other) for other in ("tuned", "prompt", "base")]
        if all(gap.as_accurate or gap.merit.sign > 0 for gap in gaps):
            decision = name = "classifier"
            lead = "Use the linear classifier, which does as well with no language model"
    if "commonest" in players and _Gap.of(players, name, "commonest").merit.sign <= 0:
        able = [one for one in players if _Gap.of(players, one, "commonest").merit.sign > 0]
        if not able:
            return "none", _nothing_works(players, is_right)
        name = max(able, key=lambda one: (not lost[one], fmean(merits(players[one]))))
        decision = "unclear" if lost[name] else "model" if name == "tuned" else cast(Decision, name)
        lead = f"Use {_named(players, name)}, the best of those that beat the commonest answer"
        if lost[name]:
            lead = f"It is unclear what to use, since {NAMES[name]} {_fails(lost[name])}"
    subject = NAMES[name] if decision == "unclear" else "it"
    summary = f"{lead}: {subject} {result(players, name, is_right)}."
    if not _is_graded(players):
        return decision, f"{summary} With no answers, accuracy is unknown."
    return decision, summary if decision == "unclear" else summary + _doubt(players, name)


def result(players: Players, name: str, is_right: str) -> str:
    """Such as “is right on 80% of 300 held-out rows, at 12 tokens a reply”."""
    records = players[name]
    merit, rows = fmean(merits(records)), counted(len(records), "held-out row")
    said = f"{is_right} on {merit:.0%} of" if _is_graded(players) else f"earns {merit:.2f} on"
    tokens = fmean(record["tokens"] for record in records)
    return f"{said} {rows}, at {tokens:.0f} tokens a reply" if tokens else f"{said} {rows}"


def prompt_of(records: Sequence[Record]) -> Prompt:
    return cast(Prompt, records[0]["prompt"])


def _among_models(players: Players, lost: Mapping[str, Sequence[str]]) -> tuple[Decision, str]:
    tuned, prompt = (_Gap.of(players, name, "base") for name in ("tuned", "prompt"))
    between = _Gap.of(players, "tuned", "prompt")
    graded = _is_graded(players)
    ever_right = {name: not graded or any(correct(players[name])) for name in players}
    model_works = tuned.better and not lost["tuned"] and ever_right["tuned"]
    # A prompt cannot be blamed for a class that the base model lacks as well.
    prompt_works = (
        prompt.better and set(lost["prompt"]) <= set(lost["base"]) and ever_right["prompt"]
    )
    if model_works and (not prompt_works or between.better or between.merit.sign > 0):
        return (
            "model",
            "Use the tuned model" if graded else "Use the tuned model, if you trust the reward",
        )
    why = "does no better" if model_works else _why_not(tuned, lost["tuned"])
    reverse = _Gap.of(players, "prompt", "tuned")
    if prompt_works and (not model_works or reverse.as_accurate or reverse.merit.sign > 0):
        return "prompt", f"Use {_named(players, 'prompt')}, since the tuned model {why}"
    if model_works:
        return "unclear", "It is unclear whether the tuned model or a prompt is better"
    if tuned.cheaper and tuned.merit.sign >= 0 and not (lost["tuned"] or tuned.as_accurate):
        return "unclear", (
            f"It is unclear what to use, since tuning may have cost up to {_points(tuned)} points"
        )
    return "base", f"Keep the base model, since the tuned one {why} and no prompt is worth using"


def _doubt(players: Players, name: str) -> str:
    """Where it has not been shown to be as accurate as every other player."""
    gaps = {other: _Gap.of(players, name, other) for other in players if other != name}
    other = max(gaps, key=lambda one: gaps[one].worst_loss)
    if gaps[other].worst_loss <= _MARGIN:
        return ""
    return f" It may be up to {_points(gaps[other])} points less accurate than {NAMES[other]}."


def _nothing_works(players: Players, is_right: str) -> str:
    usual, tuned = (fmean(merits(players[name])) for name in ("commonest", "tuned"))
    return (
        f"Use none of these: always giving the commonest answer {is_right} on {usual:.0%} of "
        f"{counted(len(players['tuned']), 'held-out row')}, and nothing clearly beats that (the "
        f"tuned model gets {tuned:.0%}). Check that the questions hold what "
        "their answers need, then try more rows, more minutes or a larger model."
    )


def _named(players: Players, name: str) -> str:
    if name != "prompt":
        return NAMES[name]
    return f"the base model with {RIVALS[prompt_of(players['prompt'])]}"


def _is_graded(players: Players) -> bool:
    return all(record["outcome"] != "scored" for record in players["base"])


def _points(gap: _Gap) -> str:
    return f"{100 * gap.worst_loss:.0f}"


def _fails(lost: Sequence[str]) -> str:
    others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
    return f"fails the class {quoted(lost[0], 40)}{others}"


def _why_not(tuned: _Gap, lost: Sequence[str]) -> str:
    if lost:
        return _fails(lost)
    if tuned.merit.sign < 0:
        return "is less accurate"
    if not tuned.as_accurate:
        return "may be less accurate"
    return "is never right" if tuned.cheaper else "saves too few tokens"
