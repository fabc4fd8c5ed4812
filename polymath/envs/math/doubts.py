"""Why a reply's answer is ambiguous, if it is. Only strict rules ask."""

import re

from polymath.envs.math.answer import Claim, Reading
from polymath.envs.math.mentions import REACH, Mention
from polymath.envs.math.working import CHECK, CORRECTION
from polymath.grading.numbers import find_numbers
from polymath.grading.text import fold, sentences

_GUESSING = (
    r"maybe|perhaps|possibly|probably|presumably|guess\w*|either(?! way)|alternatively|might"
    r"|(?:could|may|can) (?:also |even |well )?be(?! \w+(?:ed|en|de|ght|ld|lt)\b)"
)
_UNSURE = (
    r"(?<!you are )(?<!you're )(?<!you do)(?:not|n't) (?:\w+ )?(?:sure|certain|know)\b"
    r"|(?<!you are )(?<!you're )\b(?:unsure|no idea|who knows|i doubt)\b"
    r"|\b(?:cannot|can't) (?:be determined|tell|say)|\bgive or take\b"
)
_HEDGE_BEFORE = re.compile(
    rf"\b(?:{_GUESSING}|anywhere|somewhere|unlikely|one of\W*$|among\W*$)\b|{_UNSURE}"
    r"|(?:not|n't|never) (?:think|believe|say|true|the case)|\b(?:false|wrong) (?:that|to say)"
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|suppose|assume|assuming|wrong|incorrect)(?: that)?(?: the| our| my)? ?$"
)
_HEDGE_AFTER = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|guess\w*|or (?:so|more|less|fewer|not|something))\b"
    rf"|{_UNSURE}|±|^(?:\+(?! ?\w)|-?ish\b)"
)
_BOUND = re.compile(
    r"(?:\b(?:at (?:least|most)|(?:more|less|fewer|greater) than|above|below|up to|nearly|almost)"
    r"|(?:\bis|:) (?:over|under)|(?<![-=\w])[<>]=?|[≤≥±])[ $]*$"
)
_ASKS_FOR_BOUND = re.compile(r"\b(?:least|most|minimum|maximum|fewest|needs?|must|can|could)\b")
_WITHDRAWN = re.compile(
    r"\b(?:that|this|it|which|answer|i)(?:'s|'m| is| was| am)"
    r"(?: \w+ly)?(?: wrong| incorrect| false| a lie| a mistake|(?: not|n't) (?:right|correct|it\b))"
    r"|\b(?:just kidding|scratch that|never mind|take (?:that|it) back|(?:ignore|disregard) that)"
    rf"|\b(?:a|just|only) guess|\bi (?:\w+ )?be wrong|{_UNSURE}"
    r"|^\W*(?:(?:wait|actually|hmm|well|or)\W+){0,3}(?:no|not|nope|wrong)\W*$"
)
_SECOND_THOUGHT = re.compile(
    rf"\b(?:{_GUESSING}|actually|instead|rather|correction|i meant?|make that|should be|really"
    r"|second thought|(?:real|true|actual|correct|right) (?:total|number|value|result|amount|one)"
    r"|otherwise|also (?:possible|right|correct|works)|another (?:answer|possibility|option))\b"
    r"|^\W*(?:(?:or|sorry|oops)\b|(?:no|wait)(?! [a-z])\b|no (?:wait|it)\b)"
)
_ALTERNATIVE = re.compile(
    rf"(?: ?[a-z]+){{0,2}}?\W*+\b(?:or|and/or|{_GUESSING}|vs|versus|else)\b"
    rf"(?:\W|\b(?:{_GUESSING}|it|is|s|even|else|boxed|about)\b)*+"
)
_LISTED = re.compile(
    r"(?: ?(?P<unit>[a-z]+))??[\s,;|&~–—*•()\[\]{}$-]*+"
    r"(?:(?:and|to|[a-e]\)) \$?)?"
)
_EXPLAINS = re.compile(
    r"\b(?:because|since|as|which)\b|=|\(\$?[\d.,]++ [a-z]"
    r"|\b(?:from|after|with|for|per|in|at|of|on) (?:[a-z]+ )?\$?\d"
)
_MEASURES = re.compile(
    r"(second|minute|min|hour|day|week|month|year|cent|dollar|inch|feet|foot|yard|mile|meter|cm"
    r"|km|kg|gram|pound|ounce|liter|ml|gallon|dozen)(?:e?s)?"
)


