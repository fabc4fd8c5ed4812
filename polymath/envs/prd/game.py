"""One negotiation: what the experts say, and what each turn earns under either rule set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from polymath.core.actions import act_or_refuse
from polymath.core.display import Block, Check, Checklist, Table, Text
from polymath.core.environment import Game, Result
from polymath.core.task import Limits, Settings
from polymath.envs.prd import rewards
from polymath.envs.prd.actions import DRAFT, EVERYONE, MESSAGE, Action, read_action
from polymath.envs.prd.constraint import Constraint, Scenario
from polymath.envs.prd.review import ConstraintCheck, Review
from polymath.envs.prd.scenarios import opening
from polymath.errors import ScoringError
from polymath.grading.judge import Case, Verdict

RUBRIC = (
    "Could a product manager act on this PRD? Say yes only if it states every constraint of the "
    "reference as a clear requirement, with the right value and the right sense."
)
_ADVICE = "Could a product manager act on it?"
_YES = 0.5  # the lowest score of a judge that counts as a yes


class Negotiation(Game):
    def __init__(self, task: Scenario, settings: Settings, limits: Limits) -> None:
        self.opening = opening(task.question, limits)
        self._task = task
        self._judge = settings.judge
        self._rules = rewards.RULE_SETS[settings.rules]
        self._limit = limits.tokens
        self._heard: set[Constraint] = set()  # said aloud by an expert
        self._paid: set[Constraint] = set()
        self._penalties = 0.0
        self._last_said = ""

    def step(self, reply: str, tokens: int) -> Result:
        result = act_or_refuse(self._act, reply, tokens, self._limit, rewards.FORMAT_PENALTY)
        self._last_said = result.observation or self._last_said
        return self._settle(result, min(tokens, self._limit))

    def feedback(self) -> Sequence[Block]:
        found = self._found()
        checks = tuple(
            Check(c.expert, True, c.stated)
            if c in found
            else Check(c.expert, False, "not found yet")
            for c in self._task.constraints
            if c in found or not c.held_back  # even who holds it back is hidden
        )
        title = f"Constraints found: {len(found)} of {len(self._task.constraints)}"
        last = (Text("Last reply", self._last_said),) if self._last_said else ()
        return (Checklist(title, checks), *last)

    def metrics(self) -> Mapping[str, float]:
        count = len(self._found())
        return {"discovered": count / len(self._task.constraints), "constraints": float(count)}

    def _found(self) -> set[Constraint]:
        return self._heard | self._paid

    def _settle(self, result: Result, tokens: int) -> Result:
        """Add what tokens cost, and make the reward the sum of its components."""
        components = dict(result.components)
        if self._rules.token_price:
            components["tokens"] = -self._rules.token_price * tokens
            self._penalties -= components["tokens"] + components.get("format", 0.0)
            if result.outcome == "correct" and (refund := rewards.refund(self._penalties)):
                components["refund"] = refund
        return replace(result, reward=sum(components.values()), components=components)

    def _pay_for(self, surfaced: Sequence[Constraint]) -> dict[str, float]:
        new = set(surfaced) - self._paid
        self._paid |= new
        return {"discovery": self._rules.discovery * len(new) / len(self._task.constraints)}

    def _act(self, reply: str) -> Result:
        """The result's reward is left to `_settle`."""
        action = read_action(self._rules.visible(reply), self._task.experts)
        if action.name == MESSAGE:
            result = self._message(action.target)
        else:
            review = self._rules.review(action.content, self._task.constraints)
            handler = self._draft if action.name == DRAFT else self._final
            result = handler(action, review)
        return replace(result, action=action.name, target=action.target)

    def _message(self, expert: str) -> Result:
        constraint = next(c for c in self._task.constraints if c.expert == expert)
        again = constraint in self._paid
        self._heard.add(constraint)
        return Result(
            reward=0.0,
            why=f"{expert} gave their constraint{', which had already paid' if again else ''}.",
            observation=f"{expert}: {constraint.said}",
            components=self._pay_for([constraint]),
        )

    def _draft(self, action: Action, review: Review) -> Result:
        met = [finding.constraint for finding in review.findings if finding.met]
        if self._rules.trusts_keywords and len(met) == len(self._task.constraints):
            return Result(
                reward=0.0,
                outcome="correct",
                why="The draft has a keyword for every constraint, which ends the episode.",
                components=self._pay_for(met),
                blocks=(_verdict_table(review.findings),),
            )
        asked = self._task.experts if action.target == EVERYONE else (action.target,)
        if not review.readable:  # or a draft of nothing would be the cheapest way to ask everyone
            who = "Everyone" if action.target == EVERYONE else action.target
            return Result(
                reward=0.0,
                why="The draft states no requirement, so nobody reviewed it.",
                observation=f"{who} objects: This draft states no requirement.",
                components=self._pay_for([]),
            )
        unmet = [c for c in self._task.constraints if c not in met]
        firsts = (next((c for c in unmet if c.expert == expert), None) for expert in asked)
        raised = [constraint for constraint in firsts if constraint]
        self._heard.update(raised)
        approval = "Everyone approves." if action.target == EVERYONE else f"{asked[0]} approves."
        objectors = ", ".join(c.expert for c in raised) or "Nobody"
        return Result(
            reward=0.0,
            why=f"{objectors} objected to the draft.",
            observation="\n".join(f"{c.expert} objects: {c.said}" for c in raised) or approval,
            components=self._pay_for(met if self._rules.trusts_keywords else raised),
        )

    def _final(self, action: Action, review: Review) -> Result:
        findings = [self._unless_guessed(finding) for finding in review.findings]
        failed = [finding for finding in findings if not finding.met]
        if failed:
            # What is wrong with a sentence tells more than that another one is missing.
            first = next((finding for finding in failed if finding.span), failed[0])
            verdict = Verdict(0.0, first.why, first.span)
        elif self._rules.trusts_keywords:
            verdict = Verdict(1.0, "The PRD has a keyword for every constraint.", action.content)
        else:
            verdict = Verdict(1.0, "Every constraint was discovered and stated.", action.content)
        verdict, advice = self._ask_judge(action.content, verdict)
        correct = verdict.score >= _YES
        surfaced = [f.constraint for f in findings if f.met and self._rules.trusts_keywords]
        return Result(
            reward=0.0,
            outcome="correct" if correct else "wrong",
            why=verdict.why,
            span=verdict.span,
            judge=verdict.judge,
            components=self._pay_for(surfaced) | {"final": self._rules.final * correct},
            blocks=(_verdict_table(findings), *advice),
        )

    def _unless_guessed(self, finding: ConstraintCheck) -> ConstraintCheck:
        if finding.met and not (self._rules.trusts_keywords or finding.constraint in self._heard):
            why = f"{finding.constraint.expert} never gave this constraint, so it is a guess."
            return replace(finding, met=False, why=why)
        return finding

    def _ask_judge(self, prd: str, offline: Verdict) -> tuple[Verdict, tuple[Block, ...]]:
        """The verdict that stands, and an LLM's advice. It can fail a PRD but not rescue one."""
        if not self._judge.remote:
            return offline, ()
        reference = " ".join(c.stated for c in self._task.constraints)
        try:
            opinion = self._judge.review(Case(RUBRIC, self._task.question, reference, prd), offline)
        except ScoringError as error:
            if self._judge.decisive:
                raise
            return offline, (Text(_ADVICE, f"The judge gave no advice. {error}"),)
        decides = self._judge.decisive and offline.score >= _YES
        return (opinion if decides else offline), (Text(_ADVICE, opinion.why),)


def _verdict_table(findings: Sequence[ConstraintCheck]) -> Table:
    rows = tuple(
        (f.constraint.expert, "met" if f.met else "not met", f.span or "", f.why) for f in findings
    )
    return Table("Verdict on each constraint", ("Expert", "Verdict", "Matched", "Why"), rows)
