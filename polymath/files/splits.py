"""Divide a person's own tasks into splits, with no question on two sides."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from operator import attrgetter

from polymath.core.environment import Environment, T
from polymath.core.task import DIFFICULTIES, SPLITS, Split, Task
from polymath.errors import InputError

# Topics are dealt out in this order: 70/10/20, and three topics already reach every split.
_DEAL: tuple[Split, ...] = (
    "train", "test", "validation", "train", "train", "train", "test", "train", "train", "train",
)  # fmt: skip
TOPICS_PER_TEST_TOPIC = len(_DEAL) // _DEAL.count("test")
_STOPS = re.compile(r"[.,;:?!](?!\d)")


def with_tasks(env: Environment[T], tasks: Sequence[T]) -> Environment[T]:
    """The environment with these tasks in place of its own. The split ignores their order."""
    if not tasks:
        raise InputError("There are no tasks. Give at least one.")
    splits: dict[Split, list[T]] = {split: [] for split in SPLITS}
    wordings = [*map(wording, tasks)]

    def dealing_order(group: list[int]) -> tuple[int, bytes]:
        """By tier, so that each split gets its share of each, and shuffled within a tier."""
        tier = min([DIFFICULTIES.index(tasks[at].difficulty) for at in group])
        least = min([wordings[at] for at in group])
        return tier, hashlib.sha256(least.encode(errors="replace")).digest()

    for group, split in zip(sorted(_groups(tasks, wordings), key=dealing_order), cycle(_DEAL)):
        splits[split] += sorted([tasks[at] for at in group], key=attrgetter("id"))
    frozen = {split: tuple(members) for split, members in splits.items()}
    return replace(env, examples=(), tasks=frozen.__getitem__)


def wording(task: Task) -> str:
    """A question without what two copies of it may differ in: case, spacing and stops."""
    return "".join(_STOPS.sub("", unicodedata.normalize("NFKC", task.question).casefold()).split())


def _groups(tasks: Sequence[Task], wordings: Sequence[str]) -> list[list[int]]:
    """The places of tasks that are linked by a topic or a wording, directly or through others."""
    parent = list(range(len(tasks)))

    def root(place: int) -> int:
        while parent[place] != place:
            parent[place] = parent[parent[place]]
            place = parent[place]
        return place

    by_wording: dict[str, int] = {}
    by_topic: dict[str, int] = {}
    for place, task in enumerate(tasks):
        same_wording = by_wording.setdefault(wordings[place], place)
        same_topic = by_topic.setdefault(task.topic, place) if task.topic else place
        for other in (same_wording, same_topic):
            if other != place:
                parent[root(place)] = root(other)
    groups: dict[int, list[int]] = {}
    for place in range(len(tasks)):
        groups.setdefault(root(place), []).append(place)
    return list(groups.values())