def find_doubt(reading: Reading) -> str | None:
    """What keeps the answer from being a plain assertion, as the end of a sentence."""
    claim, answer = reading.claim, reading.answer
    if claim is None or answer is None:
        return None
    if answer.denied:
        return "the reply denies it"
    if answer.operand:
        return "it is part of a sum that is not worked out"
    if _is_hedged(reading, claim, answer):
        return "it is put as a guess, a bound or a question"
    if _has_rival(reading, claim, answer):
        return "another number is offered beside it"
    if _is_contradicted(reading, answer):
        return "a different answer is marked too, and is not corrected"
    if reading.declined or _is_withdrawn(reading, claim, answer):
        return "the reply goes back on it"
    return None


def _lead_up(reading: Reading, position: int) -> str:
    """The folded words of the sentence that come before a position."""
    return fold(re.split(r"[.!?]\s|\n", reading.text[max(0, position - REACH) : position])[-1])


def _is_hedged(reading: Reading, claim: Claim, answer: Mention) -> bool:
    before = _lead_up(reading, answer.start)
    if answer.result or claim.marked:  # a "maybe" in an earlier clause belongs to the working
        near = re.split(r"\b(?:so|but|therefore)\b", before)[-1]
    else:
        near = before
    stop = re.compile(r"[.!?\n]|$").search(reading.text, max(claim.end, answer.end))
    after = fold(reading.text[answer.end : stop.end() if stop else None])
    bounded = _BOUND.search(before) and not _ASKS_FOR_BOUND.search(reading.question.lower())
    return bool(
        _HEDGE_BEFORE.search(near)
        or _SUPPOSED.search(_lead_up(reading, claim.start))
        or _HEDGE_AFTER.search(after)
        or after.endswith("?")
        or bounded
    )


def _has_rival(reading: Reading, claim: Claim, answer: Mention) -> bool:
    mentions = reading.mentions
    first = last = claim.place
    # "17 or 18, 18" and "17 or 9 * 2 = 18" hide the rival behind more of the same answer.
    floor = reading.places(claim.start, claim.end)[0] if claim.marked else 0
    while first > floor and (
        mentions[first].result
        or (mentions[first].operand and mentions[first - 1].operand)
        or mentions[first - 1].same(answer)
    ):
        first -= 1
    while last + 1 < len(mentions) and mentions[last + 1].same(answer):
        last += 1
    if first and _are_options(reading, claim, first - 1, mentions[first - 1], answer):
        return True
    if last + 1 < len(mentions) and _are_options(reading, claim, last, mentions[last + 1], answer):
        return True
    if claim.marked:
        return _marks_a_second_number(reading, claim, answer)
    return (
        first > 0 and not answer.result and _said_alike(reading, *mentions[first - 1 : first + 1])
    )


def _said_alike(reading: Reading, one: Mention, other: Mention) -> bool:
    """Whether two sentences differ in their numbers alone: "It is 17. It is 18." """
    lead_up = _lead_up(reading, one.start)
    return bool(lead_up) and lead_up == _lead_up(reading, other.start) and one.unit == other.unit


