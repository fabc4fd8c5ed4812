"""`polymath play`: one episode in the terminal, typed by hand or played by a policy."""

import sys
from typing import Annotated, Any, TextIO

import typer

from polymath.cli import options
from polymath.cli.output import draw, plain, print_json, reward_text
from polymath.core.display import Block, Text, counted
from polymath.core.environment import Environment
from polymath.core.episode import MAX_REPLY_CHARACTERS, Episode
from polymath.core.loop import Policy, advance, prompted_for
from polymath.core.task import Difficulty, Settings, Task
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.grading.live_judge import choose_judge
from polymath.grading.tokens import load_counter

_PolicyOption = Annotated[
    str | None,
    typer.Option(
        "--policy", metavar="POLICY", help=f"{options.POLICY_HELP} Without one, you type."
    ),
]
_TaskOption = Annotated[
    str | None,
    typer.Option("--task", metavar="ID", help="By default, the environment's first example."),
]
_SeedOption = Annotated[
    int | None, typer.Option("--seed", help="Pick a task from the test split by this number.")
]


def play(
    env: options.EnvOption,
    policy: _PolicyOption = None,
    task: _TaskOption = None,
    seed: _SeedOption = None,
    difficulty: options.DifficultyOption = None,
    rules: options.RulesOption = "strict",
    judge: options.JudgeOption = "auto",
    token_limit: options.TokenLimitOption = None,
    turn_limit: options.TurnLimitOption = None,
    as_json: options.JsonOption = False,
    thinking: options.ThinkingOption = None,
    precision: options.PrecisionOption = None,
) -> None:
    """Play one episode: type one reply a line, or watch a policy."""
    from polymath.results.records import to_record

    environment = get_environment(env)
    chosen = _choose_task(environment, task, difficulty, seed)
    live_judge = choose_judge(judge)
    player: Policy | None = None
    if policy is not None:
        from polymath.policies.resolve import load_policy, prompting_of

        environment = (
            prompting_of([policy]).overridden(None, None, thinking).applied_to(environment)
        )
        player = load_policy(policy, environment, precision=precision, own_prompt=thinking is None)
        environment = prompted_for(player, environment)
    settings = Settings(
        rules=rules,
        judge=live_judge,
        counter=player.counter if player else load_counter(),
        token_limit=token_limit,
        turn_limit=turn_limit,
    )
    with Episode(environment, chosen, settings) as episode:
        _play_out(episode, player, sys.stderr if as_json else sys.stdout)
        score = episode.score()
    if as_json:
        print_json(to_record(episode, player.name if player else "by hand"))
        return
    lines = [
        f"{score.outcome}: reward {reward_text(score.reward)}, {counted(score.tokens, 'token')}",
        score.why,
    ]
    if episode.done:
        lines.append(f"Answer key: {environment.answer_key(chosen)}")
    draw([Text("Result", "\n".join(lines))])


def _choose_task(
    env: Environment[Any], task_id: str | None, difficulty: Difficulty | None, seed: int | None
) -> Task:
    if task_id is not None:
        found: Task = env.find_task(task_id)
        if difficulty not in (None, found.difficulty):
            raise InputError(f"Task {task_id!r} is {found.difficulty}. Leave out --difficulty.")
        return found
    offered = [*env.examples, *env.tasks("test")] if seed is None else env.tasks("test")
    fitting: list[Task] = [task for task in offered if difficulty in (None, task.difficulty)]
    if not fitting:
        raise InputError(f"{env.name} has no such test task. Name one with --task.")
    return fitting[(seed or 0) % len(fitting)]


def _play_out(episode: Episode[Any], player: Policy | None, out: TextIO) -> None:
    def show(*blocks: Block) -> None:
        draw(blocks, stderr=out is sys.stderr)

    system, opening = episode.messages
    show(Text("Instructions", system.content), Text(f"Task {episode.task.id}", opening.content))
    who = plain(player.name) if player else "you, one reply a line"
    print(f"Playing: {who}. Limit: {episode.limits.tokens} tokens a reply.", file=out)
    while not episode.done:
        print(f"\nTurn {len(episode.turns) + 1} of {episode.limits.turns}> ", end="", file=out)
        out.flush()
        if player:
            _stream_turn(episode, player, out)
        elif not _type_turn(episode, out):
            return
        turn = episode.turns[-1]
        result = turn.result
        action = f"{result.action} {result.target}".strip()
        tokens = counted(turn.tokens, "token")
        summary = f"{action}: {tokens}, reward {reward_text(result.reward)}"
        body = result.observation
        if result.why not in body:
            body = f"{body}\n{result.why}".strip()
        show(Text(summary, body), *result.blocks, *episode.feedback())


def _stream_turn(episode: Episode[Any], player: Policy, out: TextIO) -> None:
    shown = ""

    def on_text(_: int, text: str) -> None:
        nonlocal shown
        # A character that spans two tokens decodes as U+FFFD until the second has come.
        text = text.rstrip("\N{REPLACEMENT CHARACTER}")
        print(plain(text[len(shown) :]), end="", file=out, flush=True)
        shown = max(shown, text, key=len)

    advance([episode], player, on_text)
    whole = episode.turns[-1].reply
    print(plain(whole[max(0, whole.find(shown)) + len(shown) :]), file=out)


def _type_turn(episode: Episode[Any], out: TextIO) -> bool:
    """Play the next line of stdin. False if there is none."""
    try:
        line = sys.stdin.readline(MAX_REPLY_CHARACTERS + len("\r\n"))
    except UnicodeDecodeError as error:
        raise InputError(f"The reply is not {error.encoding} text. Type it again.") from error
    reply = line.rstrip("\r\n")
    if not line or not sys.stdin.isatty():  # a terminal has echoed the line already
        print(plain(reply), file=out)
    if line:
        episode.step(reply)
    return bool(line)
