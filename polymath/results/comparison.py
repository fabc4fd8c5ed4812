"""Two evaluations on the same tasks, paired, and what may be concluded from them."""

from collections.abc import Collection, Sequence
from typing import Literal, TypedDict, cast

from polymath.core.display import counted
from polymath.results import intervals
from polymath.results.intervals import FEWEST_PAIRS, Estimate
from polymath.results.records import Record, clusters, rewards
from polymath.results.summary import Figures, correct, correct_any_format, flatten
from polymath.runs.storage import Row

_TERMS = {
    "env": "environments",
    "rules": "rules",
    "rules_version": "versions of the rules",
    "weights": "reward weights",
    "length_weight": "length weights",
    "judged_by": "judges",
    "tokenizer": "tokenizers",
}
NOT_IN_EPISODES = ("reward functions", "prompts")  # ways to differ that `compare` cannot see
_FEW_CUT_OFF = 0.03  # of the tasks, which is within what a verdict calls as accurate
_WORDS = {
    "accuracy": ("more accurate", "less accurate", "accuracy"),
    "format": ("better at the format", "worse at the format", "format"),
    "mean_reward": ("higher in reward", "lower in reward", "reward"),
    "mean_tokens": ("longer", "shorter", "length"),
}


class Change(TypedDict):
    """A task that only one side got right."""

    task: str
    question: str
    context: str | None
    change: Literal["gained", "lost"]
    first: Row
    second: Row


class Comparison(Figures):
    """Its figures are differences, over the `n` tasks that both sides were scored on."""

    verdict: str
    mostly_format: bool
    caveats: list[str]
    changed: list[Change]


def compare(
    first: Sequence[Record],
    second: Sequence[Record],
    names: tuple[str, str] = ("The first", "the second"),
    sampled: bool = False,
) -> Comparison:
    """Differences are the first less the second. `sampled`: one was meant to play fewer tasks."""
    ours, theirs = on_shared_tasks(first, second)
    pairs = list(zip(ours, theirs, strict=True))
    graded = [[r for r in side if r["outcome"] != "scored"] for side in (ours, theirs)]
    groups, graded_groups = clusters(ours), clusters(graded[0])
    in_any_format, right = ([*map(rule, graded)] for rule in (correct_any_format, correct))
    any_format = intervals.paired_share(in_any_format[0], in_any_format[1], graded_groups)
    differences = {
        "accuracy": intervals.paired_share(right[0], right[1], graded_groups),
        "accuracy_any_format": any_format,
        "mean_reward": reward_gap(ours, theirs),
        "mean_tokens": intervals.mean([a["tokens"] - b["tokens"] for a, b in pairs], groups),
        "format_error_rate": intervals.paired_share(
            [r["format_error"] for r in ours], [r["format_error"] for r in theirs], groups
        ),
    }
    format_asked = all(record.get("format_asked", True) for record in (*ours, *theirs))
    caveats = _caveats(first, second, len(pairs), sampled)
    mostly_format = _format_caveat(differences["accuracy"], any_format) if format_asked else []
    if format_asked:
        judged = {name: differences[name] for name in _WORDS if name in differences}
        rightness = correct
        if pairs and not graded[0]:
            del judged["accuracy"]
        if mostly_format:
            judged = {"format": judged["accuracy"], **judged, "accuracy": any_format}
            rightness = correct_any_format
        caveats += mostly_format
    else:
        judged = {"accuracy": any_format, "mean_tokens": differences["mean_tokens"]}
        differences |= dict.fromkeys(
            ("accuracy", "mean_reward", "format_error_rate"), Estimate(None)
        )
        rightness = correct_any_format
        caveats.append(
            "One side was asked for no format, so a right answer in any format counts on both."
        )
    verdict = _verdict(judged, len(pairs), names)
    if len(pairs) >= FEWEST_PAIRS:
        verdict += cut_off(names[0], ours) + cut_off(names[1], theirs)
    comparison = {
        "n": len(pairs),
        **flatten(differences),
        "verdict": verdict,
        "mostly_format": bool(mostly_format),
        "caveats": caveats,
        "changed": [
            {
                "task": a["task"],
                "question": a["question"],
                "context": a.get("context"),
                "change": "gained" if now else "lost",
                "first": _side(a),
                "second": _side(b),
            }
            for (a, b), now, was in zip(pairs, rightness(ours), rightness(theirs), strict=True)
            if now != was
        ],
    }
    return cast(Comparison, comparison)


def reward_gap(first: Sequence[Record], second: Sequence[Record]) -> Estimate:
    gaps = [a - b for a, b in zip(rewards(first), rewards(second), strict=True)]
    return intervals.mean(gaps, clusters(first))


