"""Accuracy by class of answer and by category, where a mean would hide a loss."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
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
_ROWS_SHOWN = 12

# Each player's accuracy in the task's format, and the players that have lost the class.
ClassAccuracy = TypedDict(
    "ClassAccuracy",
    {"by": str, "class": str, "n": int, "accuracy": dict[str, float | None], "lost_by": list[str]},
)


def by_class(env: Environment[Any], players: Mapping[str, Sequence[Record]]) -> list[ClassAccuracy]:
    """A row for each class among the first player's tasks. The others may have played only some."""
    if not env.has_gold:
        return []
    tasks = list(env.all_tasks())
    ages = {task.id: "earlier" if "earlier" in task.provenance else "new" for task in tasks}
    answers = answer_classes(env, tasks)
    labels = {
        "answer": answers,
        # A column of that name may be the answer itself.
        "category": {t.id: t.category for t in tasks if t.category not in ("", answers.get(t.id))},
        "rows": ages if "earlier" in ages.values() else {},
    }
    first = next(iter(players.values()))
    members: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for record in first:
        for by, of_task in labels.items():
            if record["task"] in of_task:
                members[by, of_task[record["task"]]].append(record["task"])
    marks = {
        name: dict(zip((record["task"] for record in records), correct(records), strict=True))
        for name, records in players.items()
    }
    rows: list[ClassAccuracy] = []
    for (by, label), ids in sorted(members.items()):
        flags = {name: {t: right[t] for t in ids if t in right} for name, right in marks.items()}
        main = by == "answer" and len(ids) >= _MAIN_SHARE * len(first)
        rows.append(
            {
                "by": by,
                "class": label,
                "n": len(ids),
                "accuracy": {
                    n: round(fmean(f.values()), 4) if f else None for n, f in flags.items()
                },
                "lost_by": [
                    name for name, f in flags.items() if _lost(f, flags.get("base", {}), main)
                ],
            }
        )
    return rows


def _lost(right: Mapping[str, bool], before: Mapping[str, bool], main: bool) -> bool:
    """Never right, where that is no chance, or clearly under half as often right as before."""
    now, then = ([side[task] for task in right if task in before] for side in (right, before))
    fewer = sum(then) - sum(now)
    if not any(right.values()):
        return fewer >= _FEWEST_MISSED or (main and len(right) >= _MAIN_ANSWER)
    return fewer >= sum(now) and intervals.paired_share(now, then).sign < 0


def worst_classes(rows: Sequence[ClassAccuracy], player: str, count: int) -> list[ClassAccuracy]:
    """By how far below all right it clearly is, so that a class of one miss does not lead."""

    def at_best(row: ClassAccuracy) -> float:
        right = round((row["accuracy"].get(player) or 0) * row["n"])
        return (intervals.share([at < right for at in range(row["n"])]).interval or (0, 1))[1]

    return sorted(rows, key=lambda row: (player not in row["lost_by"], at_best(row), -row["n"]))[
        :count
    ]


def class_table(rows: Sequence[ClassAccuracy], labels: Mapping[str, str]) -> Table:
    """`labels` names each player's column. The first one's worst classes come first."""
    shown = worst_classes(rows, next(iter(labels)), _ROWS_SHOWN)
    cells = tuple(
        (
            f"{row['by']}: {row['class']:.60}",
            str(row["n"]),
            *("–" if (a := row["accuracy"].get(name)) is None else f"{a:.0%}" for name in labels),
        )
        for row in shown
    )
    some = f", the worst {len(shown)} of {len(rows)}" if len(shown) < len(rows) else ""
    return Table(f"Accuracy by class, in the format{some}", ("", "Tasks", *labels.values()), cells)
