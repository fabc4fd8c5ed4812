"""A person's own reward: their functions and rubric, summed with weights as TRL sums them."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from polymath.core.environment import BatchReward, Result
from polymath.core.episode import Reply
from polymath.core.loop import CONCURRENT_VERDICTS
from polymath.core.row_task import AnsweredRowTask, RowTask
from polymath.core.task import Settings
from polymath.errors import InputError, ScoringError
from polymath.grading.extract import without_thinking
from polymath.grading.grade import grade
from polymath.grading.judge import Case, Verdict
from polymath.rewards.clues import Clues
from polymath.rewards.forms import Form
from polymath.rewards.function import Completion, Function, Source, Value, in_processes, read_weight

RUBRIC = "rubric"  # the component's name, and that of a column which overrides the common one
_MEETS_THE_RUBRIC = "Is the text a reply to the question that meets the rubric in the reference?"

# "FILE.py:FUNCTION[=WEIGHT]", a function, or either with its weight.
Named = str | Source | Callable[..., Any]
Given = Named | tuple[Named, float]


@dataclass(frozen=True)
class Payment:
    """What one reply earns. With neither a total nor an error, every function passed it over."""

    total: float | None
    parts: Mapping[str, float] = field(default_factory=dict)  # unweighted
    error: str | None = None


@dataclass(frozen=True, eq=False)
class OwnReward(BatchReward):
    functions: Sequence[Function]
    weights: Mapping[str, float]
    sources: Sequence[Source] = ()  # of the functions that are in files
    rubric: str | None = None
    system_prompt: str | None = None
    form: Form = Form()  # noqa: RUF009

    @staticmethod
    def of(given: Given | Sequence[Given], rubric: str | None = None) -> "OwnReward":
        """No function runs until a reply is scored."""
        paired = isinstance(given, tuple) and isinstance(given[-1:] and given[-1], int | float)
        several: Any = given if isinstance(given, list | tuple) and not paired else [given]
        weighted = [
            _weighted(*one) if isinstance(one, tuple) else _weighted(one) for one in several
        ]
        sources = [target for target, _ in weighted if isinstance(target, Source)]
        started, uses = dict(in_processes(sources)), Counter([RUBRIC] if rubric is not None else [])
        functions, weights = [], {}
        for target, weight in weighted:
            in_file = isinstance(target, Source)
            name = _name(target)
            uses[name] += 1
            name += f"_{uses[name]}" if uses[name] > 1 else ""
            functions.append(Function(name, (target, started[target]) if in_file else target))
            weights[name] = weight
        weights |= {RUBRIC: 1.0} if rubric is not None else {}
        if not weights:
            raise InputError("Give a reward: --reward FILE.py:FUNCTION, or --rubric TEXT.")
        return OwnReward(functions, weights, sources, rubric)

    def pay(
        self, tasks: Sequence[RowTask], replies: Sequence[Reply], settings: Settings
    ) -> list[Payment]:
        """One call of each function, since one may weigh a reply against the others."""
        batch = [
            Completion(task, reply.text, reply.token_ids or settings.counter.encode(reply.text))
            for task, reply in zip(tasks, replies, strict=True)
        ]
        terms = self._terms(*settings.progress)
        values = {function.name: function(batch, terms) for function in self.functions}
        if self.rubric is not None:
            with ThreadPoolExecutor(CONCURRENT_VERDICTS) as pool:
                values[RUBRIC] = list(pool.map(lambda one: self._judged(one, settings), batch))
        rows = (dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True))
        return [_summed(row, settings.weights or self.weights) for row in rows]

    def clues(self, task: RowTask) -> dict[str, Clues]:
        """For each function. They are run on this task, the first time."""
        first = Completion(task, task.cell or "1", [1])
        return {one.name: one.clues(first, self._terms(0, 1)) for one in self.functions}

    def _terms(self, step: int, steps: int) -> dict[str, Any]:
        state = {"global_step": step, "max_steps": steps, "epoch": step / steps}
        return {"system": self.system_prompt, "state": state}

    def score(
        self, tasks: Sequence[RowTask], replies: Sequence[Reply], settings: Settings
    ) -> list[Result]:
        paid = self.pay(tasks, replies, settings)
        return [self._result(*one) for one in zip(tasks, replies, paid, strict=True)]

    def verdict(self, task: AnsweredRowTask, reply: str) -> Verdict:
        """By our own strict rules, whatever the reward pays."""
        form = self.form
        if form.spelling == "cell" and reply == form.write(form.answer_to(task)):
            return grade(task.key, task.key.points[0][0])
        if not task.key.kind.is_whole:
            return grade(task.key, form.read(reply))
        narrow, inner = form.narrowed(task)
        readings = [(inner.key, narrow.inside(reply)), (task.key, form.as_a_list(reply))]
        verdicts = (grade(key, text) for key, text in dict.fromkeys(readings))
        return max(verdicts, key=lambda verdict: verdict.score)

    def _result(self, task: RowTask, reply: Reply, paid: Payment) -> Result:
        if paid.error:
            return Result(reward=None, outcome="error", why=paid.error)
        if paid.total is None:
            why = f"The reward returned None on {task.name}, so this reply is left out."
            return Result(reward=None, outcome="skipped", why=why)
        why = "Paid " + ", ".join(f"{value:g} by {name}" for name, value in paid.parts.items())
        result = Result(reward=paid.total, outcome="scored", why=f"{why}.", components=paid.parts)
        if not isinstance(task, AnsweredRowTask) or task.key.free_text or self.form.open:
            return result  # only the reward can tell
        verdict = self.verdict(task, reply.text)
        outcome = "correct" if verdict.score >= 1 else "wrong"
        why = f"{why}. {verdict.why}"
        return replace(result, outcome=outcome, why=why, span=verdict.span, parts=verdict.parts)

    def _judged(self, one: Completion, settings: Settings) -> Value:
        if not settings.judge.remote:
            raise InputError("A rubric needs the LLM judge. Give --judge llm.")
        rubric = str(one.task.columns.get(RUBRIC) or self.rubric)
        case = Case(_MEETS_THE_RUBRIC, one.task.question, rubric, without_thinking(one.text))
        try:
            return settings.judge.review(case, Verdict(0.0, "")).score
        except ScoringError as error:
            return error


def _weighted(target: Named, weight: float | None = None) -> tuple[Any, float]:
    target = Source.of(target) if isinstance(target, str) else target
    if isinstance(target, Source):
        own = target.weight if weight is None else read_weight(weight, target.function)
        return replace(target, weight=own), own
    if not callable(target):
        raise InputError(f"A reward is FILE.py:FUNCTION or a function, not {target!r:.40}.")
    return target, read_weight(1 if weight is None else weight, _name(target))


def _name(target: Any) -> str:
    if isinstance(target, Source):
        return target.function.rpartition(".")[2]
    return str(getattr(getattr(target, "func", target), "__name__", type(target).__name__))


def _summed(values: Mapping[str, Value], weights: Mapping[str, float]) -> Payment:
    if error := next((v for v in values.values() if isinstance(v, ScoringError)), None):
        return Payment(None, error=str(error))
    parts = {name: value for name, value in values.items() if isinstance(value, float)}
    total = math.fsum(weights[name] * value for name, value in parts.items())
    return Payment(total if parts else None, parts)
