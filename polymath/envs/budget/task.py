"""The bank's questions as tasks."""

from functools import cache

from polymath.core.question import Question, read_key
from polymath.core.task import Split
from polymath.core.task_rows import read_difficulty
from polymath.grading.kinds import settled


@cache
def bank_tasks(split: Split) -> tuple[Question, ...]:
    from polymath.envs.budget.bank import question_rows  # scoring a user's rows needs no bank

    return tuple(
        Question(
            id=row["id"],
            question=row["question"],
            difficulty=read_difficulty(row),
            topic=row["topic"],
            key=settled(read_key(row, example=row["gold"])),
        )
        for row in question_rows()
        if row["split"] == split
    )


def secrets(task: Question) -> list[str]:
    """The right answer, unless the question offers it, as "Which is larger, 3 or 5?" does."""
    hidden = [*task.key.answer[:1], task.key.example] if task.key.answer else [task.key.example]
    return [text for text in hidden if text and text.lower() not in task.question.lower()]
