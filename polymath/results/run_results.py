"""A run's closing comparison, from its saved episodes."""

from polymath.core.display import Block, Text
from polymath.core.environment import Metric
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.results.comparison import compare, run_differences
from polymath.results.rescoring import strict_verdicts
from polymath.results.summary import summarise
from polymath.results.tables import difference_table, summary_table
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.home import is_bundled
from polymath.runs.recipe import Recipe
from polymath.runs.storage import Row

DIFFERENCES = "How much the tuned model differs from each, on the same tasks"
NO_STEP = "GRPO did not run, so the tuned model is the supervised warm-up."
TAUGHT = "What the reward taught"
PROTOCOL_WARMUP = (
    "The warm-up imitated a wordy script that writes valid actions and often loses. "
    "Only a few of its replies are short."
)
FORMAT_WARMUP = (
    "The warm-up taught only the format. It imitated the model's own replies, right or wrong, "
    "after asking it to explain in detail. Many of them pass the token limit."
)


def run_results(run: Run) -> Row:
    """`rows`: each evaluation's summary. `paired`: the final adapter against each other row."""
    evaluations = run.evaluations()
    metrics = metrics_of(run.config().env)
    rows = {
        name: {"label": EVALUATIONS[name], **summarise(records, metrics)}
        for name, records in evaluations.items()
    }
    final = evaluations.pop("final", None)
    paired = {
        name: compare(final, records, ("The tuned model", f"“{EVALUATIONS[name]}”"))
        for name, records in evaluations.items()
        if final
    }
    for comparison in paired.values():
        comparison["changed"] = [
            {"task": task["task"], "change": task["change"]} for task in comparison["changed"]
        ]
    return {"rows": rows, "paired": paired}


def result_blocks(run: Run) -> list[Block]:
    """The same, to be drawn. Empty until the run has been tested."""
    results = run_results(run)
    if not results["rows"]:
        return []
    rows = {row["label"]: row for row in results["rows"].values()}
    blocks: list[Block] = [summary_table(rows, metrics_of(run.config().env))]
    if paired := {EVALUATIONS[name]: pair for name, pair in results["paired"].items()}:
        verdicts = [
            " ".join([f"Against “{label}”:", pair["verdict"], *pair["caveats"]])
            for label, pair in paired.items()
        ]
        if run.info()["best"]["step"] == 0:
            verdicts.append(about_unchanged(run))
        verdicts += strict_verdicts(run.evaluations()["final"], "The tuned model")
        blocks.append(difference_table(DIFFERENCES, paired))
        blocks.append(Text("Verdicts", "\n".join(verdicts)))
    blocks += [Text("The warm-up", line) for line in about_warmup(run)]
    if (learning := run.info().get("learning")) and len(learning["curve"]) == len(run.steps()):
        blocks.insert(0, Text(TAUGHT, learning["summary"]))
    return blocks


def metrics_of(env: str) -> tuple[Metric, ...]:
    """A run's results still open once its environment is uninstalled."""
    try:
        return get_environment(env).metrics
    except InputError:
        return ()


def final_episodes(first: Run, second: Run) -> dict[str, list[Row]]:
    """What two finished runs' adapters played on their test splits, by each run's name."""
    if first == second:
        raise InputError("Those are the same run. Choose two different ones.")
    for run in (first, second):
        if run.status() != "finished" or "final" not in run.evaluations():
            raise InputError(f"Run {run.name} has no results yet. Let it finish, or resume it.")
    names = [first.name, second.name + " (second)" * (first.name == second.name)]
    return {n: run.evaluations()["final"] for n, run in zip(names, (first, second), strict=True)}


def compare_runs(first: Run, second: Run) -> Row:
    """From their saved episodes, so no model is loaded."""
    played = final_episodes(first, second)
    ours, theirs = played
    paired = compare(played[ours], played[theirs], (f"“{ours}”", f"“{theirs}”"))
    paired["caveats"] += run_differences([first.info(), second.info()])
    rows = {name: summarise(rows, metrics_of(rows[0]["env"])) for name, rows in played.items()}
    return {"rows": rows, "paired": paired, "verdict": paired["verdict"]}


def about_warmup(run: Run) -> list[str]:
    """What a gain over the warm-up must be read with."""
    config = run.config()
    if config.warmup.source != "protocol":
        return []
    return [PROTOCOL_WARMUP if get_environment(config.env).novice else FORMAT_WARMUP]


def about_unchanged(run: Run) -> str:
    rounded = " The bundled copy is rounded to 16 bits, which changes a few of its replies."
    return unchanged(run.config()) + rounded * (is_bundled(run) and run.adapter.is_dir())


def unchanged(config: Recipe) -> str:
    if not (config.stage.steps or config.start):
        return NO_STEP
    if config.stage.kind == "seal":
        return "No edit helped, so the tuned model is the phase 1 model."
    before = "phase 1" if config.start else "the warm-up"
    return f"Training never beat {before} in validation, so the tuned model is {before}."
