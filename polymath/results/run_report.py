"""The report of a run, or of two, from their saved files. No model is loaded."""

from dataclasses import replace

from polymath.envs import environment_names, get_environment
from polymath.errors import InputError
from polymath.results import mistakes
from polymath.results.comparison import compare, run_differences
from polymath.results.decision import AGREEMENT, SavedDecision, recommended_episodes
from polymath.results.diagnosis import diagnose
from polymath.results.records import as_records
from polymath.results.report import TUNED, Evaluations, Report, evaluations_report, result_of
from polymath.results.rescoring import strict_verdicts
from polymath.results.spending import sentences, spending
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.home import is_bundled
from polymath.runs.storage import Row

NO_STEP = "GRPO did not run, so the tuned model is the supervised warm-up."
_TAUGHT = "Accuracy here is agreement with the teacher, whose own mistakes it cannot show."
_PROTOCOL_WARMUP = (
    "The warm-up imitated a wordy script that writes valid actions and often loses. "
    "Only a few of its replies are short."
)
_FORMAT_WARMUP = (
    "The warm-up taught only the format. It imitated the model's own replies, right or wrong, "
    "after asking it to explain in detail. Many of them pass the token limit."
)


def run_report(run: Run) -> Report:
    """Of any run, finished or not. Its JSON is that of `shorten`, `train` and `runs DIR`."""
    info, config, status = run.info(), run.config(), run.status()
    preparation = info.get("preparation") or {}
    report = closing_report(run)
    symptoms = diagnose(run.metrics(), run.validations())
    warnings = [symptom.message for symptom in symptoms]
    if config.evaluation.decide:
        # The gains say whether GRPO added anything, which a solved task leaves it no room for.
        warnings = [symptom.message for symptom in symptoms if symptom.kind != "no_learning"]
        report = replace(report, decision="unclear", details={"players": {}, "handover": None})
        if status == "finished" and info.get("decision"):
            report = _decided(report, run, info["decision"])
            warnings = warnings if run.steps() or config.adaptive else [NO_STEP]
        else:
            report = replace(report, summary=f"The run is {status}, so there is no decision yet.")
        warnings = [*preparation.get("warnings", ()), *info["notes"], *warnings]
    caveats = list(dict.fromkeys([*_about_reward(run), *report.caveats, *warnings]))
    notes = [note for note in info["notes"] if note not in caveats]
    details = {
        **report.details,
        "run": str(run.path),
        "env": config.env,
        "model": config.model,
        "status": status,
        "seconds": info["seconds"],
        "probe": preparation.get("probe"),
        "audit": preparation.get("audit"),
        "notes": info["notes"],
        "warnings": warnings,
        "results": _results(report),
    }
    return replace(report, caveats=caveats, notes=notes, details=details)


def closing_report(run: Run) -> Report:
    """The part that comes from the closing comparison alone, without the run's own messages."""
    evaluations = run_evaluations(run)
    waiting = f"The run is {run.status()}, so there is no verdict yet."
    if not evaluations:
        return Report(waiting)
    # A decision's rivals are meant to play fewer tasks, and its evidence says how many.
    report = evaluations_report(evaluations, sampled=run.config().evaluation.decide)
    if not (final := evaluations.get(EVALUATIONS["final"])):
        return Report(waiting, players=report.players, metrics=report.metrics)
    caveats = [*strict_verdicts(final, TUNED), *report.caveats]
    if run.info()["best"]["step"] == 0:
        caveats.append(_about_unchanged(run))
    elif not run.config().start and (warmup := evaluations.get(EVALUATIONS["warmup"])):
        added = compare(final, warmup, ("It", "its warm-up"))["verdict"]
        caveats.append(f"What GRPO added to the warm-up ({result_of(warmup)}): {added}")
    return replace(report, caveats=[*caveats, *about_warmup(run)])


def runs_report(first: Run, second: Run) -> Report:
    """Its JSON is that of `polymath compare`."""
    differences = run_differences([first.info(), second.info()])
    report = evaluations_report(final_episodes(first, second))
    (pair,) = report.paired.values()
    paired = {**pair, "caveats": pair["caveats"] + differences}
    details = {"rows": report.players, "paired": paired, "verdict": pair["verdict"]}
    return replace(report, caveats=[*report.caveats, *differences], details=details)


