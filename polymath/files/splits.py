"""Divide a person's own tasks into splits, with no question, passage or story on two sides."""

import hashlib
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
_VALIDATED_BESIDE_A_TEST = 0.15  # of a file that comes with a published test set
MOST_HELD_OUT = 600  # tasks that `shorten` has a use for, in validation and in the test
_PARAGRAPHS_TRIED = 8
_STOPS = re.compile(r"[.,;:?!](?!\d)")


def with_tasks(
    env: Environment[T],
    tasks: Sequence[T],
    known: Sides | None = None,
    by_story: bool = True,
    most_held_out: int = sys.maxsize,
) -> Environment[T]:
    """The environment with these tasks in place of its own. The split ignores their order.

    A task in `known` stays on that side, and new tasks on its passage or story join it.
    Without `by_story`, the split is that of run format 1, which knew only questions.
    Validation and the test each get about `most_held_out` tasks at most, but for a published test.
    """
    if not tasks:
        raise InputError("There are no tasks. Give at least one.")
    published = [task for task in tasks if "test" in task.provenance]
    own = [task for task in tasks if "test" not in task.provenance]
    groups = _in_dealing_order(env, own, by_story)
    dealt: list[Split] = [
        "train"
        if by_story and len(groups) > len(_DEAL) and len(group) > _LARGEST_HELD_OUT * len(own)
        else split
        for (_, group), split in zip(groups, cycle(_DEAL))
    ]
    if published:
        dealt = ["validation" if split == "test" else split for split in dealt]
        most_held_out = min(most_held_out, math.ceil(_VALIDATED_BESIDE_A_TEST * len(own)))
    for split in SPLITS[1:]:
        for at in _spare(
            groups, [at for at, one in enumerate(dealt) if one == split], most_held_out
        ):
            dealt[at] = "train"
    for group_of_the_test in _in_dealing_order(env, published, by_story):
        groups.append(group_of_the_test)
        dealt.append("test")

    splits: dict[Split, list[T]] = {split: [] for split in SPLITS}
    for (_, group), split in zip(groups, dealt, strict=True):
        sides = [side_of(task, known or {}) for task in group]
        usual = next((one for one in SPLITS if one in sides), split)
        for task, side in sorted(zip(group, sides, strict=True), key=lambda pair: pair[0].id):
            splits[side or usual].append(task)
    frozen = {split: tuple(members) for split, members in splits.items()}
    return replace(env, examples=(), tasks=frozen.__getitem__)


def _in_dealing_order(
    env: Environment[T], tasks: Sequence[T], by_story: bool
) -> list[tuple[str, list[T]]]:
    """The groups that must stay together, each with its class.

    They are by tier and class, so that each split gets its share of each, and shuffled within.
    """
    marks = [*map(mark, tasks)]
    classes = answer_classes(env, tasks) if by_story else {}
    links = [*stories.same(marks), *stories.same([task.topic for task in tasks])]
    links += stories.same([task.chat for task in tasks])
    groups = _story_groups(tasks, classes, links) if by_story else _groups(len(tasks), links)

    def order(group: list[int]) -> tuple[int, str, str]:
        tier = min([DIFFICULTIES.index(tasks[at].difficulty) for at in group])
        label = min([classes.get(tasks[at].id) or tasks[at].category for at in group])
        least = min(group, key=lambda at: wording(tasks[at])) if group[1:] else group[0]
        return tier, label, marks[least]

    ordered = sorted(((order(group), group) for group in groups), key=lambda pair: pair[0])
    return [
        (label, [replace(tasks[at], cluster=name) if group[1:] else tasks[at] for at in group])
        for (_, label, name), group in ordered
    ]


def _spare(
    groups: Sequence[tuple[str, list[T]]], places: Sequence[int], most: int
) -> Iterator[int]:
    """Those of these groups that a split can do without, evenly. It keeps one of each class."""
    total = sum(len(groups[at][1]) for at in places)
    seen, kept, classes = 0, 0, set()
    for at in places:
        label, group = groups[at]
        seen += len(group)
        if label in classes and (kept + len(group)) * total > most * seen:
            yield at
        else:
            kept += len(group)
            classes.add(label)


def sides_of(env: Environment[T]) -> dict[str, Split]:
    """A question that is asked only once is known without its context and choices too."""
    tasks = [(task, split) for split in reversed(SPLITS) for task in env.tasks(split)]
    bare = [mark_of_text(stories.stem(task).rpartition("\n\n")[2]) for task, _ in tasks]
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
    return next(filter(None, (known.get(mark_of_text(form)) for form in forms)), None)


def mark(task: Task) -> str:
    """What a question is known by in any file."""
    return mark_of_text(task.question)


def mark_of_text(question: str) -> str:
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
