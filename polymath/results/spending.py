"""Where a timed run's minutes went, what it learned from, and what would make it better."""

from typing import Literal, TypedDict

from polymath.runs.folder import Ending, Run
from polymath.runs.storage import Row

TARGETS = {
    "reference": "the file's answers",
    "working": "the file's working",
    "sampled": "the model's own shortest right replies",
}
_STAGES = {
    "probe": "reading, the audit and the probe",
    "race": "the race",
    "supervised": "supervised learning",
    "grpo": "GRPO",
    "rivals": "the rivals",
    "test": "the tuned model's test",
}
_SUPERVISED: dict[Ending | None, str] = {
    "time": "until the time was up",
    "passes": "as often as is of use",
    "solved": "until it was right on the validation rows",
    "stalled": "until validation stopped improving",
}
_GRPO: dict[Ending | None, str] = {
    "no signal": "GRPO stopped, since nearly every group's replies earned the same.",
    "stalled": "GRPO stopped when validation stopped improving.",
}
_NEARLY_SOLVED = 0.98

Help = Literal["minutes", "rows", "nothing"]
_ADVICE: dict[Help, str] = {
    "minutes": "More minutes should help, since it was still learning at the end.",
    "rows": "More minutes would add little. More rows should help.",
    "nothing": "Neither more minutes nor more rows would add much.",
}


class Spending(TypedDict):
    minutes: dict[str, float]  # by stage
    target: str
    race: dict[str, Row] | None  # each target's validation figures
    rows_learned: int
    rows: int  # in the training split
    passes: float
    ended: dict[str, Ending]  # by stage
    would_help: Help


def spending(run: Run) -> Spending | None:
    """Of a run that planned its own stages, once its supervised one has ended."""
    info, stage = run.info(), run.config().warmup
    if "rows_learned" not in info:
        return None
    seconds = {"probe": info["preparation"]["probe"]["seconds"], **info.get("spent", {})}
    return {
        "minutes": {name: round(seconds[name] / 60, 2) for name in _STAGES if name in seconds},
        "target": stage.source,
        "race": info.get("race"),
        "rows_learned": info["rows_learned"],
        "rows": info["training_rows"],
        "passes": round(stage.steps * stage.batch / info["examples"], 1),
        "ended": info["ended"],
        "would_help": _would_help(run),
    }


def sentences(spent: Spending) -> list[str]:
    said = []
    if race := spent["race"]:
        results = (
            f"{TARGETS[name]} {one['accuracy']:.0%} at {one['mean_tokens']:.0f} tokens"
            for name, one in race.items()
        )
        rows = race[spent["target"]]["n"]
        said.append(
            f"A short race on {rows} validation rows was won by {TARGETS[spent['target']]}: "
            f"{'; '.join(results)}."
        )
    said.append(
        f"It learned {TARGETS[spent['target']]} from {spent['rows_learned']:,} of "
        f"{spent['rows']:,} training rows, in {spent['passes']:g} passes, "
        f"{_SUPERVISED[spent['ended']['supervised']]}."
    )
    said += filter(None, [_GRPO.get(spent["ended"].get("grpo"))])
    stages = (f"{_STAGES[n]} {time:.1f}" for n, time in spent["minutes"].items() if time >= 0.05)
    return [*said, f"Minutes: {'; '.join(stages) or 'under one'}.", _ADVICE[spent["would_help"]]]


def _would_help(run: Run) -> Help:
    best, steps = run.info()["best"] or {}, len(run.steps())
    if (best.get("accuracy") or 0) >= _NEARLY_SOLVED:
        handover = (run.info().get("decision") or {}).get("handover") or {}
        return "rows" if handover.get("rows_needed") else "nothing"
    gaining = run.ended("grpo") in ("time", None) and 2 * best.get("step", 0) >= steps
    return "minutes" if run.ended("supervised") == "time" or gaining else "rows"
