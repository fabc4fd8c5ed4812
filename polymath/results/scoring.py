"""Score saved replies through the episode loop, with no model."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from polymath.core.environment import BatchReward, Environment, T
from polymath.core.episode import MAX_REPLY_CHARACTERS, Episode, Reply, Score
from polymath.core.loop import CONCURRENT_VERDICTS, replay, step_all
from polymath.core.prompting import Prompting
from polymath.core.row_task import COLUMNS, RowTask
from polymath.core.task import Settings, Task
from polymath.envs.custom import own_reward
from polymath.errors import InputError, PolymathError
from polymath.rewards.fitting import fitted
from polymath.rewards.forms import Form

_BATCH = 64  # rows, for a reward that takes them together
_Item = TypeVar("_Item")
_Scored = TypeVar("_Scored")


@dataclass(frozen=True)
class SavedEpisode:
    """A row that has been found fit to score."""

    env: Environment[Any]
    task: Task
    replies: tuple[str, ...]
    settings: Settings

    def score(self) -> Score:
        score = replay(self.env, self.task, self.replies, self.settings)
        late = len(self.replies) - len(score.turns)
        if not late:
            return score
        which = "1 reply after the end was" if late == 1 else f"{late:,} replies after the end were"
        return replace(score, why=f"{score.why.rstrip('.')} ({which} not played).")


def score_row(
    env: Environment[Any], row: Mapping[str, Any], settings: Settings | None = None
) -> Score:
    """Score a row: a `task` id or a task's own keys, and `reply` or `replies`."""
    return read_saved(env, row, settings or Settings()).score()


def read_saved(env: Environment[Any], row: Mapping[str, Any], settings: Settings) -> SavedEpisode:
    """Check a row without scoring it. Its own limits and reply format take precedence."""
    limits = {
        name: _whole(row[name])
        for name in ("token_limit", "turn_limit")
        if row.get(name) not in (None, "")
    }
    settings = replace(settings, **limits) if limits else settings
    if saved_format := row.get("reply_format"):
        env = Prompting(saved_format).applied_to(env)
    # Before version 3 any text was saved as loose text, so its kind is inferred anew.
    if row.get("answer_type") == "text" and row.get("rules_version") in (1, 2):
        row = {**row, "answer_type": None}
    return SavedEpisode(env, _task(env, row), _replies(row), settings)


def score_all(saved: Sequence[SavedEpisode]) -> Iterator[Score]:
    """The scores in order. They come one by one, unless the reward takes them in batches."""
    if not (saved and isinstance(saved[0].env.reward, BatchReward)):
        return each(SavedEpisode.score, saved, any(row.settings.judge.remote for row in saved))
    scores = _in_batches(saved)
    most = max(score.reward or 0.0 for score in scores)
    if most > 0 and any(score.outcome == "wrong" and score.reward == most for score in scores):
        scores = _in_batches(_as_the_reward_reads(saved))
    return iter(scores)


def _as_the_reward_reads(saved: Sequence[SavedEpisode]) -> Sequence[SavedEpisode]:
    """If it checks a solution, then a reply that differs from the row's answer is not wrong."""
    env, tasks = saved[0].env, [one.task for one in saved if isinstance(one.task, RowTask)]
    with contextlib.suppress(PolymathError):  # on replies that are only trials
        if (reward := own_reward(env)) and fitted(reward, tasks, saved[0].settings).form.open:
            env = replace(env, reward=replace(reward, form=Form(open=True)))
            return [replace(one, env=env) for one in saved]
    return saved


def _in_batches(saved: Sequence[SavedEpisode]) -> list[Score]:
    batches = (saved[start : start + _BATCH] for start in range(0, len(saved), _BATCH))
    return [score for batch in batches for score in _score_batch(batch)]


def _score_batch(saved: Sequence[SavedEpisode]) -> list[Score]:
    episodes = [Episode(one.env, one.task, one.settings) for one in saved]
    step_all(episodes, [Reply(one.replies[0]) for one in saved])
    return [episode.score() for episode in episodes]


def each(
    scorer: Callable[[_Item], _Scored], items: Sequence[_Item], remote: bool
) -> Iterator[_Scored]:
    """`map`, with several items at once where the time goes on waiting for a remote judge."""
    if not remote:
        yield from map(scorer, items)
        return
    with ThreadPoolExecutor(CONCURRENT_VERDICTS) as pool:
        yield from pool.map(scorer, items)


def _task(env: Environment[T], row: Mapping[str, Any]) -> T:
    task_id = row.get("task")
    named = task_id not in (None, "")
    has_key = row.get("answer") is not None or row.get("keywords") is not None
    if env.read_task and (COLUMNS in row or not named or (has_key and "question" in row)):
        return env.read_task(row)
    if named:
        return env.find_task(task_id.strip() if isinstance(task_id, str) else task_id)
    example = next(env.all_tasks()).id
    raise InputError(f'The row names no task. Add one, such as "task": "{example}".')


def _replies(row: Mapping[str, Any]) -> tuple[str, ...]:
    one, many = row.get("reply"), row.get("replies")
    if one is None and many is None:
        raise InputError('The row has no reply. Add "reply", or a list called "replies".')
    if one is not None and many is not None and many != [one]:
        raise InputError('The row has both "reply" and "replies". Keep one.')
    replies = [one] if many is None else many
    if not isinstance(replies, list | tuple):
        raise InputError('"replies" must be a list of texts. For one text, use "reply".')
    if not all(isinstance(reply, str) for reply in replies):
        raise InputError("A reply must be the raw text. Put it in double quotes.")
    if sum(map(len, replies)) > MAX_REPLY_CHARACTERS:
        raise InputError(
            f"A row's replies may have {MAX_REPLY_CHARACTERS:,} characters in all. Shorten them."
        )
    return tuple(replies)


def _whole(value: Any) -> Any:
    """Tables save 80 as 80.0 or "80". Anything else is left for `Settings` to refuse."""
    try:
        number = float(value) if isinstance(value, str | float) else None
    except ValueError:
        return value
    return int(number) if number is not None and number.is_integer() else value
