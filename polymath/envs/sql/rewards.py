"""What each rule set pays and charges."""

from collections.abc import Callable
from dataclasses import dataclass

from polymath.core.environment import Result
from polymath.core.task import Rules
from polymath.envs.sql import answers
from polymath.envs.sql.tasks import SqlTask
from polymath.grading.extract import without_thinking

CORRECT = 1.0
CLASSIC_FORMAT = 0.2  # with the answer, right or wrong, if every reply was an action

TOKEN_PRICE = 0.002  # for a token written, and for a token of a query's result
MOST_TOKENS_READ = 200  # charged for in one result
MALFORMED = 0.2
INVALID_CALL = 0.1
REPEATED_CALL = 0.1
# For an answer that no query returned. Without it, giving up at once would beat trying and failing.
GUESS = 0.3


def relief(costs: float) -> float:
    """What a correct answer gets back, so that its episode earns 1 / (1 + costs).

    That falls with every cost and stays above 0, which no incorrect episode reaches.
    """
    return CORRECT / (1 + costs) - (CORRECT - costs)


def worst_turn(token_limit: int) -> float:
    call = REPEATED_CALL + max(INVALID_CALL, TOKEN_PRICE * MOST_TOKENS_READ)
    return -(TOKEN_PRICE * token_limit + max(MALFORMED, GUESS, call))


@dataclass(frozen=True)
class SqlRules:
    """`pay` gets a turn, its tokens, the costs so far and the count of malformed replies."""

    visible: Callable[[str], str]  # the part of a reply that is read as an action
    pay: Callable[[Result, int, float, int], dict[str, float]]
    accepts: Callable[[str, SqlTask], bool]
    needs_a_query: bool  # that found the answer


def _strict_pay(turn: Result, tokens: int, costs: float, malformed: int) -> dict[str, float]:
    earned = {**turn.components, "tokens": -TOKEN_PRICE * tokens}
    if turn.outcome == "correct":
        earned |= {"answer": CORRECT, "relief": relief(costs - sum(earned.values()))}
    return earned


def _classic_pay(turn: Result, tokens: int, costs: float, malformed: int) -> dict[str, float]:
    if turn.outcome is None:
        return {}
    answer = CORRECT if turn.outcome == "correct" else 0.0
    return {"answer": answer, "format": 0.0 if malformed else CLASSIC_FORMAT}


RULE_SETS: dict[Rules, SqlRules] = {
    "strict": SqlRules(without_thinking, _strict_pay, answers.is_answer, needs_a_query=True),
    "classic": SqlRules(str, _classic_pay, answers.mentions, needs_a_query=False),
}
