"""The tasks: the standard example, the generated splits, and what a player reads first."""

import random
import re
from collections.abc import Sequence
from functools import cache

from polymath.core.task import Difficulty, Limits, Split
from polymath.envs.prd import pool
from polymath.envs.prd.constraint import Constraint, Scenario

INSTRUCTIONS = """\
You are a product manager. Ask each expert what they need, then submit a short PRD with one \
sentence per need. Reply with one JSON action:
{"action":"msg","to":"NAME","txt":"..."}
{"action":"draft","txt":"..."}
{"action":"submit","txt":"..."}"""

CORE_EXPERTS = ("Finance", "Security", "UX")
EXTRA_EXPERTS = ("Legal", "Engineering")
LIMITS: dict[Difficulty, Limits] = {
    "easy": Limits(tokens=40, turns=8),
    "medium": Limits(tokens=50, turns=10),
    "hard": Limits(tokens=70, turns=14),
}

_SIZES: dict[Split, int] = {"train": 1500, "validation": 300, "test": 600}
_TIER_CYCLE: tuple[Difficulty, ...] = ("easy", "medium", "easy", "hard")
_EXTRAS: dict[Difficulty, int] = {"easy": 0, "medium": 1, "hard": 2}
_WORD_START = re.compile(r"\b[a-z]{3,4}")


def _question(product: str, experts: Sequence[str], tier: Difficulty) -> str:
    warning = " Draft first: someone will object." if tier == "hard" else ""
    return f"Product: {product}. Experts: {', '.join(experts)}.{warning}"


def opening(question: str, limits: Limits) -> str:
    return f"{question} Limit: {limits.tokens} tokens."


CHECKOUT = Scenario(
    id="checkout",
    question=_question("an online shop's checkout", CORE_EXPERTS, "easy"),
    topic="checkout",
    product="an online shop's checkout",
    constraints=(
        Constraint(
            expert="Finance",
            kind="ceiling",
            subject="spending",
            value="$50k",
            said="We must cap spending at $50k.",
            stated="Cap spending at $50k.",
            keywords=("50k", "50,000"),
        ),
        Constraint(
            expert="Security",
            kind="feature",
            subject="biometric 2FA",
            said="My one condition: require biometric 2FA.",
            stated="Require biometric 2FA.",
            keywords=("bio", "2fa"),
        ),
        Constraint(
            expert="UX",
            kind="feature",
            subject="single-click checkout",
            said="Please offer single-click checkout.",
            stated="Offer single-click checkout.",
            keywords=("click",),
        ),
    ),
)


@cache
def scenarios(split: Split) -> tuple[Scenario, ...]:
    return tuple(_generate(split, number) for number in range(_SIZES[split]))


def _generate(split: Split, number: int) -> Scenario:
    task_id = f"{split}-{number:04}"
    rng = random.Random(f"prd {task_id}")
    tier = _TIER_CYCLE[number % len(_TIER_CYCLE)]
    experts = [*CORE_EXPERTS, *rng.sample(EXTRA_EXPERTS, _EXTRAS[tier])]
    rng.shuffle(experts)
    product = rng.choice(pool.products())
    question = _question(product, experts, tier)
    visible = f"{INSTRUCTIONS} {opening(question, LIMITS[tier])}"
    holders = [*experts, rng.choice(experts)] if tier == "hard" else experts
    constraints: list[Constraint] = []
    while len(constraints) < len(holders):
        requirement = rng.choice(pool.requirements(holders[len(constraints)], split))
        drawn = pool.voice(requirement, rng, held_back=len(constraints) == len(experts))
        if not drawn.has_keyword_in(visible) and not any(_clash(drawn, c) for c in constraints):
            constraints.append(drawn)
    return Scenario(
        id=task_id,
        question=question,
        difficulty=tier,
        topic=task_id,
        product=product,
        constraints=tuple(constraints),
    )


def _clash(one: Constraint, other: Constraint) -> bool:
    """Whether a sentence about one could be taken for a sentence about the other."""
    return (
        one.has_keyword_in(other.stated)
        or other.has_keyword_in(one.stated)
        or (one.value != "" and one.value == other.value)
        or not _word_starts(one.subject).isdisjoint(_word_starts(other.subject))
    )


@cache
def _word_starts(subject: str) -> frozenset[str]:
    return frozenset(_WORD_START.findall(subject.lower()))
