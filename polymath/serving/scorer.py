"""Score a row in a process of its own. A huge one would hold up the server and keep its memory."""

from collections.abc import Mapping
from typing import Any

from polymath.core.task import Rules, Settings
from polymath.envs import get_environment
from polymath.errors import InputError, PolymathError
from polymath.grading.child import Child, serve
from polymath.results.scoring import score_row

_SECONDS = 120.0


def score_apart(env: str, row: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """With the offline judge."""
    try:
        line: dict[str, Any] = Child(__name__, None).ask([env, row, rules], _SECONDS)
    except (TimeoutError, EOFError, ChildProcessError) as error:
        raise PolymathError(f"Scoring {error}. Send a shorter reply.") from None
    if "refusal" in line:
        raise InputError(line["refusal"])
    return line


def _answer(message: Any) -> dict[str, Any] | None:
    if message is None:
        return None
    env, row, rules = message
    try:
        return score_row(get_environment(env), row, Settings(rules=rules)).to_json()
    except InputError as error:
        return {"refusal": str(error)}


if __name__ == "__main__":
    serve(_answer)
