"""Open a person's file, and audit the reward that it will be trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from polymath.audit.driver import audit
from polymath.audit.report import Audit
from polymath.core.classes import answer_classes
from polymath.core.display import counted
from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.core.task import MAX_TOKEN_LIMIT, SPLITS, Task, has_key, key_of
from polymath.errors import InputError
from polymath.files.record import Caution, Note
from polymath.files.suited import stands_in_question
from polymath.files.tasks import MOST_BAD_ROWS
from polymath.grading.key import Kind
from polymath.grading.text import normalise
from polymath.problem import OpenProblem
from polymath.results.evaluation import held_out
from polymath.results.task_set import shared_passages, sizes, too_small
from polymath.runs.recipe import Recipe
from polymath.runs.storage import Row
from polymath.runs.tasks import open_new
from polymath.training.working import worked

AUDITED, _MOST_AUDITED = 60, 1000  # tasks: at first, and to find those at fault
_TRIED = 40  # tasks, for their working
_MOSTLY = 0.75
_FORMS = (Kind.JSON, Kind.SET, Kind.LABEL)


@dataclass(frozen=True)
class Intake:
    opened: OpenProblem
    needs_working: bool  # or else the reference answers are all that a reply needs
    has_working: bool  # in a column, and a reply that shows it is still right
    answers_are_worked: bool  # so a reference reply shows its working
    answers_can_be_learned: bool  # they are labels, or stand in the question
    audit: Row | None  # where there was something to attack
    warnings: list[str]

    @property
    def teaches_itself(self) -> bool:
        """Whether the file's own replies can teach what the model does not do yet."""
        if self.needs_working:
            return self.has_working or (self.answers_are_worked and not self.env.thinking)
        return self.answers_can_be_learned

    @property
    def has_fixed_form(self) -> bool:
        """Labels and structures are learned from many rows, more than by a larger model."""
        tasks = self.opened.tasks
        classes = answer_classes(self.env, tasks)
        fixed = sum(t.id in classes or (has_key(t) and key_of(t).kind in _FORMS) for t in tasks)
        return fixed > _MOSTLY * len(tasks) and not self.needs_working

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

    opened, report = _audited(config, opened, tell, warnings)
    opened = opened.fitted()
    env = opened.env
    explained = sum(has_key(t) and bool(key_of(t).keywords) for t in opened.tasks)
    with_working = env.worked_examples or env.thinking or 2 * explained > len(opened.tasks)
    settings = opened.offline(replace(opened.settings, token_limit=MAX_TOKEN_LIMIT))
    gold = [Episode(env, task, settings) for task in held_out(env, "train", _TRIED)]
    gold = gold if env.has_gold else []
    play(gold, scripted(env))
    shown = sum(worked(env, one, settings) is not one for one in gold)
    in_answers = sum("\n" in one.turns[0].reply for one in gold) if env.shortenings else 0
    return Intake(
        opened,
        has_working=shown > _MOSTLY * len(gold) and not env.thinking,
        answers_are_worked=in_answers > _MOSTLY * len(gold),
        needs_working=bool(with_working) or not env.has_gold,
        answers_can_be_learned=env.has_gold and _can_be_learned(env, opened.tasks),
        audit=report.brief() if report else None,
        warnings=warnings,
    )


def _audited(
    config: Recipe, opened: OpenProblem, tell: Note, warnings: list[str]
) -> tuple[OpenProblem, Audit | None]:
    """Without the rows on which the reward fails. If it fails on many, nothing is trained."""
    terms = partial(audit, opened.env, opened.settings, example=opened.problem.example)
    report = terms(sample=AUDITED)
    tell(f"Audit of the reward. {report.verdict}")
    if any(finding.kind == "unaudited" for finding in report.findings):
        warnings.append(f"The reward was not audited. {report.findings[0].summary}")
        return opened, None
    if not (report.passed or any(map(has_key, opened.tasks))):  # its right replies were a guess
        warnings += report.warnings()
        return opened, report
    if not report.has_verdict:
        raise InputError(
            f"Nothing was trained. {report.findings[0].summary} {report.findings[0].remedy}"
        )
    if report.passed:
        return opened, report
    if _fails_on_few(report):
        report = terms(sample=_MOST_AUDITED)
    rest = report.without_faulty_tasks()
    if not (_fails_on_few(report) and rest.passed):
        raise InputError(
            f"Nothing was trained, since a model would learn this. {report.warnings()[0]}"
        )
    some = f" of {report.sampled:,} audited" if report.sampled < report.total else ""
    count = counted(len(report.tasks_at_fault), "row")
    warnings.append(f"Left out {count}{some} on which the reward fails. {report.warnings()[0]}")
    tell(warnings[-1])
    opened = open_new(config.changed(left_out=sorted(report.tasks_at_fault)), lambda _: None)
    return opened, rest


def _fails_on_few(report: Audit) -> bool:
    return 0 < len(report.tasks_at_fault) <= MOST_BAD_ROWS * report.sampled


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
