"""Find the right replies that a reward pays for: what stands for a row's answer, and in what form.

The answer column is tried first, then the other columns, and then solutions that no column has.
"""

import heapq
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import get_args

from polymath.core.row_task import AnsweredRowTask, RowTask, spelled, without_key
from polymath.core.task import Settings, has_key
from polymath.errors import InputError
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.whole import item_set
from polymath.rewards import arithmetic
from polymath.rewards.cases import case_of
from polymath.rewards.checking import checks_a_solution
from polymath.rewards.climbing import ROUNDING, Case, Climber, Tried
from polymath.rewards.decoys import STOCK
from polymath.rewards.forms import ANSWER, WORKING, Form, Spelling
from polymath.rewards.guesses import Guesses
from polymath.rewards.own import OwnReward

_TASKS_TRIED, _MOST_SOLVED, _MOST_SEARCHED, _MOST_COLUMNS = 3, 120, 1000, 12
_WORDS_OF_WORKING = 4  # beside the answer, from which a cell is a worked solution
_FULL_MARKS = 1.0  # by custom
_SPELLINGS: tuple[Spelling, ...] = get_args(Spelling)
_MARKED = re.compile(r"<(\w+)>\s*([^<]+?)\s*</\1>|\\boxed\{(.+)\}")


@dataclass(frozen=True)
class Fit(Tried):
    tasks: Sequence[AnsweredRowTask]  # those that have a right reply, with it as their key
    most: float = 0.0  # that any reply earned on the way
    pays_answers: bool = True  # whether a right answer earns more than some wrong one
    wants_more: bool = False  # it reads the row, and has paid for nothing but the form
    copy_only: bool = False  # whether it pays a row's whole worked solution, and nothing less


def best_fit(
    reward: OwnReward, tasks: Sequence[RowTask], settings: Settings, example: str | None = None
) -> Fit | None:
    """None if there is no right reply to try, or none earns anything."""
    fitter = _Fitter(Climber(reward, settings), tasks, example)
    fit = fitter.by_key(None)
    for column in fitter.columns(answer_pays=bool(fit and fit.pays_answers)):
        if (other := fitter.by_key(column)) and other.pays_answers:
            fit = other if other.right >= _floor(fit, -1) else fit
            break
    # A key that the question gives is a puzzle's input, even if the reward pays for it too.
    given = fit and all(map(_is_given, fit.tasks[:_TASKS_TRIED]))
    fit = fitter.by_example(_floor(fit, 1)) or fit
    if not (fit and fit.form.column == ""):
        fit = fitter.by_arithmetic(_floor(fit, -1 if given else 1)) or fit
    earned, errors = fitter.climber.earned, fitter.climber.errors
    if errors and not earned:
        raise InputError(errors[0])
    if example and ANSWER not in example and not fit:
        raise InputError(
            "The example holds no row's answer, and is paid on no row. Give a right reply to one "
            f"of the first {_MOST_SEARCHED:,} rows, or put {ANSWER} where the answer goes."
        )
    if fit is None or (len(earned) < 2 and max(earned) <= 0):
        return None
    wants_more = fitter.reads_rows and not fit.pays_answers and max(earned) < _FULL_MARKS
    return replace(fit, most=max(earned), wants_more=wants_more)


def fitted(
    reward: OwnReward, tasks: Sequence[RowTask], settings: Settings, example: str | None = None
) -> OwnReward:
    """With the form that it pays for, where that can be found."""
    functions = replace(reward, rubric=None)
    fit = best_fit(functions, tasks, settings, example) if reward.functions else None
    if fit and fit.form.column and not (fit.form.open or any(map(has_key, tasks))):
        return reward  # that column may be only a word that a free reply must have
    if fit and fit.wants_more:  # what was taken for the answer may be a puzzle's input
        return replace(reward, form=replace(fit.form, column="", open=True))
    return replace(reward, form=fit.form) if fit else reward


def _floor(fit: Fit | None, side: int) -> float:
    """What another reading must earn: clearly more than this one or, at -1, about as much."""
    return fit.right + side * fit.gap / 4 if fit and fit.pays_answers else -math.inf


def _is_given(task: AnsweredRowTask) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(task.cell)}(?!\w)", task.question))


