"""Which tasks ask about one passage, or about one story told with other numbers or words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from polymath.core.task import Task
from polymath.core.tools import HOW_TO_CALL

Link = tuple[int, int]  # the places of two tasks

_WORD = re.compile(r"[^\W_]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_LAST_STOP = re.compile(r".*[.!,]\s", re.DOTALL)
_TOOLS = re.compile(rf"{re.escape(HOW_TO_CALL)}.*\n\n")
_WORDS_AT_AN_END = 20
_FEWEST_STORY_WORDS = 6
_SIMILAR = 0.5  # the cosine of two stories' words, each weighed by its rarity
_MOST_STORIES_COMPARED = 20_000
_MOST_STORIES_A_WORD = 200  # a commoner word says little, and would pair nearly every story

# What stands above this many questions, and this share of a file, may be an instruction.
_CROWD, _CROWD_SHARE = 10, 0.1
_MOST_ON_A_PASSAGE = 50


def stem(task: Task) -> str:
    """The question without its choices."""
    return task.question.partition("\nA. ")[0]


def passage(task: Task) -> tuple[str, str, str]:
    """Three marks of it: what stands above the question, and how a long text opens and closes."""
    text = _told(task).casefold()
    above = text.rpartition("\n\n")[0] or text.rpartition("\n")[0]
    words = _WORD.findall(text) if text.count(" ") > _WORDS_AT_AN_END else []
    ends = (words[:_WORDS_AT_AN_END], words[-_WORDS_AT_AN_END:])
    return " ".join(_WORD.findall(above)), " ".join(ends[0]), " ".join(ends[1])


def same_passage(tasks: Sequence[Task], classes: Mapping[str, str]) -> Iterator[Link]:
    """An instruction or a list of labels is no passage: every split needs tasks that have it."""
    for places in chain.from_iterable(map(_alike, zip(*map(passage, tasks), strict=True))):
        count = len(places)
        labelled = 2 * sum(tasks[at].id in classes for at in places) > count
        crowded = count >= _CROWD and count > _CROWD_SHARE * len(tasks)
        if not (crowded and (labelled or count > _MOST_ON_A_PASSAGE or 2 * count > len(tasks))):
            yield from ((places[0], at) for at in places[1:])


def story(task: Task) -> str:
    """The words before the task's question, without their numbers."""
    told, _, question = _told(task).rpartition("\n\n")
    if not told and (sentences := _LAST_STOP.match(question.rstrip())):
        told = sentences[0]
    words = _LETTERS.findall(told.casefold())
    return " ".join(words) if len(words) >= _FEWEST_STORY_WORDS else ""


def same(texts: Sequence[str]) -> Iterator[Link]:
    """Between the places of equal texts that are not empty."""
    for places in _alike(texts):
        yield from ((places[0], at) for at in places[1:])


def similar_story(stories: Sequence[str]) -> Iterator[Link]:
    """As when a problem is told again in another order, or with a sentence more."""
    places = {text: at for at, text in enumerate(stories) if text}
    if not 1 < len(places) <= _MOST_STORIES_COMPARED:
        return
    from scipy import sparse  # slow to import, and most files have no stories

    told = sorted(places)
    bags = [sorted(set(text.split())) for text in told]
    counts = Counter(word for bag in bags for word in bag)
    rarity = {word: math.log((1 + len(bags)) / count) for word, count in counts.items()}
    column = {word: at for at, word in enumerate(counts)}
    cells = [
        (rarity[word] / length, row, column[word])
        for row, bag in enumerate(bags)
        for length in [math.hypot(*map(rarity.__getitem__, bag))]
        for word in bag
        if counts[word] <= _MOST_STORIES_A_WORD
    ]
    if cells:
        weights, *indices = zip(*cells, strict=True)
        vectors = sparse.csr_array((weights, indices), shape=(len(bags), len(column)))
        for first, second in zip(*(vectors @ vectors.T >= _SIMILAR).nonzero(), strict=True):
            yield places[told[first]], places[told[second]]


def _told(task: Task) -> str:
    """Tools are no passage. Nor are earlier turns: a turn goes where its chat's first one does."""
    has_history = task.chat and "\nAssistant: " in task.question
    return "" if has_history else _TOOLS.sub("", stem(task))


def _alike(texts: Sequence[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, text in enumerate(texts):
        if text:
            places[text].append(at)
    return [*places.values()]
