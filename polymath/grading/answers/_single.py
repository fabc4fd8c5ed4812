"""Grade a text against one answer: a name, a number, or yes or no."""

from polymath.grading.answers._claims import find_equal_claim, find_other_claim
from polymath.grading.answers._commitment import (
    denial_of,
    find_disowning,
    find_hedge,
    is_in_passing,
    refusal,
)
from polymath.grading.answers._forms import Answer, read_answer
from polymath.grading.answers._lists import find_fragment, find_listed_rival
from polymath.grading.answers._mentions import Mention, find_mentions, first_and_last
from polymath.grading.answers._neighbours import find_other_name
from polymath.grading.answers._polarity import SAYINGS, grade_polarity, wanted_polarity
from polymath.grading.answers._prominence import find_more_prominent
from polymath.grading.answers._quantities import Quantities, number_in
from polymath.grading.answers._question import read_question
from polymath.grading.answers._reading import Reading
from polymath.grading.answers._rival_numbers import RivalNumbers
from polymath.grading.answers._salad import find_salad
from polymath.grading.answers._setting import Setting
from polymath.grading.answers._vocabulary import (
    CHATTER,
    OPPOSITES,
    RELATIONS,
    stem,
)
from polymath.grading.key import AnswerKey, Fault, Finding
from polymath.grading.text import quoted

_ABSENT = Finding(0.0, "The answer does not give what the key asks for.")


def accepted(span: str) -> Finding:
    return Finding(1.0, f"{quoted(span)} is the answer, and it is asserted.", span)


def grade_answer(key: AnswerKey, reading: Reading, expected: str) -> Finding:
    answer = read_answer(key.question, key.answer)
    wanted = wanted_polarity(answer.question, key.answer)
    if wanted is not None:
        if graded := grade_polarity(reading, answer.question, wanted):
            finding, clause = graded
            return (
                find_hedge(reading, [clause], expected, explaining=False)
                or find_salad(reading, answer.question, (), SAYINGS)
                or finding
            )
        others = tuple(one for one in key.answer if wanted_polarity(answer.question, [one]) is None)
        answer = read_answer(key.question, others)
    mentions = find_mentions(reading, answer)
    if not mentions:
        return _grade_symbol(key, reading)
    own = frozenset(place for mention in mentions for place in mention.places)
    mentions = [mention for mention in mentions if not _is_echo(reading, answer, mention, own)]
    mentions = first_and_last(mentions)
    quantities = RivalNumbers(reading, answer)
    stated, misses = [], []
    for mention in mentions:
        if miss := _find_miss(reading, answer, mention, own, quantities):
            misses.append(miss)
        elif scope := denial_of(reading, mention.places, answer.question, own):
            denial = refusal(
                Fault.NEGATION, "{} denies the answer.", reading.text[scope.start : scope.end]
            )
            if _is_plain(reading, answer, mention, own):
                return denial
            misses.append(denial)
        else:
            stated.append(mention)
    if not misses and not stated:
        return _ABSENT
    if not stated:
        hedge = find_hedge(reading, [one.places for one in mentions], expected, explaining=False)
        return misses[0] if misses[0].fault else hedge or misses[0]
    first = stated[0]
    place = number_in(reading, first)
    fault = (
        find_hedge(reading, [mention.places for mention in stated], expected, explaining=False)
        or next((miss for miss in misses if miss.fault == Fault.GUESSES), None)
        or (
            _find_rival(Setting(reading, answer, first, own), stated)
            if place is None
            else quantities.find_rival(number_in(reading, stated[-1]) or place, stated[-1].places)
        )
        or find_disowning(reading, stated[-1].places.stop, answer.question)
        or find_salad(reading, answer.question, own, answer.stems)
    )
    return fault or accepted(reading.quote(first.places))


def _find_rival(setting: Setting, stated: list[Mention]) -> Finding | None:
    if not setting.new:
        return find_listed_rival(setting)
    comparisons = sum(term.word == "than" for term in setting.reading.terms)
    if comparisons == 1 and _is_reversed(setting.reading, setting.answer, setting.mention):
        return None  # "Saturn is smaller than Jupiter" names Saturn only to rule it out
    return (
        find_listed_rival(setting)
        or find_fragment(setting)
        or find_other_claim(setting)
        or find_equal_claim(setting)
        or find_more_prominent(setting, [mention.places for mention in stated])
    )


def _grade_symbol(key: AnswerKey, reading: Reading) -> Finding:
    """An answer with no letter or digit, such as "%", is right if it is the only symbol given."""
    symbols = "".join(c for c in reading.text if not c.isalnum() and c not in " .,\"'“”`")
    question = read_question(key.question)
    plain = all(t.function or t.word in CHATTER or question.gives(t) for t in reading.terms)
    return (
        accepted(symbols) if symbols in key.answer and plain and not reading.negations else _ABSENT
    )


def _find_miss(
    reading: Reading, answer: Answer, mention: Mention, own: frozenset[int], quantities: Quantities
) -> Finding | None:
    """Why the mention is of something else, or is made only in passing."""
    places = mention.places
    passing = is_in_passing(reading, places.start, answer.question)
    place = number_in(reading, mention)
    if place is not None and (not passing or reading.before(places.start) == "than"):
        return quantities.find_mismatch(place, mention)
    relation = reading.word(places.stop) if reading.terms[places[-1]].possessive else ""
    relative = relation in RELATIONS and stem(relation) not in answer.question.stems | answer.stems
    if passing != _is_reversed(reading, answer, mention) or relative:
        span = reading.quote(reading.clause_of(places.start))
        return Finding(0.0, f"{quoted(span)} names the answer only in passing.", span)
    return find_other_name(Setting(reading, answer, mention, own))


def _is_reversed(reading: Reading, answer: Answer, mention: Mention) -> bool:
    """Whether its clause says "smaller" where the question offers a choice of which is larger."""
    asked = answer.question.stems
    if not answer.question.options:
        return False
    said = (reading.word(place) for place in reading.clause_of(mention.places.start))
    return any(word not in asked and OPPOSITES.get(word, frozenset()) & asked for word in said)


def _is_echo(reading: Reading, answer: Answer, mention: Mention, own: frozenset[int]) -> bool:
    """Whether the mention only repeats a stretch of the question, which has the answer's words."""
    question, places = answer.question, mention.places
    terms = reading.terms[places.start : places.stop]
    if not all(term.article or term.stem in question.stems for term in terms):
        return False
    if question.options.intersection(term.stem for term in terms):
        beside = (
            reading.word(places.start - 1),
            reading.word(places.stop),
            reading.word(places.start - 2),
        )
        return "or" in beside and len(own) > len(places)
    if any(term.function for term in terms) and len(terms) > 2:
        return False  # "Pacific is larger" states what "Is the Pacific larger" asks
    before = stem(reading.before(places.start))
    following = reading.after(places[-1])
    pairs = {(before, terms[0].stem), (terms[-1].stem, following.stem if following else "")}
    if following is None and before in ("is", "was", "are"):
        return False
    return not question.pairs.isdisjoint(pairs)


def _is_plain(reading: Reading, answer: Answer, mention: Mention, own: frozenset[int]) -> bool:
    """Whether its clause is about the question alone, so that a denial there is of the answer."""
    terms = reading.terms
    return all(
        n in own or terms[n].function or terms[n].word in CHATTER or answer.question.gives(terms[n])
        for n in reading.clause_of(mention.places.start)
    )
