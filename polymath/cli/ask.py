"""`polymath ask`: a policy answers a question about a SQLite file, and shows its calls."""

from typing import Annotated

import typer

from polymath.cli import options
from polymath.cli.mcp import DatabaseArgument
from polymath.cli.output import draw, note, print_json
from polymath.core.display import Block, Text
from polymath.core.episode import Turn
from polymath.core.loop import advance
from polymath.errors import PolymathError

_QuestionArgument = Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes.")]
_PolicyOption = Annotated[
    str | None,
    typer.Option(
        "--policy",
        metavar="POLICY",
        help=f"{options.POLICY_HELP} By default tuned if there is one, else base.",
    ),
]


def ask(
    database: DatabaseArgument,
    question: _QuestionArgument,
    policy: _PolicyOption = None,
    token_limit: options.TokenLimitOption = None,
    turn_limit: options.TurnLimitOption = None,
    as_json: options.JsonOption = False,
    precision: options.PrecisionOption = None,
) -> None:
    """Answer a question from a SQLite file through MCP. Exits 1 if no answer is given."""
    from polymath.envs.sql import ENVIRONMENT, asking
    from polymath.policies.resolve import has_tuned, load_policy, prompting_of

    asking.check_request(database, question)
    if policy is None:
        policy = "tuned" if has_tuned(ENVIRONMENT) else "base"
    player = load_policy(policy, ENVIRONMENT, precision=precision)
    note(f"Answering: {player.name}")
    thinking = prompting_of([policy]).thinking
    with asking.asking(database, question, player, token_limit, turn_limit, thinking) as episode:
        if not as_json:
            draw([Text("Question", episode.messages[1].content)])
        while not episode.done:
            advance([episode], player)
            if not as_json:
                draw(_blocks(len(episode.turns), episode.turns[-1]))
    answer, score = asking.final_answer(episode), episode.score()
    if as_json:
        print_json(asking.report(episode, player))
    elif answer is not None:
        draw([Text("Answer", f"{answer}\n\n{score.why} {score.tokens} tokens in all.")])
    if answer is None:
        way_out = "" if score.reward is None else " Try another --policy, or reword the question."
        raise PolymathError(f"No answer. {score.why.rstrip('.')}.{way_out}")


def _blocks(number: int, turn: Turn) -> list[Block]:
    result = turn.result
    reply = Text(f"{number}. {result.action}", turn.reply)
    return (
        [reply, Text("Not an action", result.why)]
        if result.format_error
        else [reply, *result.blocks]
    )
