"""Find a second candidate that is listed with a named answer, or set down after it."""

import re
from collections.abc import Iterator

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._forms import PLACES
from polymath.grading.answers._reading import Reading
from polymath.grading.answers._setting import MOST_IN_NAME, Setting
from polymath.grading.answers._vocabulary import ARTICLES, CHATTER, COPULAS, is_verb
from polymath.grading.key import Fault, Finding

_CHOICES = frozenset({"or", "vs", "versus", "else", "otherwise", "/", "|"})
_CONJUNCTIONS = _CHOICES | {"and", "nor", "plus"}
_PADDING = frozenset({"also", "then", "even", "too"})
_DRESSING = ARTICLES | _PADDING | {"and", "but", "no", "rather", "instead", "so", "just"}
_SENTENCE_MARKS = frozenset(".!?;\n")
_STATE = re.compile(r"[A-Z]{2,3}|[A-Z]\.[A-Z]")
_MOST_ASIDES = 2
_OPEN_CHOICE = "{} leaves a choice open."


def find_listed_rival(setting: Setting) -> Finding | None:
    """Items chained to the mention's phrase by commas, slashes, "and" or "or"."""
    reading, phrase = setting.reading, setting.phrase
    if choice := _find_or(setting):
        return choice
    rivals = _inner_rivals(setting)
    asides: list[range] = []
    for step in (1, -1):
        for link, item in _items(setting, step):
            if not _is_candidate(setting, item):
                continue
            if link in _CHOICES:
                return refusal(Fault.HEDGE, _OPEN_CHOICE, _quote_all(reading, [item, phrase]))
            (rivals if _competes(setting, link, item) else asides).append(item)
    kinds = [kind for item in asides for kind in setting.kinds_at(item) & {"country", "city"}]
    unplaced = [item for item in asides if not setting.kinds_at(item) & PLACES]
    if len(unplaced) > _MOST_ASIDES or len(kinds) > len(set(kinds)):
        rivals += asides
    if not rivals:
        return None
    span = _quote_all(reading, [*rivals, phrase])
    return refusal(Fault.GUESSES, "{} offers more than one candidate.", span)


def find_fragment(setting: Setting) -> Finding | None:
    """A sentence or a line that is nothing but another candidate, as in "Rome. Milan."."""
    reading = setting.reading
    for clause in reading.clauses:
        new = [place for place in clause if setting.is_new(place)]
        if not new or not setting.own.isdisjoint(clause) or setting.is_refused(new[-1]):
            continue
        opening = reading.terms[clause.start]
        apart = not clause.start or not _SENTENCE_MARKS.isdisjoint(opening.gap)
        if opening.word in _CHOICES and (apart or clause.start == setting.phrase.stop):
            return refusal(Fault.HEDGE, _OPEN_CHOICE, reading.quote(clause))
        item = range(new[0], new[-1] + 1)
        rest = [
            term.word
            for place, term in zip(clause, reading.at(clause), strict=True)
            if place not in new
        ]
        if not all(word in _DRESSING or word in CHATTER for word in rest):
            continue
        introduced = any(word not in ARTICLES and word != "and" for word in rest)
        corrected = reading.word(clause.start - 1) in _DRESSING | CHATTER
        is_label = clause.stop <= setting.phrase.start and reading.terms[clause.stop].gap in (
            ":",
            ",",
        )
        if not (apart or introduced or corrected) or is_label:
            continue
        if (
            setting.is_same_kind(item)
            or len(new) > MOST_IN_NAME
            or (
                setting.looks_alike(item)
                and ARTICLES.isdisjoint(rest)
                and not setting.kinds_at(item) & PLACES
            )
        ):
            return refusal(Fault.GUESSES, "{} is a second candidate.", reading.quote(item))
    return None


def _find_or(setting: Setting) -> Finding | None:
    """An "or" right beside the mention, whatever stands on its other side but the answer again."""
    reading, places = setting.reading, setting.mention.places
    lead = places.start - 1 - (places.start > 0 and reading.terms[places.start - 1].article)
    for link, step in ((places.stop, 1), (lead, -1)):
        if reading.word(link) != "or" or link in setting.own:
            continue
        other = range(link + 1, link + 4) if step > 0 else range(max(0, link - 2), link)
        if setting.own.isdisjoint(other) and not setting.is_denied(range(link, link + 1)):
            span = reading.quote(
                range(
                    min(other.start, places.start),
                    min(len(reading.terms), max(other.stop, places.stop)),
                )
            )
            return refusal(Fault.HEDGE, _OPEN_CHOICE, span)
    return None


