"""Pay for a right answer, and less the longer the reply."""

from dataclasses import dataclass

from polymath.core.environment import Result
from polymath.core.task import Settings, Task, key_of
from polymath.grading.grade import grade, judged
from polymath.grading.judge import Verdict


@dataclass(frozen=True)
class RightAndBrief:
    """0 for a wrong answer. A right one earns from 1 down towards `floor`."""

    floor: float = 0.4  # kept at any length, so a risky short cut never beats sound working
    half_tokens: int = 100  # the length that earns half of the rest
    partial: float = 0.0  # the most that a partly right answer earns, at any length

    def __call__(self, task: Task, reply: str, tokens: int, settings: Settings) -> Result:
        key = key_of(task)
        verdict = grade(key, reply)
        if settings.judge.decisive:
            verdict = judged(key, reply, settings.judge, verdict)
        return self.pay(verdict, tokens)

    def pay(self, verdict: Verdict, tokens: int) -> Result:
        right = float(verdict.score >= 1)
        credit = 0.0 if right else self.partial * verdict.score
        brevity = self.half_tokens / (self.half_tokens + tokens)
        return Result(
            reward=right * (self.floor + (1 - self.floor) * brevity) + credit,
            outcome="correct" if right else "partial" if credit else "wrong",
            why=verdict.why,
            components={"correctness": right + credit, "brevity": right * brevity},
            span=verdict.span,
            judge=verdict.judge,
            format_error=verdict.malformed,
            parts=verdict.parts,
        )