def run_evaluations(run: Run) -> Evaluations:
    """With the tuned model first."""
    saved = run.evaluations()
    return {EVALUATIONS[name]: as_records(saved[name]) for name in reversed(saved)}


def final_episodes(first: Run, second: Run) -> Evaluations:
    """What two finished runs' adapters played on their test splits, by each run's name."""
    if first == second:
        raise InputError("Those are the same run. Choose two different ones.")
    played: Evaluations = {}
    for run in (first, second):
        final = run.evaluations().get("final")
        if run.status() != "finished" or not final:
            raise InputError(f"Run {run.name} has no results yet. Let it finish, or resume it.")
        played[f"{run.name} (second)" if run.name in played else run.name] = as_records(final)
    return played


def about_warmup(run: Run) -> list[str]:
    """What a gain over the warm-up must be read with."""
    config = run.config()
    if config.warmup.source != "protocol" or config.env not in environment_names():
        return []
    return [_PROTOCOL_WARMUP if get_environment(config.env).novice else _FORMAT_WARMUP]


def _decided(report: Report, run: Run, saved: SavedDecision) -> Report:
    gains, spent = saved["gains"], spending(run)
    if not run.steps():
        gains = gains | {"grpo": dict.fromkeys(gains["grpo"]) | {"n": 0, "verdict": NO_STEP}}
    played = recommended_episodes(run)
    wrong, confused = mistakes.mistakes(played), mistakes.confusions(played)
    taught = saved.get("accuracy_is") == AGREEMENT
    more = {"gains": gains, "mistakes": wrong, "confusions": confused, "training": spent}
    return replace(
        report,
        summary=saved["summary"],
        decision=saved["decision"],
        evidence=saved.get("evidence", ()),
        training=sentences(spent) if spent else (),
        caveats=[*([_TAUGHT] if taught else []), *_in_any_format(saved), *report.caveats],
        classes=saved["by_class"],
        prompt=saved["best_prompt"] if saved["decision"] == "prompt" else None,
        handover=saved.get("handover"),
        mistakes=mistakes.tables(wrong, confused),
        taught=taught,
        details={"handover": None, **saved, **more},
    )


def _in_any_format(saved: SavedDecision) -> list[str]:
    """The charts count any format, and would seem to contradict the decision."""
    players = [saved["players"][name] for name in ("tuned", "base", "prompt")]
    if all(player["accuracy"] == player["accuracy_any_format"] for player in players):
        return []
    tuned, base, prompt = (player["accuracy_any_format"] or 0 for player in players)
    return [
        "The decision counts a reply as right only in the task's format. In any format, the tuned "
        f"model is right on {tuned:.0%}, the base model on {base:.0%}, and the best prompt on "
        f"{prompt:.0%}."
    ]


def _about_reward(run: Run) -> list[str]:
    info, said = run.info(), []
    audit = (info.get("preparation") or {}).get("audit") or {}
    if audit.get("passed") is False:
        said.append(f"The reward failed its audit. {audit['verdict']}")
    if run.config().problem.rules == "classic":
        said.append("It was trained on classic rules, which pay for wrong replies.")
    if (learning := info.get("learning")) and len(learning["curve"]) == len(run.steps()):
        said.append(f"What the reward taught: {learning['summary']}")
    return said


def _about_unchanged(run: Run) -> str:
    config = run.config()
    if not (config.stage.steps or config.start):
        said = NO_STEP
    elif config.stage.kind == "seal":
        said = "No edit helped, so the tuned model is the phase 1 model."
    else:
        before = "phase 1" if config.start else "the warm-up"
        said = f"Training never beat {before} in validation, so the tuned model is {before}."
    if is_bundled(run) and run.adapter.is_dir():
        said += " The bundled copy is rounded to 16 bits, which changes a few of its replies."
    return said


def _results(report: Report) -> Row:
    """Each evaluation's summary, and the tuned model against each other one, by their files."""
    rows, paired = {}, {}
    for name, label in EVALUATIONS.items():
        if label in report.players:
            rows[name] = {"label": label, **report.players[label]}
        if pair := report.paired.get(label):
            changed = [{"task": one["task"], "change": one["change"]} for one in pair["changed"]]
            paired[name] = {**pair, "changed": changed}
    return {"rows": rows, "paired": paired}
