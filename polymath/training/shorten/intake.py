"""Read a person's file, choose the environment that suits it, and audit its reward."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from polymath.audit.driver import audit
from polymath.core.classes import answer_classes
from polymath.core.environment import Environment
from polymath.core.prompting import Prompting
from polymath.core.task import SPLITS, Task, key_of
from polymath.database.judge import with_database
from polymath.errors import InputError
from polymath.files.layouts import read_task_rows
from polymath.files.record import Caution, Note, check_answered
from polymath.files.splits import Sides, with_tasks
from polymath.files.suited import stands_in_question, suited
from polymath.grading.judge import Judge, KeywordJudge
from polymath.grading.text import normalise
from polymath.results.task_set import shared_passages, sizes, too_small
from polymath.runs.config import RunConfig
from polymath.runs.storage import Row

AUDITED = 60  # tasks
_MOSTLY = 0.75
# They ask for no length, so that the base model is measured as it is.
_ASK, _ASK_FOR_A_LETTER = "Answer the question.", "Answer with the letter of the right choice."


@dataclass(frozen=True)
class Intake:
    env: Environment[Any]  # with the file's tasks, prompted as the run will be
    prompting: Prompting
    needs_working: bool  # or else the reference answers are all that a reply needs
    answers_can_be_learned: bool  # they are labels, or stand in the question
    audit: Row | None  # a rubric alone cannot be audited
    warnings: list[str]
    judge: Judge = field(default_factory=KeywordJudge)


def take_in(config: RunConfig, known: Sides, tell: Note) -> Intake:
    notes: list[str] = []
    file = read_task_rows(str(config.tasks), notes.append, config.columns)
    game, tasks = suited(file, notes.append)
    check_answered(notes)
    file.tell_unread(notes.append)
    env = with_tasks(game, tasks, known)
    check_size(env, file.source)
    own = file.system_prompt if config.system_prompt is None else config.system_prompt
    if game.plain:
        lettered = all(getattr(task, "choices", ()) for task in tasks)
        prompting = Prompting("plain", own or (_ASK_FOR_A_LETTER if lettered else _ASK))
    else:
        prompting = Prompting("task", own)
    for note in (*notes, f"{sizes(env)}, to be scored by the {env.name} environment."):
        tell(note)
    report = audit(env, sample=AUDITED)
    tell(f"Audit of the reward. {report.verdict}")
    warnings: list[str] = [note for note in notes if isinstance(note, Caution)]
    warnings += filter(None, [too_small(env), shared_passages(env), *report.warnings()])
    explained = sum(bool(row.values.get("keywords")) for row in file.rows) > len(file.rows) / 2
    return Intake(
        prompting.applied_to(env),
        prompting,
        needs_working=bool(env.worked_examples) or explained,
        answers_can_be_learned=can_be_learned(env, tasks),
        audit=report.brief(),
        warnings=warnings,
        judge=with_database(KeywordJudge(), config.database),
    )


def check_size(env: Environment[Any], source: str) -> None:
    if not all(env.tasks(split) for split in SPLITS):
        raise InputError(
            f"{source} has too few different questions or passages to train and test on "
            f"({sizes(env)}). Give at least 50."
        )


def can_be_learned(env: Environment[Any], tasks: Sequence[Task]) -> bool:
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
