"""The final table of the pipeline: phase 1, SEAL and its controls on the same test problems."""

from collections.abc import Mapping, Sequence

from polymath.core.display import Block, Table, Text
from polymath.core.environment import Metric
from polymath.results.comparison import compare
from polymath.results.records import as_records
from polymath.results.summary import summarise
from polymath.results.tables import difference_table, summary_table
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.storage import Row

METHODS = {"seal": "SEAL", "shortest": "Shortest sample", "grpo": "Strict GRPO"}


def study(runs: Mapping[str, Run], metrics: Sequence[Metric]) -> Row:
    """One seed's figures, under strict rules. Each method is paired with phase 1."""
    before = {name: as_records(rows) for name, rows in runs["seal"].evaluations().items()}
    del before["final"]
    after = {
        label: as_records(runs[method].evaluations()["final"]) for method, label in METHODS.items()
    }
    evaluations = {**{EVALUATIONS[name]: rows for name, rows in before.items()}, **after}
    rows = {label: summarise(records, metrics) for label, records in evaluations.items()}
    paired = {}
    for method, label in METHODS.items():
        pair = compare(after[label], before["start"], (label, "phase 1"))
        start_tokens = rows[EVALUATIONS["start"]]["mean_tokens"]
        saved = -(pair["mean_tokens"] or 0) / start_tokens if start_tokens else 0.0
        paired[label] = {
            **{key: value for key, value in pair.items() if key != "changed"},
            "tokens_saved": round(saved, 4) + 0.0,  # adding 0.0 drops a -0.0
            "training_seconds": round(runs[method].training_seconds()),
        }
    # Phase 1 comes first, so that a method which kept no change does not win the tie.
    best = {EVALUATIONS["start"]: runs["seal"].validations()[0]}
    best |= {label: runs[method].info()["best"] for method, label in METHODS.items()}
    config = runs["seal"].config()
    return {
        "seed": config.seed,
        "model": config.model,
        "tasks_hash": runs["seal"].info()["tasks_hash"],
        "rows": rows,
        "paired": paired,
        "validation_reward": {label: line["reward"] for label, line in best.items()},
        "best_by_validation": max(best, key=lambda k: (best[k]["reward"], -best[k]["tokens"])),
        "acceptance_by_round": [row["acceptance_rate"] for row in runs["seal"].steps()],
    }


def study_blocks(seeds: Sequence[Row], metrics: Sequence[Metric]) -> list[Block]:
    """Seeds stand apart: they share their test problems, so pooling would overstate certainty."""
    blocks: list[Block] = []
    for seed in seeds:
        rates = ("none" if rate is None else f"{rate:.0%}" for rate in seed["acceptance_by_round"])
        verdicts = tuple((label, pair["verdict"]) for label, pair in seed["paired"].items())
        blocks += [
            Text(f"Seed {seed['seed']}", f"{seed['model']}, under strict rules."),
            summary_table(seed["rows"], metrics),
            difference_table("Each method minus phase 1, on the same tasks", seed["paired"]),
            Table("Verdicts", ("Method", "Against phase 1"), verdicts),
            Text("Best by validation", seed["best_by_validation"]),
            Text("Edits accepted by round", ", ".join(rates)),
        ]
    effects = tuple(
        (
            f"Seed {seed['seed']}",
            *(
                f"{pair['tokens_saved']:z.0%} saved, {100 * pair['accuracy']:+z.1f} points, "
                f"{pair['training_seconds']} s"
                for pair in seed["paired"].values()
            ),
        )
        for seed in seeds
    )
    title = "Tokens saved, change in accuracy and training time, against phase 1"
    return [*blocks, Table(title, ("", *METHODS.values()), effects)]
