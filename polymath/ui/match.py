"""One task in the Command Center, played by one player or by two side by side."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import Policy, advance
from polymath.core.task import Rules, Settings, Task
from polymath.envs import get_environment
from polymath.errors import InputError, PolymathError
from polymath.grading.judge import Judge, KeywordJudge
from polymath.serving.access import Caller
from polymath.serving.players import listed_runs, offered, prompting
from polymath.ui.background import frames
from polymath.ui.markup import render

BY_HAND = "me"
_PRIVATE_PROMPT = "This run's system prompt is the admin's own."
_NO_ANSWER = "0"  # stands in for the key of a question that is shown unscored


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


@dataclass
class Match:
    terms: Terms
    judge: Judge
    caller: Caller | None = None  # who is shown it; None for the owner
    sides: list[Side] = field(init=False)
    _successor: "Match | None" = None
    _closed: threading.Event = field(default_factory=threading.Event)
    _playing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.env, self.task = self.terms.resolve()
        self.scored = bool(self.terms.answer or not (self.terms.question and self.env.read_task))
        settings = Settings(
            rules=self.terms.rules, judge=self.judge if self.scored else KeywordJudge()
        )
        names = {BY_HAND: "You", **offered(self.env)}
        prompted = prompting(self.terms.players).applied_to(self.env)
        self._hides_prompt = any(
            run.config().system_prompt and self.caller and not self.caller.may_read(run)
            for run in listed_runs(self.terms.players)
        )
        if self._hides_prompt and self.terms.question:  # it could ask for the prompt
            raise InputError(f"{_PRIVATE_PROMPT} Visitors may play it only on the listed tasks.")
        self.sides = []
        for player in self.terms.players:  # the form is always for the environment's own format
            episode = Episode(self.env if player == BY_HAND else prompted, self.task, settings)
            self.sides.append(Side(player, names.get(player, player), episode))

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
        first = self.sides[0].episode  # its environment is prompted as its run was trained
        system, opening = (message.content for message in first.messages[:2])
        prompt = f"{_PRIVATE_PROMPT if self._hides_prompt else system}\n\n{opening}"
        shown = {"env": first.env, "task": self.task, "scored": self.scored, "sides": self.sides}
        return render("board", prompt=prompt, **shown)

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
        except PolymathError as error:
            side.error = str(error)
        finally:
            side.waiting = side.draft = ""
        return not (side.error or side.episode.done)
