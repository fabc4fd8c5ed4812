"""`budget` with no tags: the whole reply is the answer, and its budget is declared for it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import ParamSpec

from polymath.core.display import Field
from polymath.core.environment import Environment, Result
from polymath.envs.budget import envelope
from polymath.envs.budget.game import BudgetGame
from polymath.envs.budget.task import BudgetTask

_Arguments = ParamSpec("_Arguments")


class PlainGame(BudgetGame):
    """Every plain reply is scored as one tagged reply, so the audit of those covers it."""

    def step(self, reply: str, tokens: int) -> Result:
        tagged = envelope.fit(reply, self.settings.counter)
        result = super().step(tagged, self.settings.counter.count(tagged))
        return replace(result, blocks=())  # they count tags and a budget that nobody wrote

    def metrics(self) -> Mapping[str, float]:
        return {}


def without_tags(env: Environment[BudgetTask]) -> Environment[BudgetTask]:
    return replace(
        env,
        summary="Answer correctly, in as few tokens as you can.",
        reply_format="plain",
        instructions=env.plain_instructions or "",
        start=lambda task, settings, limits: PlainGame(task, settings),
        players={name: _untagged(script) for name, script in env.players.items()},
        trainee=_untagged(env.trainee),
        exploits=(),
        metrics=(),
        reply_start=None,
        form=lambda task: (Field("answer", "Answer", "paragraph", placeholder="A short answer"),),
        compose=lambda values: values.get("answer", ""),
        reformat=lambda episode, text: envelope.unwrap(text),
    )


def _untagged(script: Callable[_Arguments, str]) -> Callable[_Arguments, str]:
    return lambda *given, **named: envelope.unwrap(script(*given, **named))
