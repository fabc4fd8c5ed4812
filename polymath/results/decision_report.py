"""A run's decision with its evidence: as the object that `shorten` gives, and drawn."""

from typing import Any

from polymath.core.display import Block, Text
from polymath.core.environment import Environment
from polymath.core.task import Settings
from polymath.results.breakdown import by_class, class_table
from polymath.results.comparison import compare, cut_off
from polymath.results.decision import decide
from polymath.results.diagnosis import diagnose
from polymath.results.parts import field_tables
from polymath.results.prompts import prompted
from polymath.results.run_results import NO_STEP
from polymath.results.summary import summarise
from polymath.results.tables import difference_table, summary_table
from polymath.runs.folder import Run
from polymath.runs.storage import Row, read_lines

# Each player's file among a run's evaluations, and its label.
PLAYERS = {
    "base": ("base", "Base"),
    "prompt": ("prompt", "Best prompt"),
    "warmup": ("warmup", "Warm-up"),
    "tuned": ("final", "Tuned"),
}
_STAGES = {
    "warmup": ("warmup", "base", "Warm-up, over base"),
    "grpo": ("tuned", "warmup", "GRPO, over warm-up"),
    "over_base": ("tuned", "base", "Tuned, over base"),
    "over_prompt": ("tuned", "prompt", "Tuned, over prompt"),
}


def weigh(run: Run, env: Environment[Any]) -> Row:
    """What a run that has played its closing comparison keeps as its decision."""
    played = {name: read_lines(run.evaluation_file(file)) for name, (file, _) in PLAYERS.items()}
    failed = {r["task"] for records in played.values() for r in records if r["reward"] is None}
    scored = {name: [r for r in rows if r["task"] not in failed] for name, rows in played.items()}
    classes = by_class(env, scored)
    decision, summary = decide(scored, classes)
    results = {
        name: {**summarise(records, env.metrics), "split": "test", "seed": 0}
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
    best = played["prompt"][0]["prompt"]
    asked = prompted(env, best, Settings())
    gains = {key: compare(played[a], played[b]) for key, (a, b, _) in _STAGES.items()}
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


def run_decision(run: Run) -> Row:
    """The saved decision, with all that was noticed on the way to it."""
    info, status = run.info(), run.status()
    before = info.get("preparation") or {}
    # The gains say whether GRPO added anything, which a solved task leaves it no room for.
    found = diagnose(run.metrics(), run.validations())
    findings = [finding.message for finding in found if finding.kind != "no_learning"]
    waiting = {
        "decision": "unclear",
        "summary": f"The run is {status}, so there is no decision yet.",
        "players": {},
    }
    saved = info.get("decision") if status == "finished" else None
    if saved and not run.steps():
        nothing = dict.fromkeys(saved["gains"]["grpo"]) | {"n": 0, "verdict": NO_STEP}
        saved, findings = saved | {"gains": saved["gains"] | {"grpo": nothing}}, [NO_STEP]
    return {
        **(saved or waiting),
        "run": str(run.path),
        "env": info["config"]["env"],
        "model": info["config"]["model"],
        "status": status,
        "seconds": info["seconds"],
        **{key: before.get(key) for key in ("probe", "audit")},
        "warnings": [*before.get("warnings", ()), *info["notes"], *findings],
    }


def decision_blocks(result: Row) -> list[Block]:
    blocks: list[Block] = [Text("Decision", result["summary"])]
    if result["warnings"]:
        blocks.append(Text("Warnings", "\n".join(result["warnings"])))
    if not result["players"]:
        return blocks
    if result["decision"] == "prompt":
        best = result["best_prompt"]
        turns = (f"User: {asked}\nAssistant: {said}" for asked, said in best["examples"])
        blocks.append(Text("The prompt", "\n".join([f"System: {best['system_prompt']}", *turns])))
    labels = {name: label for name, (_, label) in PLAYERS.items()}
    results = {**result["players"], "warmup": result["warmup"]}
    gains = {label: result["gains"][key] for key, (*_, label) in _STAGES.items()}
    gains = {label: gain for label, gain in gains.items() if gain["verdict"] != NO_STEP}
    summaries = {label: results[name] for name, label in labels.items()}
    blocks.append(summary_table(summaries))
    blocks.append(difference_table("What each stage added, on the same tasks", gains))
    blocks += field_tables(summaries)
    return blocks + [class_table(result["by_class"], labels)] * bool(result["by_class"])
