"""Open a person's file, and audit the reward that it will be trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polymath.audit.driver import audit, can_audit
from polymath.core.classes import answer_classes
from polymath.core.environment import Environment
from polymath.core.task import SPLITS, Task, has_key, key_of
from polymath.errors import InputError
from polymath.files.record import Caution, Note
from polymath.files.suited import stands_in_question
from polymath.grading.text import normalise
from polymath.problem import OpenProblem
from polymath.results.task_set import shared_passages, sizes, too_small
from polymath.runs.recipe import Recipe
from polymath.runs.storage import Row
from polymath.runs.tasks import open_new

AUDITED = 60  # tasks
_MOSTLY = 0.75


@dataclass(frozen=True)
class Intake:
    opened: OpenProblem
    needs_working: bool  # or else the reference answers are all that a reply needs
    answers_can_be_learned: bool  # they are labels, or stand in the question
    audit: Row | None  # a rubric alone cannot be audited
    warnings: list[str]

    @property
    def env(self) -> Environment[Any]:
        return self.opened.env


def take_in(config: Recipe, tell: Note) -> Intake:
    notes: list[str] = []
    opened = open_new(config, notes.append)
    env, file = opened.env, opened.file
    assert file is not None
    if not all(env.tasks(split) for split in SPLITS):
        raise InputError(
            f"{file.source} has too few different questions or passages to train and test on "
            f"({sizes(env)}). Give at least 50."
        )
    file.tell_unread(notes.append)
    for note in (*notes, f"{sizes(env)}, to be scored by {opened.scorer}."):
        tell(note)
    warnings: list[str] = [note for note in notes if isinstance(note, Caution)]
    warnings += filter(None, [too_small(env), shared_passages(env)])

    report = None
    if can_audit(env):
        report = audit(env, opened.settings, sample=AUDITED, example=opened.problem.example)
        tell(f"Audit of the reward. {report.verdict}")
        warnings += report.warnings()
    opened = opened.fitted()
    env = opened.env
    explained = sum(has_key(t) and bool(key_of(t).keywords) for t in opened.tasks)
    with_working = env.worked_examples or env.thinking or 2 * explained > len(opened.tasks)
    return Intake(
        opened,
        needs_working=bool(with_working) or not env.has_gold,
        answers_can_be_learned=env.has_gold and _can_be_learned(env, opened.tasks),
        audit=report.brief() if report else None,
        warnings=warnings,
    )


def _can_be_learned(env: Environment[Any], tasks: Sequence[Task]) -> bool:
    """Whether enough answers are a class, have a structure, or stand in their question."""
    classes = answer_classes(env, tasks)
    at_hand = sum(
        task.id in classes or _follows_a_rule(task) or stands_in_question(env, task)
        for task in tasks
    )
    return at_hand > (1 - _MOSTLY) * len(tasks)


def _follows_a_rule(task: Task) -> bool:
    """A sentence does if it is mostly the question's own words, as a correction is."""
    key = key_of(task)
    if not key.free_text:
        return key.kind.is_whole
    words, asked = normalise(key.answer[0]).split(), set(normalise(task.question).split())
    return sum(word in asked for word in words) >= len(words) / 2