def on_shared_tasks(
    first: Sequence[Record], second: Sequence[Record]
) -> tuple[list[Record], list[Record]]:
    others = {r["task_hash"]: r for r in second if r["reward"] is not None}
    ours = [r for r in first if r["reward"] is not None and r["task_hash"] in others]
    return ours, [others[record["task_hash"]] for record in ours]


def cut_off(name: str, records: Sequence[Record]) -> str:
    """A sentence to follow a verdict, where a limit may have cost this player its accuracy."""
    missed = sum(
        record["cut_short"] and record["outcome"] != "scored" and not right
        for record, right in zip(records, correct_any_format(records), strict=True)
    )
    if missed <= _FEW_CUT_OFF * len(records):
        return ""
    return (
        f" {name[:1].upper()}{name[1:]} hit a limit on {missed} of the {len(records)} tasks "
        "with no right answer yet, and those count as wrong."
    )


def _format_caveat(gap: Estimate, in_any_format: Estimate) -> list[str]:
    whole, left = gap.value or 0, in_any_format.value or 0
    if not gap.sign or left / whole >= 0.5:
        return []
    return [
        f"The gap in accuracy comes from format, or mostly so: it is {100 * whole:+z.0f} points, "
        f"and {100 * left:+z.0f} when any format counts."
    ]


def _side(record: Record) -> Row:
    return {key: record.get(key) for key in ("replies", "outcome", "reward", "tokens", "why")}


def _verdict(differences: dict[str, Estimate], pairs: int, names: tuple[str, str]) -> str:
    if not pairs:
        return "These cannot be compared, since they share no scored task."
    if pairs < FEWEST_PAIRS:
        shared = counted(pairs, "shared task")
        return f"There is no clear difference: too few to tell, with {shared}."
    clear = [_WORDS[name][gap.sign < 0] for name, gap in differences.items() if gap.sign]
    unclear = [_WORDS[name][2] for name, gap in differences.items() if not gap.sign]
    if not clear:
        return f"There is no clear difference in {_listed(unclear, 'or')} on {pairs} tasks."
    rest = f", with no clear difference in {_listed(unclear, 'or')}" if unclear else ""
    return f"{names[0]} is {_listed(clear, 'and')} than {names[1]} on {pairs} tasks{rest}."


def _listed(words: Sequence[str], joiner: str) -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else words[0]


def _caveats(
    first: Sequence[Record], second: Sequence[Record], pairs: int, sampled: bool
) -> list[str]:
    caveats = [
        f"These were made with different {term}: {first[0].get(key)} and {second[0].get(key)}."
        for key, term in _TERMS.items()
        if first[0].get(key) != second[0].get(key)
    ]
    if first[0].get("reply_format", "task") != second[0].get("reply_format", "task"):
        caveats.append("These were asked for different reply formats, which changes their tokens.")
    ours, theirs = ({record["task_hash"] for record in side} for side in (first, second))
    if not (ours >= theirs or theirs >= ours):
        caveats.append(f"These were made on different tasks. Only the {pairs} shared are compared.")
    elif ours != theirs and not sampled:
        caveats.append(f"One side played only {pairs} of the tasks, so only those are compared.")
    limits = {r["task_hash"]: (r["token_limit"], r["turn_limit"]) for r in second}
    if any(
        limits.get(r["task_hash"]) not in (None, (r["token_limit"], r["turn_limit"])) for r in first
    ):
        caveats.append("These were made with different token or turn limits.")
    if errors := sum(record["reward"] is None for record in (*first, *second)):
        failed = counted(errors, "episode")
        caveats.append(f"A judge or tool failed in {failed}. Those tasks are left out.")
    return caveats


def run_differences(infos: Sequence[Row], only: Collection[str] | None = None) -> list[str]:
    """Why the curves of these runs (their `run.json`s) cannot be read against each other."""
    aspects = {
        "environments": lambda info: info["config"]["problem"]["env"],
        "rules": lambda info: (info["config"]["problem"]["rules"], info["rules_version"]),
        "reward weights": lambda info: str(info["config"]["problem"]["weights"]),
        "length weights": lambda info: info.get("length_weight"),
        "reward functions": lambda info: str(info.get("reward", {}).get("functions")),
        "judges": lambda info: info["config"]["problem"]["judge"],
        "tasks": lambda info: (info["tasks_hash"], info["config"]["problem"]["difficulty"]),
        "prompts": lambda info: info["prompt_hash"],
        "tokenizers": lambda info: info["tokenizer"],
    }
    return [
        f"These runs used different {term}."
        for term, read in aspects.items()
        if only is None or term in only
        if len({read(info) for info in infos}) > 1  # type: ignore[no-untyped-call]
    ]
