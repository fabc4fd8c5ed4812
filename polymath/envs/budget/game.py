"""One question, one reply: the cliffs, the judge, then the weighted sum."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from polymath.core.display import Table
from polymath.core.environment import Game, Result
from polymath.core.task import Settings
from polymath.envs.budget import classic, envelope, rules, strict
from polymath.envs.budget.envelope import Envelope
from polymath.envs.budget.rules import Cliff
from polymath.envs.budget.task import BudgetTask, describe_key
from polymath.errors import InputError
from polymath.grading.judge import Case, Verdict
from polymath.grading.key import Finding

_RUBRIC = (
    "Does the text commit to a correct answer to the question, in agreement with the reference? "
    "In the reference, slashes part alternatives, of which one is enough, and a point may be a "
    "word stem. Form and wording do not matter. A hedge, a list of guesses, a denial of the "
    "answer, or bare keywords in place of an explanation is not a correct answer."
)


@dataclass
class BudgetGame(Game):
    task: BudgetTask
    settings: Settings
    _metrics: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.settings.weights or ()) - set(rules.WEIGHTS)):
            raise InputError(f"Unknown weight {unknown[0]!r:.40}. Use {', '.join(rules.WEIGHTS)}.")
        self.opening = self.task.question

    def step(self, reply: str, tokens: int) -> Result:
        sent = envelope.read(reply)
        if isinstance(sent, str):
            return _fall(Cliff("bad_format", sent), self._table(None, tokens))
        self._metrics = {
            "answer_tokens": self.settings.counter.count(sent.answer),
            "declared_budget": sent.budget,
            "within_budget": float(tokens <= sent.budget),
        }
        table = self._table(sent, tokens)
        rule_set = strict if self.settings.rules == "strict" else classic
        finding = rule_set.assess(self.task.key, sent.answer, tokens)
        if isinstance(finding, Cliff):
            return _fall(finding, table)
        verdict = self._judge(sent.answer, finding)
        ideal = rules.IDEAL_TOKENS[self.task.difficulty]
        components = rule_set.components(sent, tokens, ideal, verdict.score, finding.share)
        weights = {**rules.WEIGHTS, **(self.settings.weights or {})}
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
            blocks=(table,),
        )

    def metrics(self) -> Mapping[str, float]:
        return self._metrics

    def _judge(self, answer: str, finding: Finding) -> Verdict:
        offline = Verdict(finding.share, finding.why, finding.span)
        if finding.fault:  # no judge may rescue it, so none is asked and none can be talked round
            return offline
        case = Case(_RUBRIC, self.task.question, describe_key(self.task), answer)
        return self.settings.judge.review(case, offline)

    def _table(self, sent: Envelope | None, tokens: int) -> Table:
        rows = (
            ("Declared budget", str(sent.budget) if sent else "none"),
            ("Envelope tokens", str(tokens)),
            ("Answer tokens", str(self._metrics["answer_tokens"]) if sent else "none"),
            ("Ideal tokens", str(rules.IDEAL_TOKENS[self.task.difficulty])),
        )
        return Table("Tokens", ("Measure", "Tokens"), rows)


def _fall(cliff: Cliff, table: Table) -> Result:
    return Result(
        reward=rules.CLIFF_REWARD,
        outcome=cliff.name,
        why=cliff.why,
        components=dict.fromkeys(rules.WEIGHTS, 0.0),
        format_error=cliff.name == "bad_format",
        blocks=(table,),
    )