class _Fitter:
    def __init__(self, climber: Climber, tasks: Sequence[RowTask], example: str | None) -> None:
        self.climber, self._tasks, self._example = climber, tasks, example
        reward, first = climber.reward, tasks[0]
        clues = reward.clues(first).values()
        prompts = [reward.system_prompt or "", first.question]
        self._guesses = Guesses(
            [*(text for one in clues for text in one.strings), *prompts],
            [text for one in clues for text in one.patterns],
        )
        self.reads_rows = any(one.reads_row for one in clues)

    def columns(self, answer_pays: bool) -> list[str]:
        """Those that may hold a right reply. An answer that pays may still only wrap one."""
        first = self._tasks[0]
        if answer_pays:
            wraps = ((n, c) for n, c in first.cells.items() if isinstance(c, dict) and len(c) == 1)
            return [f"{n}.{member}" for n, c in wraps for member in c if spelled(c) == first.cell]
        plain = {n: c for n, c in first.cells.items() if n != "prompt" and not isinstance(c, dict)}
        named = [n for n, c in plain.items() if spelled(c) not in (first.cell, first.question)]
        named += (name for name, cell in first.columns.items() if isinstance(cell, dict))
        return named[:_MOST_COLUMNS] if self.reads_rows else []

    def by_key(self, column: str | None) -> Fit | None:
        """A worked solution is tried last, since no model could write it again."""
        fits: list[Fit] = []
        for form, some in self._spellings(column):
            paid = [fit for fit in fits if fit.pays_answers]
            is_worked = _is_worked(form.answer_to(some[0]), self._tasks[0])
            if not (templates := self._templates(some)) or (paid and is_worked):
                continue
            cases = [case_of(form, task) for task in some]
            templates = [paid[0].form.template, ANSWER] if paid else templates
            guesses = None if self._example else self._guesses
            if tried := self.climber.best(form, templates, cases, guesses):
                pays = tried.tells_apart or self._refuses_another_rows(tried, cases)
                fits.append(Fit(**vars(tried), tasks=some, pays_answers=pays, copy_only=is_worked))
        if not fits:
            return None
        fit = max(fits, key=lambda f: (f.pays_answers, round(f.right, 9), self._wants_a_set(f)))
        may_check = fit.tells_apart and self.reads_rows
        form = replace(
            fit.form, open=may_check and checks_a_solution(self.climber, fit, fit.tasks[0])
        )
        copy_only = fit.copy_only and fit.pays_answers
        return replace(fit, form=form, tasks=[*_keyed(form, self._tasks)], copy_only=copy_only)

    def by_example(self, floor: float) -> Fit | None:
        """On the row that the example solves."""
        if not (example := self._example) or ANSWER in example:
            return None
        tasks = self._tasks[:_MOST_SEARCHED]
        paid = self.climber.pay(tasks, [example] * len(tasks))
        task = max(zip(paid, tasks, strict=True), key=lambda pair: pair[0] or 0.0)[1]
        marked = [*_MARKED.finditer(example)]
        solution = (marked[-1][2] or marked[-1][3]) if marked else example.strip()
        before, _, after = example.rpartition(solution)
        return self._solved([before + ANSWER + after], None, task, [solution], floor)

    def by_arithmetic(self, floor: float) -> Fit | None:
        hands = ((task, arithmetic.solutions(task)) for task in self._tasks[:_MOST_SOLVED])
        solvable = ((task, found) for task, found in hands if found and self.reads_rows)
        if (first := next(solvable, None)) is None:
            return None
        if self._example and ANSWER in self._example:
            fit = self._solved([self._example], None, *first, floor)
        else:
            fit = self._solved(self._guesses.first(), self._guesses, *first, floor)
        if fit is None:
            return None
        tasks = [*fit.tasks]
        for task, found in solvable:
            paid = self.climber.pay([task] * len(found), [*map(fit.form.write, found)])
            full = (
                a for a, b in zip(found, paid, strict=True) if (b or 0) > fit.right - fit.gap / 4
            )
            tasks += (_with_solution(task, solution) for solution in islice(full, 1))
        return replace(fit, tasks=tasks)

    def _solved(
        self,
        templates: Sequence[str],
        guesses: Guesses | None,
        task: RowTask,
        solutions: Sequence[str],
        floor: float,
    ) -> Fit | None:
        """With the best paid of these solutions, if it earns more than `floor`."""
        form, fits = Form(column="", open=True), []
        for solved in (_with_solution(task, solution) for solution in solutions):
            case = case_of(form, solved)
            if tried := self.climber.best(form, templates, [case], guesses):
                junk = self.climber.tried([tried.form], [case._replace(wrong=STOCK[0])])
                pays = any(one.tells_apart for one in (tried, *junk))
                if pays and tried.right > floor + ROUNDING:
                    fits.append(Fit(**vars(tried), tasks=[solved]))
        return max(fits, key=lambda fit: round(fit.right, 9), default=None)

    def _spellings(self, column: str | None) -> Iterator[tuple[Form, list[AnsweredRowTask]]]:
        """Those that make a difference, each with a few tasks."""
        seen = set()
        plain = [*islice(_keyed(Form(column=column), self._tasks), _MOST_SOLVED)]
        # The longest answer shows most, such as how several calls are written.
        plain[_TASKS_TRIED - 1 :] = heapq.nlargest(
            1, plain[_TASKS_TRIED - 1 :], lambda t: len(t.cell)
        )
        lists = any(t.key.kind is Kind.SET or len(t.key.answer) > 1 for t in plain)
        order = sorted(_SPELLINGS, key=lambda spelling: spelling == "cell")
        for spelling in (one for one in order if lists or one not in ("items", "list")):
            form = Form(spelling=spelling, column=column)
            some = [*_keyed(form, plain)]
            tagged = replace(form, template=f"<a>{ANSWER}</a>")
            if (
                some
                and (written := tuple(tagged.write(form.answer_to(t)) for t in some)) not in seen
            ):
                seen.add(written)
                yield form, some

    def _templates(self, tasks: Sequence[AnsweredRowTask]) -> list[str]:
        if not (example := self._example):
            # A worked solution's last line shows how the file itself marks an answer.
            cell, answer = tasks[0].cell, Form().answer_to(tasks[0])
            before, found, after = cell.strip().rpartition("\n")[2].rpartition(answer)
            own = [f"{WORKING}\n{before}{ANSWER}{after}"] if found and "\n" in cell else []
            return [*self._guesses.first(), *(one for one in own if not re.search(r"\d", one))]
        if ANSWER in example:
            return [example]
        every = _keyed(Form(), self._tasks[:_MOST_SEARCHED])
        answers = {re.escape(Form().answer_to(task)) for task in every}
        spans = [m.span() for one in answers for m in re.finditer(rf"(?<!\w){one}(?!\w)", example)]
        if not spans:
            return []
        start, end = max(spans, key=lambda span: (span[1], -span[0]))
        return [example[:start] + ANSWER + example[end:]]

    def _wants_a_set(self, fit: Fit) -> bool:
        """A list is no list of alternatives if all of it is paid, and one more item is not."""
        if fit.form.spelling not in ("items", "list"):
            return False
        task, right, _ = case_of(fit.form, fit.tasks[-1])
        more = item_set.written([*item_set.items_in(right), STOCK[0]])
        return any(
            one.tells_apart for one in self.climber.tried([fit.form], [Case(task, right, more)])
        )

    def _refuses_another_rows(self, tried: Tried, cases: Sequence[Case]) -> bool:
        """A reward may miss a small change, and still be comparing the reply with the key."""
        swapped = [case._replace(wrong=cases[at - 1].right) for at, case in enumerate(cases)]
        found = self.climber.tried([tried.form], swapped)
        return self.reads_rows and any(one.tells_apart for one in found)


def _keyed(form: Form, tasks: Sequence[RowTask]) -> Iterator[AnsweredRowTask]:
    return (task for task in map(form.keyed, tasks) if isinstance(task, AnsweredRowTask))


def _with_solution(task: RowTask, solution: str) -> AnsweredRowTask:
    key = AnswerKey(task.question, (solution,), kind=Kind.EXACT)
    return AnsweredRowTask(**vars(without_key(task)), key=key)


def _is_worked(text: str, task: RowTask) -> bool:
    if not isinstance(task, AnsweredRowTask) or task.key.kind.is_whole:
        return False
    answer = Form().answer_to(task)
    return answer in text and len(text.split()) >= len(answer.split()) + _WORDS_OF_WORKING
