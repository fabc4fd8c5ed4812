"""One task in the Command Center, played by one player or by two side by side."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import median, mode
from typing import Any

from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import Policy, advance, replayed
from polymath.core.task import Rules, Settings, Task
from polymath.envs import get_environment
from polymath.errors import InputError, PolymathError
from polymath.grading.judge import Judge, KeywordJudge
from polymath.results.evaluation import correct_any_format
from polymath.runs.home import bundled_run
from polymath.runs.storage import Row
from polymath.serving.access import VISITOR, Caller
from polymath.serving.players import check_players, offered, prompt_notes, prompting_each
from polymath.ui.background import frames
from polymath.ui.markup import render

BY_HAND = "me"
_NO_ANSWER = "0"  # stands in for the key of a question that is shown unscored
_OWN_QUESTION_TOKENS = 200  # it has no difficulty to take a limit from


@dataclass(frozen=True)
class Terms:
    """What the controls say. A match lasts for as long as they stay the same."""

    env: str
    task: str
    rules: Rules
    players: tuple[str, ...]
    question: str = ""  # the visitor's own, in place of the task
    answer: str = ""

    def resolve(self) -> tuple[Environment[Any], Task]:
        env = get_environment(self.env)
        if self.question and env.read_task:
            row = {"question": self.question, "answer": self.answer or _NO_ANSWER}
            return env, env.read_task(row)
        return env, env.find_task(self.task)


@dataclass
class Side:
    player: str
    name: str
    episode: Episode[Any]
    policy: Policy | None = None
    draft: str = ""  # the reply that is being written
    waiting: str = ""
    error: str = ""
    right_in_another_format: bool = False

    @property
    def prompt(self) -> str:
        return "\n\n".join(message.content for message in self.episode.messages[:2])


@dataclass
class Match:
    terms: Terms
    judge: Judge
    caller: Caller = VISITOR  # who is shown it
    recorded: bool = False
    sides: list[Side] = field(init=False)
    _successor: "Match | None" = None
    _closed: threading.Event = field(default_factory=threading.Event)
    _playing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        check_players(self.terms.players, self.caller)
        self.env, self.task = self.terms.resolve()
        own = bool(self.terms.question and self.env.read_task)
        self.scored = bool(self.terms.answer or not own)
        settings = Settings(
            rules=self.terms.rules, judge=self.judge if self.scored else KeywordJudge()
        )
        names = {BY_HAND: "You", **offered(self.env, self.caller)}
        self.sides = []
        players = self.terms.players
        for player, prompting in zip(players, prompting_each(players), strict=True):
            # The form is always for the environment's own format.
            env = self.env if player == BY_HAND else prompting.applied_to(self.env)
            most = max(_OWN_QUESTION_TOKENS, env.limits(self.task).tokens)
            room = most if own and player != BY_HAND else None
            episode = Episode(env, self.task, replace(settings, token_limit=room))
            self.sides.append(Side(player, names.get(player, player), episode))
        self._notes = prompt_notes([player for player in players if player != BY_HAND])

    @property
    def automatic(self) -> list[Side]:
        """The sides that a script or a model still has to play."""
        return [s for s in self.sides if s.player != BY_HAND and not s.episode.done]

    @property
    def latest(self) -> "Match":
        """This match, or the one that has taken its place on the board."""
        match = self
        while match._successor:
            match = match._successor
        return match

    def give_way_to(self, successor: "Match") -> None:
        self._successor = successor
        self.close()

    def play_by_hand(self, reply: str) -> None:
        side = next((side for side in self.sides if side.player == BY_HAND), None)
        if side is None:
            raise InputError("Choose yourself as the player to send a reply.")
        side.episode.step(reply)

    def play(self, load: Callable[[str], Policy], to_the_end: bool) -> Iterator[None]:
        """Play a turn of each automatic side, or all of them. Yields when it is worth drawing."""

        def work(check: Callable[[], None]) -> None:
            with self._playing:  # Step may be pressed while Run is at work
                sides = self.automatic
                while sides:
                    sides = [side for side in sides if self._turn(side, load, check) and to_the_end]

        return frames(work, self._closed)

    def close(self) -> None:
        """Also ends a `play` that is under way."""
        self._closed.set()
        for side in self.sides:
            side.episode.close()

    def board(self) -> str:
        env = self.sides[0].episode.env  # prompted as its run was trained
        shown = {"env": env, "task": self.task, "scored": self.scored, "sides": self.sides}
        return render("board", recorded=self.recorded, notes=self._notes, **shown)

    def _turn(self, side: Side, load: Callable[[str], Policy], check: Callable[[], None]) -> bool:
        """Whether the side can go on. A failure stays on its own side of the board."""

        def on_text(_: int, text: str) -> None:
            check()
            side.waiting, side.draft = "", text

        side.error = ""
        try:
            if side.policy is None:
                side.waiting = "Loading the player. A model's first load can take a minute."
                policy = load(side.player)
                settings = replace(side.episode.settings, counter=policy.counter)
                side.episode.close()
                side.episode = Episode(side.episode.env, self.task, settings)
                side.policy, side.name, side.waiting = policy, policy.name, "Reading the task…"
            advance([side.episode], side.policy, on_text)
            if side.episode.done and self.scored:
                _check_other_formats(side)
        except PolymathError as error:
            side.error = error.message
        finally:
            side.waiting = side.draft = ""
        return not (side.error or side.episode.done)


def _check_other_formats(side: Side) -> None:
    wrong = not side.episode.score().correct
    side.right_in_another_format = wrong and bool(correct_any_format(side.episode))


def typical(*players: Sequence[Row]) -> tuple[Row, ...]:
    """The task on which each has its commonest result, and is nearest to its median length."""
    lengths = [median(record["tokens"] for record in records) for records in players]
    results = [mode(record["outcome"] == "correct" for record in records) for records in players]

    def distance(played: tuple[Row, ...]) -> tuple[int, float]:
        sides = [*zip(played, results, lengths, strict=True)]
        unusual = sum((one["outcome"] == "correct") != result for one, result, _ in sides)
        return unusual, sum(
            abs(one["tokens"] - length) / max(1, length) for one, _, length in sides
        )

    return min(zip(*players, strict=False), key=distance)


@cache
def recorded_match(env: str) -> Match | None:
    """A typical task of the bundled checkpoint's test, as it and its base model played it."""
    saved = run.evaluations() if (run := bundled_run(env)) else {}
    if not {"final", "base"} <= saved.keys():
        return None
    records = typical(saved["final"], saved["base"])
    terms = Terms(env, records[0]["task"], "strict", ("tuned", "base"))
    match = Match(terms, KeywordJudge(), recorded=True)
    for side, record in zip(match.sides, records, strict=True):
        side.name = record["policy"]
        side.episode.close()
        side.episode = replayed(match.env, match.task, record["replies"])
        _check_other_formats(side)
    match.close()
    return match
