"""Accuracy by class of answer and by category, where a mean would hide a loss."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from polymath.core.classes import answer_classes
from polymath.core.display import Table
from polymath.core.environment import Environment
from polymath.results import intervals
from polymath.results.records import Record
from polymath.results.summary import correct

_FEWEST_MISSED = 2  # a class that is missed just once may be bad luck
# An answer with this many tasks, and this share of them, must be right once whatever came before.
_MAIN_ANSWER, _MAIN_SHARE = 3, 0.05
_ROWS_SHOWN = 30

# Each player's accuracy in the task's format, and the players that have lost the class.
ClassAccuracy = TypedDict(
    "ClassAccuracy",
    {"by": str, "class": str, "n": int, "accuracy": dict[str, float], "lost_by": list[str]},
)


def by_class(env: Environment[Any], players: Mapping[str, Sequence[Record]]) -> list[ClassAccuracy]:
    """A row for each class, with each player's accuracy. All have played the same tasks."""
    if not env.has_gold:
        return []
    tasks = list(env.all_tasks())
    labels = {
        "answer": answer_classes(env, tasks),
        "category": {task.id: task.category for task in tasks if task.category},
    }
    places: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for at, record in enumerate(next(iter(players.values()))):
        for by, of_task in labels.items():
            if record["task"] in of_task:
                places[by, of_task[record["task"]]].append(at)
    marks = {name: correct(records) for name, records in players.items()}
    rows: list[ClassAccuracy] = []
    for (by, label), members in sorted(places.items()):
        flags = {name: [right[at] for at in members] for name, right in marks.items()}
        count = len(next(iter(marks.values())))
        main = by == "answer" and len(members) >= max(_MAIN_ANSWER, _MAIN_SHARE * count)
        rows.append(
            {
                "by": by,
                "class": label,
                "n": len(members),
                "accuracy": {name: round(sum(f) / len(f), 4) for name, f in flags.items()},
                "lost_by": [name for name, f in flags.items() if _lost(f, flags.get("base"), main)],
            }
        )
    return rows


def _lost(right: Sequence[bool], before: Sequence[bool] | None, main: bool) -> bool:
    """Never right, where that is no chance, or clearly under half as often right as before."""
    fewer = sum(before or ()) - sum(right)
    if not any(right):
        return fewer >= _FEWEST_MISSED or main
    halved = before is not None and fewer >= sum(right)
    return halved and intervals.paired_share(right, before or ()).sign < 0


def main_classes(rows: Sequence[ClassAccuracy], count: int) -> list[ClassAccuracy]:
    """Lost classes first, and then the largest."""
    return sorted(rows, key=lambda row: (not row["lost_by"], -row["n"]))[:count]


def class_table(rows: Sequence[ClassAccuracy], labels: Mapping[str, str]) -> Table:
    """`labels` names each player's column."""
    shown = main_classes(rows, _ROWS_SHOWN)
    cells = tuple(
        (
            f"{row['by']}: {row['class']:.60}",
            str(row["n"]),
            *(f"{row['accuracy'][name]:.0%}" for name in labels),
        )
        for row in rows
        if row in shown
    )
    some = f", {len(shown)} of {len(rows)}" if len(shown) < len(rows) else ""
    title = f"Accuracy by class, in the format{some}"
    return Table(title, ("", "Tasks", *labels.values()), cells)
