"""Divide a person's own tasks into splits, with no question, passage or story on two sides."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle

from polymath.core.classes import answer_classes
from polymath.core.environment import Environment, T
from polymath.core.task import DIFFICULTIES, SPLITS, Split, Task
from polymath.errors import InputError
from polymath.files import stories
from polymath.files.stories import Link

Sides = Mapping[str, Split]  # by `mark`

# Topics are dealt out in this order: 70/10/20, and three topics already reach every split.
_DEAL: tuple[Split, ...] = (
    "train", "test", "validation", "train", "train", "train", "test", "train", "train", "train",
)  # fmt: skip
TOPICS_PER_TEST_TOPIC = len(_DEAL) // _DEAL.count("test")
_LARGEST_STORY = 0.15  # of a file; a larger one is a template that its rows were written from
_LARGEST_HELD_OUT = 0.2  # of a file; a larger group would be all that its split tests
_PARAGRAPHS_TRIED = 8
_STOPS = re.compile(r"[.,;:?!](?!\d)")


def with_tasks(
    env: Environment[T], tasks: Sequence[T], known: Sides | None = None, by_story: bool = True
) -> Environment[T]:
    """The environment with these tasks in place of its own. The split ignores their order.

    A task in `known` stays on that side, and new tasks on its passage or story join it.
    Without `by_story`, the split is that of run format 1, which knew only questions.
    """
    if not tasks:
        raise InputError("There are no tasks. Give at least one.")
    marks, known = [*map(mark, tasks)], known or {}
    classes = answer_classes(env, tasks) if by_story else {}
    links = [*stories.same(marks), *stories.same([task.topic for task in tasks])]
    links += stories.same([task.chat for task in tasks])
    groups = _story_groups(tasks, classes, links) if by_story else _groups(len(tasks), links)

    def dealing_order(group: list[int]) -> tuple[int, str, str]:
        """By tier and class, so that each split gets its share of each, and shuffled within."""
        tier = min([DIFFICULTIES.index(tasks[at].difficulty) for at in group])
        label = min([classes.get(tasks[at].id) or tasks[at].category for at in group])
        least = min(group, key=lambda at: wording(tasks[at])) if group[1:] else group[0]
        return tier, label, marks[least]

    splits: dict[Split, list[T]] = {split: [] for split in SPLITS}
    for group, dealt in zip(sorted(groups, key=dealing_order), cycle(_DEAL)):
        sides = [side_of(tasks[at], known) for at in group]
        if by_story and len(groups) > len(_DEAL) and len(group) > _LARGEST_HELD_OUT * len(tasks):
            dealt = "train"
        usual = next((split for split in SPLITS if split in sides), dealt)
        for at, side in sorted(zip(group, sides, strict=True), key=lambda p: tasks[p[0]].id):
            splits[side or usual].append(tasks[at])
    frozen = {split: tuple(members) for split, members in splits.items()}
    return replace(env, examples=(), tasks=frozen.__getitem__)


def sides_of(env: Environment[T]) -> dict[str, Split]:
    """A question that is asked only once is known without its context and choices too."""
    tasks = [(task, split) for split in reversed(SPLITS) for task in env.tasks(split)]
    bare = [_mark(stories.stem(task).rpartition("\n\n")[2]) for task, _ in tasks]
    uses = Counter(bare)
    once = {key: split for key, (_, split) in zip(bare, tasks, strict=True) if uses[key] == 1}
    return once | {mark(task): split for task, split in tasks}


def side_of(task: Task, known: Sides) -> Split | None:
    """The task may have been read then with less above it, or without its choices."""
    if not known:
        return None
    parts = stories.stem(task).split("\n\n")
    starts = dict.fromkeys([*range(min(len(parts), _PARAGRAPHS_TRIED)), len(parts) - 1])
    choices = task.question.removeprefix(stories.stem(task))
    forms = ("\n\n".join(parts[at:]) + end for at in starts for end in dict.fromkeys((choices, "")))
    return next(filter(None, (known.get(_mark(form)) for form in forms)), None)


def mark(task: Task) -> str:
    """What a question is known by in any file."""
    return _mark(task.question)


def _mark(question: str) -> str:
    return hashlib.sha256(_wording(question).encode(errors="replace")).hexdigest()[:16]


def wording(task: Task) -> str:
    return _wording(task.question)


def _wording(question: str) -> str:
    """A question without what two copies of it may differ in: case, spacing and stops."""
    return "".join(_STOPS.sub("", unicodedata.normalize("NFKC", question).casefold()).split())


def _story_groups(
    tasks: Sequence[Task], classes: Mapping[str, str], links: list[Link]
) -> list[list[int]]:
    """The widest reading of "one story" that still leaves enough of them to deal out."""
    links = [*links, *stories.same_passage(tasks, classes)]
    told = [*map(stories.story, tasks)]
    same = [*stories.same(told)]
    for more in ([*same, *stories.similar_story(told)], same) if any(told) else ():
        groups = _groups(len(tasks), [*links, *more])
        if len(groups) >= len(_DEAL) and max(map(len, groups)) <= _LARGEST_STORY * len(tasks):
            return groups
    return _groups(len(tasks), links)


def _groups(count: int, links: Iterable[Link]) -> list[list[int]]:
    """The places of tasks that are linked, directly or through others."""
    parent = list(range(count))

    def root(place: int) -> int:
        while parent[place] != place:
            parent[place] = parent[parent[place]]
            place = parent[place]
        return place

    for first, second in links:
        parent[root(first)] = root(second)
    groups: dict[int, list[int]] = {}
    for place in range(count):
        groups.setdefault(root(place), []).append(place)
    return list(groups.values())
