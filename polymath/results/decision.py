"""A run's decision, with all that it rests on, as `run.json` keeps it."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NotRequired, TypedDict, cast

from polymath.core.environment import Environment
from polymath.core.task import Settings
from polymath.results import handover
from polymath.results.breakdown import ClassAccuracy, by_class
from polymath.results.choice import NAMES, Decision, Players, decide, player_for, prompt_of, result
from polymath.results.comparison import compare, cut_off, on_shared_tasks
from polymath.results.handover import Handover
from polymath.results.prompts import Prompt, prompted
from polymath.results.records import Record, as_records
from polymath.results.summary import Summary, summarise
from polymath.runs import shapes
from polymath.runs.folder import Run
from polymath.runs.storage import Row, read_lines

# Each player's file among a run's evaluations.
PLAYERS = {
    "tuned": "final",
    "warmup": "warmup",
    "classifier": "classifier",
    "prompt": "prompt",
    "base": "base",
    "commonest": "commonest",
}
AGREEMENT = "agreement with the teacher"
_GAINS = {
    "warmup": ("warmup", "base"),
    "grpo": ("tuned", "warmup"),
    "over_base": ("tuned", "base"),
    "over_prompt": ("tuned", "prompt"),
}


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
    # A run of format 2 has none of these.
    evidence: NotRequired[list[str]]
    accuracy_is: NotRequired[str]
    handover: NotRequired[Handover | None]  # the recommended player's
    tuned_handover: NotRequired[Handover | None]


def recommended(run: Run, env: Environment[Any]) -> str:
    """The player whose replies `weigh` will need on validation rows, beside the tuned model's."""
    scored = _scored(_played(run))
    return player_for(decide(_rivals(scored), by_class(env, scored))[0])


def weigh(run: Run, env: Environment[Any]) -> SavedDecision:
    """What a run that has played its closing comparison keeps as its decision."""
    played = _played(run)
    scored, taught = _scored(played), any("taught" in t.provenance for t in env.tasks("test"))
    is_right = "agrees with the teacher" if taught else "is right"
    classes = by_class(env, scored)
    decision, summary = decide(_rivals(scored), classes, is_right)
    results = {
        name: cast(Summary, {**summarise(records, env.metrics), "split": "test", "seed": 0})
        for name, records in played.items()
    }
    target = run.config().evaluation.accuracy
    handovers = {name: _handover(run, name, records, target) for name, records in played.items()}
    chosen = handovers[player_for(decision)]
    if chosen and decision not in ("none", "unclear"):
        summary += f" {handover.sentence(chosen, is_right.removeprefix('is '))}"
    pairs = zip(*on_shared_tasks(played["base"], played["tuned"]), strict=True)
    saved = round(fmean([a["prompt_tokens"] - b["prompt_tokens"] for a, b in pairs] or [0]))
    best = prompt_of(played["prompt"])
    asked = prompted(env, best, Settings())
    gains = {key: compare(played[a], played[b]) for key, (a, b) in _GAINS.items()}
    return {
        "decision": decision,
        "summary": summary,
        "evidence": _evidence(_rivals(scored), classes, is_right, saved, bool(env.briefing)),
        "accuracy_is": AGREEMENT if taught else "accuracy",
        "handover": chosen,
        "tuned_handover": handovers["tuned"],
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


def recommended_episodes(run: Run) -> list[Record]:
    """A decided run's, on the test tasks."""
    player = player_for(run.info()["decision"]["decision"])
    return as_records(read_lines(run.evaluation_file(PLAYERS[player]), shapes.episode))


def handover_at(run: Run, accuracy: float | None) -> Handover | None:
    """What a decided run would have, had it been asked for that accuracy. None: its own."""
    saved: Handover | None = run.info()["decision"].get("handover")
    if not (saved and accuracy):
        return saved
    return _handover(run, saved["player"], recommended_episodes(run), accuracy)


def _played(run: Run) -> Players:
    every = {name: read_lines(run.evaluation_file(file)) for name, file in PLAYERS.items()}
    return {name: as_records(rows) for name, rows in every.items() if rows}


def _scored(played: Players) -> Players:
    failed = {r["task"] for records in played.values() for r in records if r["reward"] is None}
    return {name: [r for r in rows if r["task"] not in failed] for name, rows in played.items()}


def _rivals(players: Players) -> Players:
    return {name: records for name, records in players.items() if name in NAMES}


def _handover(run: Run, name: str, test: Sequence[Record], target: float) -> Handover | None:
    validation = as_records(read_lines(run.calibration_file(PLAYERS[name])))
    return handover.handover(name, target, validation, test) if validation else None


def _evidence(
    players: Players, classes: Sequence[ClassAccuracy], is_right: str, saved: int, briefed: bool
) -> list[str]:
    said = []
    for name, records in players.items():
        if records:
            line = f"{NAMES[name].capitalize()} {result(players, name, is_right)}"
            asked = fmean(record["prompt_tokens"] for record in records)
            is_model = name in ("tuned", "prompt", "base")
            line = (
                f"{line} and {asked:.0f} a prompt." if is_model else f"{line.partition(', at')[0]}."
            )
            said.append(line + cut_off("it", records))
    for row in (row for row in classes if row["by"] == "rows"):
        accuracy = row["accuracy"]["tuned"] or 0
        said.append(
            f"Of {row['n']:,} {row['class']} rows, the tuned model {is_right} on {accuracy:.0%}."
        )
    if saved:
        what = "the teacher's prompt" if briefed else "the file's tools, labels or fields"
        said.append(
            f"The base model is told {what}, in {saved:,} tokens a request that the tuned model "
            "does without."
        )
    return said
