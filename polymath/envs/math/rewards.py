"""What each rule set pays for a solution."""

from dataclasses import replace

from polymath.core.display import Check, Checklist
from polymath.core.environment import Result
from polymath.core.task import Settings
from polymath.envs.math.keys import states
from polymath.envs.math.task import MathTask
from polymath.envs.math.working import checks_itself, is_structured
from polymath.grading.extract import Statement
from polymath.grading.grade import judged
from polymath.grading.judge import Verdict
from polymath.grading.reading import Reading
from polymath.grading.text import quoted
from polymath.rewards.brevity import RightAndBrief

STRUCTURE_BONUS = 0.2


def strict(task: MathTask, reply: str, tokens: int, settings: Settings) -> Result:
    result = RightAndBrief()(task, reply, tokens, settings)
    return _with_details(result, task, Reading(Statement(reply), task.question))


def classic(task: MathTask, reply: str, tokens: int, settings: Settings) -> Result:
    """The marked or last number is the answer, whatever the reply says about it."""
    statement = Statement(reply)
    reading = Reading(statement, task.question)
    said = reading.answer
    span = statement.source(said.span) if said else None
    right = said is not None and any(value in task.answers for value in said.readings)
    why = f"The {'marked answer' if reading.marked else 'last number'}, {quoted(span or '')}, is "
    why = f"{why}{'right' if right else 'wrong'}." if said else "The reply has no number."
    if task.expression:
        right = states(reply, task.expression)
        why = f"The reply {'ends' if right else 'does not end'} with the expected expression."
    verdict = Verdict(float(right), why, span)
    if settings.judge.decisive:
        verdict = judged(task.key, reply, settings.judge, verdict)
    structured = float(is_structured(reading))
    result = Result(
        reward=verdict.score + STRUCTURE_BONUS * structured,
        outcome="correct" if verdict.score else "wrong",
        why=verdict.why,
        components={"correctness": verdict.score, "structure": structured},
        span=verdict.span,
        judge=verdict.judge,
    )
    return _with_details(result, task, reading)


def _with_details(result: Result, task: MathTask, reading: Reading) -> Result:
    checked = checks_itself(reading)
    shown = (
        Check(
            "Right answer",
            result.outcome == "correct",
            quoted(result.span) if result.span else "none",
        ),
        Check("Marked answer", bool(reading.marked)),
        Check("Checks or corrects itself", checked),
    )
    return replace(
        result,
        format_error=result.span is None and not task.expression,
        metrics={"self_check": float(checked), "structured": float(is_structured(reading))},
        blocks=(Checklist("The reply", shown),),
    )
