"""What each rule set pays and charges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polymath.core.task import Rules
from polymath.envs.prd.constraint import Constraint
from polymath.envs.prd.review import Review, review_keywords
from polymath.envs.prd.strict.reader import review_statements
from polymath.grading.extract import without_thinking

CEILING = 1.36
FORMAT_PENALTY = 0.5
TOKEN_PRICE = 0.002

# A correct episode pays its penalties in full up to the knee, and ever less of the rest. They
# never reach the cap, which is below the final's prize, yet one more token always costs something.
_PENALTY_KNEE = 0.6
_PENALTY_CAP = 0.9


def refund(penalties: float) -> float:
    """What a correct final gives back of the episode's penalties."""
    excess = max(0.0, penalties - _PENALTY_KNEE)
    room = _PENALTY_CAP - _PENALTY_KNEE
    return excess - room * excess / (excess + room)


@dataclass(frozen=True)
class PrdRules:
    visible: Callable[[str], str]  # the part of a reply that is read as an action
    review: Callable[[str, Sequence[Constraint]], Review]
    discovery: float  # shared among the constraints; the most that an incorrect episode earns
    final: float
    token_price: float
    trusts_keywords: bool  # a constraint that a PRD meets counts as found, whoever said it


RULE_SETS: dict[Rules, PrdRules] = {
    "strict": PrdRules(without_thinking, review_statements, 0.36, 1.0, TOKEN_PRICE, False),
    "classic": PrdRules(str, review_keywords, 0.99, 0.37, 0.0, True),
}
