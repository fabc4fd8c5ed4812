"""A person's tasks as they were read, and whether there are enough of them to evaluate."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from polymath.core.classes import answer_classes
from polymath.core.display import Table, counted
from polymath.core.environment import Environment
from polymath.core.task import SPLITS, Task, has_key, key_of
from polymath.files.splits import TOPICS_PER_TEST_TOPIC
from polymath.files.stories import passage
from polymath.results.intervals import FEWEST_PAIRS


def sizes(env: Environment[Any]) -> str:
    counts = {split: len(env.tasks(split)) for split in SPLITS}
    parts = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    return f"{counted(sum(counts.values()), 'task')}: {parts}"


def too_small(env: Environment[Any]) -> str | None:
    tested = len(env.tasks("test"))
    if tested >= FEWEST_PAIRS:
        return None
    return (
        f"This set is too small to evaluate: its test split has {tested} of the {FEWEST_PAIRS} "
        f"tasks that a verdict needs. Give at least {FEWEST_PAIRS * TOPICS_PER_TEST_TOPIC} "
        "different questions."
    )


def shared_passages(env: Environment[Any]) -> str | None:
    """A passage under a large part of a file cannot be kept on one side. Labels are meant to be."""
    classes = answer_classes(env, list(env.all_tasks()))
    trained = {passage(task)[0] for task in env.tasks("train")} - {""}
    tested = env.tasks("test")
    if shared := sum(passage(task)[0] in trained and task.id not in classes for task in tested):
        return (
            f"{shared} of the {len(tested)} test tasks have the same context as training tasks, "
            "since too much of the file shares it. The result says nothing about new passages."
        )
    return None


def _kind(task: Task) -> str:
    return key_of(task).kind if has_key(task) else ""


def _by_turns(env: Environment[Any], tasks: Sequence[Task]) -> list[Task]:
    """One of each class, then another of each, since a file is often sorted by them."""
    classes, seen = answer_classes(env, tasks), Counter[str]()

    def turn(task: Task) -> int:
        name = classes.get(task.id) or task.category or ""
        seen[name] += 1
        return seen[name]

    return sorted(tasks, key=turn)


def preview(env: Environment[Any], per_split: int, page: int = 0) -> Table:
    start = page * per_split
    rows = tuple(
        (split, task.difficulty, task.question, env.answer_key(task), _kind(task))
        for split in SPLITS
        for task in _by_turns(env, env.tasks(split))[start : start + per_split]
    )
    columns = ("Split", "Difficulty", "What the model reads", "Answer key", "Kind")
    return Table(f"Tasks {start + 1} to {start + per_split} of each split, as read", columns, rows)
