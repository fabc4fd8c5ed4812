"""What the games that read a reply as an action do with one that is none."""

from collections.abc import Callable

from polymath.core.environment import Result


class NotAnAction(Exception):
    """Why a reply is not an action. The player is told, so the message never quotes the reply."""


def act_or_refuse(
    act: Callable[[str], Result], reply: str, tokens: int, limit: int, penalty: float
) -> Result:
    """What `act` makes of the reply, or a format error if it was cut off or is not an action."""
    try:
        if tokens > limit:
            raise NotAnAction(f"The reply was cut off at {limit} tokens.")
        return act(reply)
    except NotAnAction as error:
        return Result(
            reward=-penalty,
            why=str(error),
            observation=f"Error: {error}",
            components={"format": -penalty},
            action="overflow" if tokens > limit else "invalid",
            format_error=True,
        )
