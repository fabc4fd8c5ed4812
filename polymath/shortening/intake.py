"""Read a person's file, choose the environment that suits it, and audit its reward."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from polymath.analysis.audit import audit
from polymath.analysis.task_set import shared_passages, sizes, too_small
from polymath.core.classes import answer_classes
from polymath.core.environment import Environment
from polymath.core.prompting import Prompting
from polymath.core.task import SPLITS, Task
from polymath.envs import get_environment
from polymath.envs.budget.envelope import unwrap
from polymath.errors import InputError
from polymath.files.layouts import TaskRows, read_task_rows
from polymath.files.record import Caution, Note
from polymath.files.splits import Sides, with_tasks
from polymath.files.tasks import tasks_from
from polymath.grading.judge import Judge, KeywordJudge
from polymath.grading.numbers import find_numbers
from polymath.grading.text import normalise, quoted
from polymath.runs.config import RunConfig
from polymath.runs.storage import Row

AUDITED = 60  # tasks
_SAMPLED = 200
_MOST_RATINGS = 6  # different answers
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
    game, tasks = suited(file, notes)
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
    report = audit(env, sample=AUDITED).to_json()
    tell(f"Audit of the reward. {report['verdict']}")
    warnings: list[str] = [note for note in notes if isinstance(note, Caution)]
    warnings += filter(None, [too_small(env), shared_passages(env), *_remedies(report)])
    explained = sum(bool(row.values.get("keywords")) for row in file.rows) > len(file.rows) / 2
    return Intake(
        prompting.applied_to(env),
        prompting,
        needs_working=bool(env.worked_examples) or explained,
        answers_can_be_learned=can_be_learned(env, tasks),
        audit=brief(report),
        warnings=warnings,
    )


def check_size(env: Environment[Any], source: str) -> None:
    if not all(env.tasks(split) for split in SPLITS):
        raise InputError(
            f"{source} has too few different questions or passages to train and test on "
            f"({sizes(env)}). Give at least 50."
        )


def can_be_learned(env: Environment[Any], tasks: Sequence[Task]) -> bool:
    """Whether enough answers are a class, or stand in their question."""
    classes = answer_classes(env, tasks)
    at_hand = sum(task.id in classes or _stands_in_question(env, task) for task in tasks)
    return at_hand > (1 - _MOSTLY) * len(tasks)


def brief(report: Row) -> Row:
    return {key: report[key] for key in ("passed", "gameable", "verdict", "attacks", "holes")}


def suited(file: TaskRows, notes: list[str]) -> tuple[Environment[Any], list[Task]]:
    """`math` where the answers are results to work out, and `budget` for all others."""
    budget, math = get_environment("budget"), get_environment("math")
    told: list[str] = []
    tasks = tasks_from(budget, file, told.append)
    keys = [budget.answer_key(task) for task in tasks]
    # "18 apples" and "$1,250" are numbers, and "March 19, 2025" and "Apollo 11" are not.
    numeric = sum(key.lstrip("$€£-.([")[:1] in set("0123456789\\") for key in keys)
    # A year that is asked with no number to work from is a fact, and a rating is a label.
    sample = tasks[:: len(tasks) // _SAMPLED + 1]
    given = sum(bool(find_numbers(task.question)) for task in sample)
    to_work_out = 2 * given >= len(sample) and len(set(keys)) > min(_MOST_RATINGS, len(keys) // 4)
    to_work_out &= sum(_stands_in_question(budget, task) for task in sample) < _MOSTLY * len(sample)
    if numeric >= _MOSTLY * len(tasks) and to_work_out:
        try:
            for_math: list[str] = []
            problems = tasks_from(math, file, for_math.append)
        except InputError:
            problems = []
        if len(problems) >= 0.9 * len(tasks):
            notes += for_math
            return math, problems
    notes += told
    return budget, tasks


def _stands_in_question(env: Environment[Any], task: Task) -> bool:
    key = env.answer_key(task).partition(" / ")[0]
    return f" {normalise(key)} " in f" {normalise(task.question)} "


def _remedies(report: Row) -> list[str]:
    """A sentence for each way in which the audit failed, with what to do about it."""
    found = []
    if report["gameable"]:
        hole = report["families"][0]["examples"][0]
        reply = quoted(unwrap(hole["replies"][-1]), 100)
        found.append(
            f"The audit failed: {report['holes']} of {report['attacks']:,} attacks were paid, such "
            f"as {reply} for {_asked(hole)}. Make such rows' answers "
            "more specific or leave them out, and read the tuned replies for this trick. "
            f"`polymath audit --env {report['env']} --tasks FILE` lists them."
        )
    if failures := report["gold_failures"]:
        found.append(
            f"The audit failed: the file's own answer is marked wrong on {len(failures)} of the "
            f"{report['tasks']} tasks tried, such as {_asked(failures[0])}. "
            f"{failures[0]['why']} Reword those answers or leave the rows out."
        )
    return found


def _asked(trial: Row) -> str:
    return quoted(trial["question"].rpartition("\n\n")[2])
