"""A person's own tasks, paid by their own reward. docs/rewards.md describes it."""

import random
from typing import NoReturn

from polymath.core.environment import Environment, Result
from polymath.core.episode import Episode
from polymath.core.row_task import AnsweredRowTask, RowTask, read_task, write_task
from polymath.core.task import Limits, Settings, Split, has_key, key_of
from polymath.errors import InputError
from polymath.rewards.brevity import RightAndBrief
from polymath.rewards.forms import Form
from polymath.rewards.own import OwnReward

NAME = "custom"
_ROOM = 256  # tokens


def _none_of_its_own(split: Split) -> NoReturn:
    raise InputError(f"{NAME} has no tasks of its own. Give a file with --tasks.")


def _by_its_answer(task: RowTask, reply: str, tokens: int, settings: Settings) -> Result:
    """Where no reward is named."""
    if not has_key(task):
        raise InputError(f"There is no answer in {task.name}. Give --reward FILE.py:FUNCTION.")
    return RightAndBrief()(task, reply, tokens, settings)


def _gold(episode: Episode[RowTask], rng: random.Random) -> str:
    if not isinstance(episode.task, AnsweredRowTask):
        raise InputError(f"There is no answer in {episode.task.name}, so it has no gold reply.")
    reward = episode.env.reward
    form = reward.form if isinstance(reward, OwnReward) else Form()
    return form.write(form.answer_to(episode.task))


ENVIRONMENT: Environment[RowTask] = Environment(
    name=NAME,
    title="Your own reward",
    tasks=_none_of_its_own,
    reward=_by_its_answer,
    rules_version=2,
    limits=lambda task: Limits(_ROOM),
    players={"gold": _gold},
    answer_key=lambda task: str(key_of(task)) if has_key(task) else "",
    read_task=read_task,
    write_task=write_task,
    takes_choices=True,
    reply_format="plain",
)


def own_reward(env: Environment[RowTask]) -> OwnReward | None:
    return env.reward if isinstance(env.reward, OwnReward) else None
