"""One question, one reply: the cliffs, the judge, then the weighted sum."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from polymath.core.display import Table
from polymath.core.environment import Result
from polymath.core.question import Question
from polymath.core.task import Rules, Settings
from polymath.envs.budget import classic, envelope, rules, strict
from polymath.envs.budget.envelope import Envelope
from polymath.envs.budget.rules import Cliff
from polymath.errors import InputError
from polymath.grading.grade import grade, judged
from polymath.grading.judge import Verdict
from polymath.grading.key import AnswerKey, Kind
from polymath.rewards.brevity import RightAndBrief

_RIGHT_AND_BRIEF = RightAndBrief(partial=strict.PARTIAL_CEILING)
_BRIEF_COMPONENTS = ("correctness", "brevity")


@dataclass(frozen=True)
class BudgetReward:
    """A rule set. `plain` scores a bare answer, and `tagged` one in its envelope."""

    read: Callable[[str], Envelope | str]
    assess: Callable[[AnswerKey, str, int], Cliff | Verdict]
    components: Callable[[Envelope, int, int, float, float], dict[str, float]]

    def plain(self, task: Question, reply: str, tokens: int, settings: Settings) -> Result:
        verdicts = self._verdicts(task.key, reply.strip(), tokens, settings)
        if isinstance(verdicts, Cliff):
            return _fall(verdicts, task.key, _BRIEF_COMPONENTS)
        return _RIGHT_AND_BRIEF.pay(verdicts[1], tokens)

    def tagged(self, task: Question, reply: str, tokens: int, settings: Settings) -> Result:
        sent = self.read(reply)
        if isinstance(sent, str):
            result, metrics = _fall(Cliff("bad_format", sent), task.key), dict[str, float]()
        else:
            result = self._pay(task, sent, tokens, settings)
            metrics = {
                "answer_tokens": settings.counter.count(sent.answer),
                "declared_budget": sent.budget,
                "within_budget": float(tokens <= sent.budget),
            }
        rows = (
            ("Declared budget", str(metrics.get("declared_budget", "none"))),
            ("Envelope tokens", str(tokens)),
            ("Answer tokens", str(metrics.get("answer_tokens", "none"))),
            ("Ideal tokens", str(rules.IDEAL_TOKENS[task.difficulty])),
        )
        table = Table("Tokens", ("Measure", "Tokens"), rows)
        return replace(result, metrics=metrics, blocks=(table,))

    def _verdicts(
        self, key: AnswerKey, answer: str, tokens: int, settings: Settings
    ) -> Cliff | tuple[Verdict, Verdict]:
        """The offline one, and the one that stands."""
        offline = self.assess(key, answer, tokens)
        if isinstance(offline, Cliff):
            return offline
        if offline.malformed:
            return Cliff("bad_format", offline.why)
        return offline, judged(key, answer, settings.judge, offline)

    def _pay(self, task: Question, sent: Envelope, tokens: int, settings: Settings) -> Result:
        weights = {**rules.WEIGHTS, **(settings.weights or {})}
        if unknown := sorted(set(weights) - set(rules.WEIGHTS)):
            raise InputError(f"Unknown weight {unknown[0]!r:.40}. Use {', '.join(rules.WEIGHTS)}.")
        verdicts = self._verdicts(task.key, sent.answer, tokens, settings)
        if isinstance(verdicts, Cliff):
            return _fall(verdicts, task.key)
        offline, verdict = verdicts
        ideal = rules.IDEAL_TOKENS[task.difficulty]
        components = self.components(sent, tokens, ideal, verdict.score, offline.score)
        why = verdict.why
        if sent.clamped:
            why = f"{why.removesuffix('.')}; the budget was clamped to {sent.budget}."
        return Result(
            reward=sum(weights[name] * value for name, value in components.items()),
            outcome="correct" if verdict.score >= 1 else "partial" if verdict.score else "wrong",
            why=why,
            components=components,
            span=verdict.span,
            judge=verdict.judge,
            parts=verdict.parts,
        )


def _fall(cliff: Cliff, key: AnswerKey, components: Iterable[str] = rules.WEIGHTS) -> Result:
    """Where the answer has parts, it gets none of them right, as an empty reply would not."""
    return Result(
        reward=rules.CLIFF_REWARD,
        outcome=cliff.name,
        why=cliff.why,
        components=dict.fromkeys(components, 0.0),
        format_error=cliff.name == "bad_format",
        parts=grade(key, "").parts if key.kind.is_whole or key.kind is Kind.LABEL else None,
    )


REWARDS: dict[Rules, BudgetReward] = {
    "strict": BudgetReward(strict.read, strict.assess, strict.components),
    "classic": BudgetReward(envelope.read, classic.assess, classic.components),
}
