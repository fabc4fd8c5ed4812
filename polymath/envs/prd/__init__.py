"""Negotiate a product requirements document with experts who each hold a hidden constraint."""

from collections.abc import Mapping

from polymath.core.curriculum import FOUR_PHASES
from polymath.core.display import Field
from polymath.core.environment import Environment, Metric
from polymath.envs.prd import rewards
from polymath.envs.prd.actions import DRAFT, EVERYONE, MESSAGE, SUBMIT, first_action, write_action
from polymath.envs.prd.constraint import Scenario
from polymath.envs.prd.exploits import EXPLOITS
from polymath.envs.prd.game import Negotiation
from polymath.envs.prd.novice import novice
from polymath.envs.prd.players import PLAYERS, plain_prd, trainee
from polymath.envs.prd.scenarios import CHECKOUT, INSTRUCTIONS, LIMITS, scenarios

_WORST = -max(
    limits.turns * (rewards.FORMAT_PENALTY + rewards.TOKEN_PRICE * limits.tokens)
    for limits in LIMITS.values()
)


def _form(task: Scenario) -> tuple[Field, ...]:
    return (
        Field("action", "Action", "choice", (MESSAGE, DRAFT, SUBMIT), default=MESSAGE),
        Field("target", "To", "choice", (*task.experts, EVERYONE), default=task.experts[0]),
        Field("content", "Content", "paragraph", placeholder="A question, or the text of the PRD"),
    )


def _compose(values: Mapping[str, str]) -> str:
    action, target = values.get("action", ""), values.get("target", "")
    return write_action(action, values.get("content", ""), "" if action == SUBMIT else target)


def _secrets(task: Scenario) -> list[str]:
    return [secret for c in task.constraints for secret in (c.said, c.stated, *c.keywords)]


ENVIRONMENT: Environment[Scenario] = Environment(
    name="prd",
    title="PRD negotiation",
    summary=(
        "Find out each expert's hidden constraint, then write a PRD (product requirements "
        "document) that meets them all."
    ),
    instructions=INSTRUCTIONS,
    tasks=scenarios,
    examples=(CHECKOUT,),
    limits=lambda task: LIMITS[task.difficulty],
    start=Negotiation,
    rules_version=3,
    answer_key=lambda task: plain_prd(task.constraints),
    secrets=_secrets,
    reward_range=(round(_WORST - 0.005, 2), rewards.CEILING),
    max_partial_reward=rewards.RULE_SETS["strict"].discovery,
    exploits=EXPLOITS,
    players=PLAYERS,
    trainee=trainee,
    novice=novice,
    curriculum=FOUR_PHASES,
    metrics=(
        Metric("discovered", "Constraints discovered", share=True),
        Metric("constraints", "Constraints found", unit="constraint"),
    ),
    cuts_off=True,
    form=_form,
    compose=_compose,
    reformat=lambda episode, text: first_action(text),
)
