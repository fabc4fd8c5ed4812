"""What a comparison comes to: one sentence, its caveats, and two charts."""

from collections.abc import Mapping, Sequence
from functools import partial

import plotly.graph_objects as go

from polymath.core.task import DIFFICULTIES
from polymath.results.breakdown import main_classes
from polymath.results.comparison import compare, cut_off, on_shared_tasks
from polymath.results.decision_report import PLAYERS, run_decision
from polymath.results.run_results import about_unchanged, about_warmup
from polymath.results.summary import correct_any_format, summarise
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.storage import Row
from polymath.ui.figures.results import accuracy_against_tokens, accuracy_by_class
from polymath.ui.markup import render

Evaluations = dict[str, list[Row]]  # saved episodes by label; the first is compared with the rest

_CLASSES_DRAWN = 8
_NAMES = {
    EVALUATIONS["final"]: "The tuned model",
    EVALUATIONS["base"]: "the base model",
    EVALUATIONS["start"]: "the phase 1 model",
}


def run_evaluations(run: Run) -> Evaluations:
    saved = run.evaluations()
    return {EVALUATIONS[name]: saved[name] for name in reversed(saved)}


def baseline(evaluations: Evaluations) -> str:
    """The row that the first is to be read against."""
    others = list(evaluations)[1:] or list(evaluations)
    return next((EVALUATIONS[n] for n in ("start", "base") if EVALUATIONS[n] in others), others[0])


def decision(
    evaluations: Evaluations, run: Run | None, notes: Sequence[str] = (), terms: str = ""
) -> str:
    """`run` is given where these are its own episodes, as it played them."""
    draw = partial(render, "decision", terms=terms)
    if run and run.config().evaluation.decide:
        saved = run_decision(run)
        prompt = saved["best_prompt"] if saved["decision"] == "prompt" else None
        caveats = [*notes, *_how_sure(saved), *saved["warnings"]]
        return draw(sentence=saved["summary"], caveats=caveats, prompt=prompt)
    labels = next(iter(evaluations)), baseline(evaluations)
    first, second = (evaluations[label] for label in labels)
    names = [_NAMES.get(label, f"“{label}”") for label in labels]
    pair = compare(first, second, (names[0], names[1]))
    ours, theirs = (_result(side, pair["mostly_format"]) for side in on_shared_tasks(first, second))
    cut = "".join(map(cut_off, names, on_shared_tasks(first, second)))
    claim = pair["verdict"].removesuffix(cut).removesuffix(".")
    sentence = f"{claim} ({ours}, against {theirs}).{cut}"
    caveats = [*notes, *pair["caveats"], *_tiers_lost(first, second)]
    if run and run.info()["best"]["step"] == 0:
        caveats.append(about_unchanged(run))
    elif run and not run.config().start and (warmup := evaluations.get(EVALUATIONS["warmup"])):
        added = compare(first, warmup, ("It", "its warm-up"))["verdict"]
        caveats.append(f"What GRPO added to the warm-up ({_result(warmup)}): {added}")
    caveats += about_warmup(run) if run else []
    return draw(sentence=sentence, caveats=caveats, prompt=None)


def charts(evaluations: Evaluations, run: Run | None) -> list[go.Figure]:
    drawn = {k: rows for k, rows in evaluations.items() if k != EVALUATIONS["last"]}
    summaries = {label: summarise(records) for label, records in drawn.items()}
    saved = run_decision(run).get("by_class") if run and run.config().evaluation.decide else None
    classes = _saved_classes(saved) if saved else _classes(drawn)
    return [accuracy_against_tokens(summaries), accuracy_by_class(list(drawn), classes)]


def _how_sure(saved: Row) -> list[str]:
    gain = saved.get("gains", {}).get("over_base", {})
    if not gain.get("accuracy_ci"):
        return []
    low, high = (f"{100 * bound:+z.0f}" for bound in gain["accuracy_ci"])
    return [
        f"With {gain['n']} tasks, the tuned model's accuracy could be anywhere from {low} to "
        f"{high} points against the base model's (95% interval). A longer run tests on more."
    ]


def _tiers_lost(first: Sequence[Row], second: Sequence[Row]) -> list[str]:
    """A mean can hide a clear loss on the harder tasks."""
    lost, (first, second) = [], on_shared_tasks(first, second)
    for tier in DIFFICULTIES:
        one, other = ([r for r in side if r["difficulty"] == tier] for side in (first, second))
        if one and other and len(one) < len(first):
            gap = compare(one, other)["accuracy_any_format_ci"]
            if gap and gap[1] < 0:
                ours, theirs = (_result(side, any_format=True) for side in (one, other))
                lost.append(f"On {tier} tasks it is less accurate: {ours}, against {theirs}.")
    return lost


def _result(records: Sequence[Row], any_format: bool = False) -> str:
    summary = summarise(records)
    if not summary["n"]:
        return "nothing scored"
    any_format = any_format or not summary["format_asked"]
    right = summary["accuracy_any_format" if any_format else "accuracy"]
    merit = f"reward {summary['mean_reward']:.2f}" if right is None else f"{right:.0%} right"
    merit += " in any format" if any_format and right is not None else ""
    return f"{merit} at {summary['mean_tokens']:.0f} tokens"


def _saved_classes(rows: Sequence[Row]) -> dict[str, Mapping[str, float]]:
    return {
        f"{row['by']}: {row['class']:.24} ({row['n']})": {
            EVALUATIONS[file]: row["accuracy"][name] for name, (file, _) in PLAYERS.items()
        }
        for row in main_classes(rows, _CLASSES_DRAWN)
    }


def _classes(evaluations: Evaluations) -> dict[str, Mapping[str, float]]:
    """By difficulty, where a run has saved no classes of its own."""
    classes: dict[str, Mapping[str, float]] = {}
    for tier in DIFFICULTIES:
        graded = {
            label: [r for r in rows if r["difficulty"] == tier and r["outcome"] != "scored"]
            for label, rows in evaluations.items()
        }
        if count := len(next(iter(graded.values()))):
            right = {label: correct_any_format(rows) for label, rows in graded.items() if rows}
            classes[f"{tier} ({count})"] = {k: sum(one) / len(one) for k, one in right.items()}
    return classes
