"""Words right beside a mention that make it another name, or one of a run of guesses."""

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._setting import Setting
from polymath.grading.answers._vocabulary import (
    CLASSIFIERS,
    COPULAS,
    GIVEN_NAMES,
    GRAMMAR,
    LABELS,
    NICKNAMES,
    PARTICLES,
    QUALIFIERS,
    TITLES,
    is_modifier_or_verb,
    kinds_of,
)
from polymath.grading.key import Fault, Finding
from polymath.grading.text import quoted

_CANCELLING = ("like", "less", "free", "ish")
_ROLE_ENDINGS = ("ist", "ian", "er", "or")
_NICKNAME_LETTERS = 3


def find_other_name(setting: Setting) -> Finding | None:
    phrase = setting.phrase
    new = [place for place in phrase if setting.is_new(place)]
    if _has_kin_beside(setting, new) or _is_crowded(setting, new):
        span = setting.reading.quote(phrase)
        if len(new) > 1 or setting.is_same_kind(range(new[0], new[0] + 1)):
            return refusal(Fault.GUESSES, "{} offers more than one candidate.", span)
    elif not (_is_qualified(setting) or _has_other_forename(setting)):
        return None
    span = setting.reading.quote(phrase)
    return Finding(0.0, f"{quoted(span)} is not the answer, though it contains it.", span)


def _is_qualified(setting: Setting) -> bool:
    """South Sudan is not Sudan, Victoria Falls is not Lake Victoria, and iron-free is not iron."""
    reading, places, form = setting.reading, setting.mention.places, setting.mention.form
    dropped = {term.stem for term in form.whole} & CLASSIFIERS - set(form.stems)
    for place in (places.start - 1, places.stop):
        if place not in setting.phrase or setting.answer.knows(term := reading.terms[place]):
            continue
        if place < places.start and term.word in QUALIFIERS:
            if term.capital or setting.named[0].gap or not setting.named[0].capital:
                return True
        elif (term.gap and term.word in _CANCELLING) or (
            dropped and term.capital and term.stem in CLASSIFIERS and setting.is_new(place)
        ):
            return True
    return False


def _has_other_forename(setting: Setting) -> bool:
    """Percy Shelley is not Mary Shelley."""
    answer, place = setting.answer, setting.mention.places.start - 1
    stems = setting.mention.form.stems
    people = [form.whole for form in answer.forms if form.sort == "surname" and form.stems == stems]
    while place in setting.phrase and setting.reading.word(place) in PARTICLES:
        place -= 1
    if not people or place not in setting.phrase:
        return False
    term = setting.reading.terms[place]
    if answer.knows(term) or term.stem in LABELS or term.possessive:
        return False
    first = setting.reading.terms[max(setting.phrase.start, place - 1)]
    if first.capital and any(person[0].word.startswith(first.word) for person in people):
        return False  # the "W" of "W. A. Mozart"
    for name in (other.word for person in people for other in person[:-1]):
        letters = min(len(name), len(term.word), _NICKNAME_LETTERS)
        if name[:letters] == term.word[:letters] or name in NICKNAMES.get(term.word, ()):
            return False  # Will for William, or J. for Jane
    if term.word in GIVEN_NAMES or len(term.word) == 1:
        return True
    return term.capital and setting.is_new(place) and not _describes(setting, place)


def _has_kin_beside(setting: Setting, new: list[int]) -> bool:
    """Whether a thing of the answer's own kind stands in its phrase, as in "red blue"."""
    places = setting.mention.places
    beside = (
        range(places.start - 1, places.start),
        range(places.start - 2, places.start),
        range(places.stop, places.stop + 1),
        range(places.stop, places.stop + 2),
    )
    return any(
        all(place in new and not setting.reading.terms[place].possessive for place in stretch)
        and setting.is_same_kind(stretch)
        for stretch in beside
    )


def _is_crowded(setting: Setting, new: list[int]) -> bool:
    """Whether its phrase has more unexplained words than its place in the text allows."""
    reading, phrase, places = setting.reading, setting.phrase, setting.mention.places
    strangers = [place for place in new if not _describes(setting, place)]
    if not strangers:
        return False
    clause = reading.clause_of(places.start)
    in_sentence = any(
        (term.word in GRAMMAR and not term.article) or (term.stem in setting.answer.question.common)
        for place, term in zip(clause, reading.at(clause), strict=True)
        if place not in setting.own
    )
    if not in_sentence:
        # A long name is not guessed at by adding one plain word to it.
        return len(strangers) > (
            setting.proper and len(places) > 1 and not reading.terms[strangers[0]].capital
        )
    if setting.proper:
        names = [place for place in strangers if _continues_name(setting, place)]
        familiar = setting.kinds or any(kinds_of(reading.terms[place].stem) for place in names)
        return len(names) > (0 if familiar else 1)
    plain = [place for place in strangers if not reading.terms[place].capital]
    if setting.mention.form.whole[0].capital and setting.kinds & {"city", "country", "figure"}:
        return bool({places.start - 1, places.stop}.intersection(plain))  # names in lower case
    fills_slot = reading.before(phrase.start) in COPULAS and phrase.stop == clause.stop
    return len(plain) > (1 if fills_slot else 2)


def _continues_name(setting: Setting, place: int) -> bool:
    """Whether capitals run unbroken from the mention to `place`."""
    places = setting.mention.places
    between = range(place, places.start) if place < places.start else range(places.stop, place + 1)
    return all(term.capital for term in setting.reading.at(between))


def _describes(setting: Setting, place: int) -> bool:
    """Whether a new word beside the mention is a title, a forename, a description or a verb."""
    reading, places = setting.reading, setting.mention.places
    term, kinds = reading.terms[place], kinds_of(reading.terms[place].stem)
    if term.stem in LABELS or term.possessive or term.word in PARTICLES or "language" in kinds:
        return True
    last = reading.terms[setting.phrase[-1]]
    if place >= places.stop and last.capital and last.stem in CLASSIFIERS and not kinds:
        return len(setting.phrase) - len(places) <= 2  # "Ford Motor Company"
    if setting.mention.form.whole[0].capital and len(setting.named[0].word) > 2:
        if place < places.start and not term.capital and term.word.endswith(_ROLE_ENDINGS):
            return setting.named[0].capital  # "the dramatist Shakespeare"
        if place < places.start and (
            term.word in GIVEN_NAMES or term.word in NICKNAMES or len(term.word) == 1
        ):
            return places.start - place <= 2
        if place == places.start - 1 and reading.word(place - 1) in GIVEN_NAMES | TITLES:
            return not kinds  # a middle name
        if place == places.stop and len(places) == 1 and setting.named[0].word in GIVEN_NAMES:
            return term.capital and not setting.kinds and term.word not in GIVEN_NAMES
    return not (term.capital and term.joined) and not kinds and is_modifier_or_verb(term.word)