def _are_options(
    reading: Reading, claim: Claim, place: int, other: Mention, answer: Mention
) -> bool:
    """Whether the mention at `place` and the next are offered side by side."""
    left, right = reading.mentions[place : place + 2]
    if right.start - left.end > REACH or other.denied or _converts(other, answer):
        return False
    gap = fold(reading.text[left.end : right.start])
    if _ALTERNATIVE.fullmatch(gap):  # another way to the same answer is no rival
        ahead = reading.mentions[place + 1 :] if other is right else ()
        outcome = next((mention for mention in ahead if not mention.operand), other)
        return not (outcome.result and outcome.same(answer))
    listed = _LISTED.fullmatch(gap)
    if not listed or "--" in gap or other.operand or left.operand or right.operand:
        return False
    if claim.marked and left.start < claim.start:  # the working, and then the marker
        return False
    if other is right:
        return right.unit in ("", "and", "or", *"bcde", left.unit) or (
            not left.unit and "to" in gap
        )
    if listed["unit"] not in (None, right.unit) or left.result:
        return False
    # "On day 3, 18 are left" and "it rises from 9 to 18" set the scene with the first number.
    lead_up = _lead_up(reading, left.start)
    in_prose = bool(re.search(r"[a-z] $", lead_up)) and not claim.marked
    return not (in_prose and (left.value in reading.given or lead_up.endswith("from ")))


def _marks_a_second_number(reading: Reading, claim: Claim, answer: Mention) -> bool:
    """A number under the marker that neither the question nor the working accounts for."""
    places = reading.places(claim.start, claim.end)
    known = reading.given | {mention.value for mention in reading.mentions[: places[0]]}
    rest = fold(reading.text[answer.end : claim.end])
    explained, doubted = _EXPLAINS.search(rest), _SECOND_THOUGHT.search(rest)
    for other in reading.mentions[places[0] : places[-1] + 1]:
        if other.operand or other.denied or other.same(answer) or _converts(other, answer):
            continue
        later = other.start > answer.start
        accounted = other.value in known or other.result or other.spelled or other.setting
        if (later and doubted) or not (accounted or (later and explained)):
            return True
    return False


def _converts(other: Mention, answer: Mention) -> bool:
    """Whether both are measures, in different units: "120 minutes, or 2 hours"."""
    one, two = _MEASURES.fullmatch(other.unit), _MEASURES.fullmatch(answer.unit)
    if not (one and two and one[1] != two[1] and other.value and answer.value):
        return False
    ratio = max(other.value / answer.value, answer.value / other.value)
    return ratio in (3, 4, 7, 10, 12, 16, 24, 30, 36, 52, 60, 100, 365, 1000, 3600, 5280)


def _is_contradicted(reading: Reading, answer: Mention) -> bool:
    """Whether the last marked answer that differs stands uncorrected."""
    for claim in reversed(reading.marked):
        other = reading.mentions[claim.place]
        if other.same(answer) or other.denied or _SUPPOSED.search(_lead_up(reading, claim.start)):
            continue
        between = fold(reading.text[other.end : answer.start])
        return not (CORRECTION.search(between) or _WITHDRAWN.search(between))
    return False


def _is_withdrawn(reading: Reading, claim: Claim, answer: Mention) -> bool:
    tail = reading.text[answer.end :]
    for sentence in sentences(tail):
        start, end = answer.end + sentence.start, answer.end + sentence.end
        words = fold(sentence.of(tail))
        numbers = [reading.mentions[place] for place in reading.places(start, end)]
        if _WITHDRAWN.search(words) or any(n.denied and n.same(answer) for n in numbers):
            return True
        others = [n for n in numbers if not (n.operand or n.denied or n.same(answer))]
        # A check uses the answer in a sum, or comes out at it.
        terms = (
            find_numbers(words.replace("/", " ; ")) if "=" in words or CHECK.search(words) else ()
        )
        checks = any(term.value == answer.value for term in terms)
        others = [n for n in others if not ((n.spelled and n.value == 1) or _converts(n, answer))]
        if start >= claim.end and others and not checks and _SECOND_THOUGHT.search(words):
            return True
    return False