def _inner_rivals(setting: Setting) -> list[range]:
    """Extra items inside an answer that is itself a list: "hydrogen, carbon and oxygen"."""
    if setting.mention.form.sort != "any order":
        return []
    reading, places = setting.reading, setting.mention.places
    kinds = frozenset().union(
        *(
            setting.kinds_at(range(place, place + 1))
            for place in places
            if setting.answer.knows(reading.terms[place])
        )
    )
    extras = []
    for place in places:
        term, following = reading.terms[place], reading.after(place)
        if term.function or setting.answer.knows(term) or setting.answer.question.gives(term):
            continue
        alone = (not term.joined or reading.before(place) == "and") and (
            not following or following.word == "and"
        )
        if alone or kinds & setting.kinds_at(range(place, place + 1)):
            extras.append(range(place, place + 1))
    return extras


def _is_candidate(setting: Setting, item: range) -> bool:
    """Whether an item is new, affirmed, and not the answer again with a word added."""
    if not any(map(setting.is_new, item)) or setting.is_denied(item):
        return False
    if len(item) > 1 and (
        item[-1] in setting.own
        or (setting.reading.terms[item.start].possessive and item.start in setting.own)
    ):
        return False
    return (
        len(item) == 1
        or not is_verb(setting.reading.word(item.start))
        or is_verb(setting.named[0].word)
    )


def _items(setting: Setting, step: int) -> Iterator[tuple[str, range]]:
    """Each next item in one direction, with the word or mark that links it on."""
    reading = setting.reading
    place = setting.phrase.stop if step > 0 else setting.phrase.start - 1
    while True:
        link, first = _link(reading, place, step)
        place, closed = first, False
        while not closed and 0 <= place < len(reading.terms):
            if reading.terms[place].function and not setting.is_new(place):
                break
            place += step
            closed = (
                not 0 <= place < len(reading.terms) or not reading.terms[place + (step < 0)].joined
            )
        if first == place or not link or link in _SENTENCE_MARKS - {";"}:
            return
        item = range(first, place) if step > 0 else range(place + 1, first + 1)
        beyond = reading.word(place)
        if closed or link in _CHOICES or beyond in _CONJUNCTIONS:
            yield link, item
        elif step > 0:  # an item that runs on into a sentence is that sentence's subject
            if beyond in ("are", "both", "too", "as") or (
                link == "and" and setting.is_same_kind(item) and beyond not in COPULAS
            ):
                yield link, item
        elif beyond in COPULAS | ARTICLES or link == "and" or setting.is_same_kind(item):
            yield link, item


def _link(reading: Reading, place: int, step: int) -> tuple[str, int]:
    """The link that starts at `place`, and the place of the first term past it."""
    link = ""
    while 0 <= place < len(reading.terms):
        term, edge = reading.terms[place], reading.terms[place + (step < 0)]
        if not edge.joined and link not in _CONJUNCTIONS:
            link = next(
                (mark for mark in edge.gap if mark in _CHOICES), edge.gap[-1:].replace("&", "and")
            )
        if [reading.word(place + n * step) for n in range(3)] == ["as", "well", "as"]:
            link, place = "and", place + 2 * step
        elif term.word in _CONJUNCTIONS:
            link = link if link in _CHOICES else term.word
        elif not (term.article or (link and term.word in _PADDING)):
            break
        place += step
    return link, place


def _competes(setting: Setting, link: str, item: range) -> bool:
    reading, phrase = setting.reading, setting.phrase
    if setting.is_same_kind(item):
        return True
    if link in ("(", ")", ":") or len(item) > MOST_IN_NAME:
        return False
    if link != "and":
        if setting.kinds_at(item) & PLACES or (
            setting.kinds & PLACES and item.stop <= phrase.start
        ):
            return False  # "Paris, France", whichever of the two was asked for
        text = reading.quote(item)
        if (
            item.start == phrase.stop
            and _STATE.fullmatch(text)
            and not reading.quote(phrase).isupper()
            and len(reading.quote(phrase)) > 3
        ):
            return False  # "Austin, TX"
        article, own_article = (_article_of(reading, part) for part in (item, phrase))
        if item.start > phrase.start and article and article != own_article:
            return False  # "Rome, the Eternal City"
    return setting.looks_alike(item)


def _article_of(reading: Reading, item: range) -> str:
    """ "the", "a" (for "an" too) or nothing."""
    has_one = item.start and reading.terms[item.start - 1].article
    return reading.word(item.start - 1).removesuffix("n") if has_one else ""


def _quote_all(reading: Reading, parts: list[range]) -> str:
    return reading.quote(range(min(part.start for part in parts), max(part.stop for part in parts)))
