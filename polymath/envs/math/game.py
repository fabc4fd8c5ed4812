"""One problem, one reply, and what each rule set pays for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from polymath.core.display import Check, Checklist
from polymath.core.environment import Game, Result
from polymath.core.task import Settings
from polymath.envs.math.answer import Reading
from polymath.envs.math.doubts import find_doubt
from polymath.envs.math.expressions import states
from polymath.envs.math.task import MathTask
from polymath.envs.math.working import checks_itself, is_structured
from polymath.grading.text import quoted

STRUCTURE_BONUS = 0.2
# A right answer keeps this much at any length, so a risky short cut never beats sound working.
STRICT_FLOOR = 0.4
HALF_BREVITY_TOKENS = 100


@dataclass
class MathGame(Game):
    task: MathTask
    settings: Settings
    _metrics: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.opening = self.task.question

    def step(self, reply: str, tokens: int) -> Result:
        reading = Reading(reply, self.task.question)
        strict = self.settings.rules == "strict"
        answer, checked, structured = reading.answer, checks_itself(reading), is_structured(reading)
        self._metrics = {"self_check": float(checked), "structured": float(structured)}
        matches = answer is not None and any(v in self.task.answers for v in answer.readings)
        doubt = find_doubt(reading) if strict else None
        why = _why(reading, matches, doubt)
        if self.task.expression:
            matches, doubt = states(reply, self.task.expression), None
            why = f"The reply {'ends' if matches else 'does not end'} with the expected expression."
        right = float(matches and not doubt)
        if strict:
            brevity = HALF_BREVITY_TOKENS / (HALF_BREVITY_TOKENS + tokens)
            components = {"correctness": right, "brevity": right * brevity}
            reward = right * (STRICT_FLOOR + (1 - STRICT_FLOOR) * brevity)
        else:
            components = {"correctness": right, "structure": float(structured)}
            reward = right + STRUCTURE_BONUS * structured
        shown = (
            Check("Right answer", bool(right), quoted(reading.span) if reading.span else "none"),
            Check("Marked answer", bool(reading.marked)),
            Check("Checks or corrects itself", checked),
        )
        return Result(
            reward=reward,
            outcome="correct" if right else "wrong",
            why=why,
            components=components,
            span=reading.span,
            format_error=answer is None and not self.task.expression,
            blocks=(Checklist("The reply", shown),),
        )

    def metrics(self) -> Mapping[str, float]:
        return self._metrics


def _why(reading: Reading, matches: bool, doubt: str | None) -> str:
    if reading.span is None:
        return "The reply has no number to take as its answer."
    taken = f"The {'marked answer' if reading.marked else 'last number'}, {quoted(reading.span)},"
    if doubt:
        return f"{taken} is ambiguous: {doubt}."
    return f"{taken} is {'right' if matches else 'wrong'}."
