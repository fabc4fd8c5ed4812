"""Whether the rules can read the words beside an answer. Their denials and hedges are English."""

import re
from collections.abc import Sequence
from functools import lru_cache

from polymath.grading.english import is_function_word
from polymath.grading.extract import REACH, Statement
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.text import Span, fold, sentences
from polymath.grading.tokens import load_counter

_WORD = re.compile(r"(?<![\w\\])[^\W\d_]{2,}(?:['’][^\W\d_]+)?|[^\W\d_]['’][^\W\d_]+")
_CJK = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
# Chinese and Japanese deny, hedge and join alternatives with these few particles.
_CJK_DOUBT = re.compile(
    r"[不没沒非无無未否别別莫勿或吗嗎错錯]|[还還]是|可能|也[许許]|大概|好像"
    r"|な[いく]|ません|違|または|かも|たぶん|多分|か(?!ら)"
)
_CJK_FRAME = re.compile(
    r"(?:[\u3040-\u9fff]*[是为為は：:])?\s*([^\u3000-\u9fff：]+?)\s*(?:的|です|だ)?[。！]?"
)
_ONLY_ENGLISH = re.compile(r"(?:^|\s)(?:[Ww]h(?:o|at|en|ere|ich|y|ose)|[Hh]ow)\s|\sthe\s")
_JOINED_BY_A_VOWEL = re.compile(r" [eouy] \w")  # "and" or "or", in the Romance languages
_SHORTEST_KNOWN = 4  # letters. Shorter words of other languages are often English tokens too
_FEWEST_TO_TELL = 2  # words


def is_readable(key: AnswerKey, reply: Statement, answer: Span) -> bool:
    """What stands before the answer's sentence, or before its mark, only leads up to it."""
    start = reply.sentence(answer.start).start
    if reply.marked_from <= answer.start:
        start = max(start, reply.marked_from)
    before = reply.text[max(start, answer.start - REACH) : answer.start]
    after = reply.text[answer.end : answer.end + REACH]
    if _has_a_foreign_word(key, answer.of(reply.text)):
        return False
    if _CJK.search(before + after):
        return not _CJK_DOUBT.search(before + after)
    asked = {fold(word) for word in _WORD.findall(key.question)}
    if _is_english(key.question):
        return _may_be_english(key, before, after, asked)
    beside = _WORD.findall(f"{before} {after}")
    if key.kind is Kind.TEXT:  # its span takes in any capitalised word that touches a name
        own = {fold(word) for word in _WORD.findall(" ".join(key.answer))}
        beside += [word for word in _WORD.findall(answer.of(reply.text)) if fold(word) not in own]
    if _mostly_english(beside, 0.6) or any(_CJK.search(word) for word in beside):
        return True
    is_a_unit = key.kind is Kind.NUMBER and len(beside) == 1 and not _WORD.search(before)
    return asked.issuperset(map(fold, beside)) and (is_a_unit or _restates(key, beside))


def _has_a_foreign_word(key: AnswerKey, span: str) -> bool:
    """One that the reply puts among the key's own words, where it may deny them."""
    own = fold(" ".join(key.answer))
    if key.kind is not Kind.TEXT:
        return False
    if _CJK.search(span):
        return len(_CJK_DOUBT.findall(span)) > len(_CJK_DOUBT.findall(own))
    added = [word for word in _WORD.findall(span)[1:-1] if word.islower() and fold(word) not in own]
    return not all(map(_is_a_token, added))


def without_cjk_frame(said: str) -> str:
    """An answer in another script, taken out of a sentence that only states it."""
    framed = len(said) < REACH and _CJK.search(said) and _CJK_FRAME.fullmatch(said)
    return framed[1] if framed and not _CJK_DOUBT.search(said) else said


def _may_be_english(key: AnswerKey, before: str, after: str, asked: set[str]) -> bool:
    """After an English question, a reply is English unless nothing in it says so."""
    every = [fold(word) for word in _WORD.findall(f"{before} {after}")]
    if 3 * sum(is_function_word(word) or word in asked for word in every) > len(every):
        return True
    lead, rest = ([w for w in _uncapitalised(t) if fold(w) not in asked] for t in (before, after))
    if _JOINED_BY_A_VOWEL.match(after):
        return False
    if len(lead + rest) < _FEWEST_TO_TELL:  # a unit may follow a number, and a noun may lead a name
        return key.kind is Kind.TEXT or all(map(_is_a_token, lead))
    return _mostly_english(lead + rest, 1 / 3) or all(map(_is_a_token, lead + rest))


def _restates(key: AnswerKey, beside: Sequence[str]) -> bool:
    """Most of the question, said back. One that offers the answer may offer its rivals too."""
    last = (sentences(key.question) or [Span(0, 0)])[-1].of(key.question)
    asked = {fold(word) for word in _WORD.findall(last)}
    said = {*map(fold, beside)}
    offered = any(fold(one) in fold(key.question) for one in key.answer if not one.isdecimal())
    return said <= asked and 2 * len(said) >= len(asked) and not offered


@lru_cache(maxsize=4096)
def _is_english(question: str) -> bool:
    text = question[-2 * REACH :]
    words = _uncapitalised(text)
    if len(words) < _FEWEST_TO_TELL:
        return all(word.isascii() for word in words)
    return bool(_ONLY_ENGLISH.search(text)) or _mostly_english(words, 0.5)


def _uncapitalised(text: str) -> list[str]:
    """Names are the same in any language. The first word has a capital either way."""
    found = _WORD.finditer(text)
    return [word[0] for word in found if not (word[0][0].isupper() and word.start())]


def _mostly_english(words: Sequence[str], share: float) -> bool:
    known = sum(
        is_function_word(fold(word)) or (len(word) >= _SHORTEST_KNOWN and _is_a_token(word))
        for word in words
    )
    return known >= share * len(words)


@lru_cache(maxsize=50_000)
def _is_a_token(word: str) -> bool:
    """The bundled tokenizer was fitted to English, so it serves as a list of English words."""
    bare = re.sub(r"['’]s$", "", word)
    return any(load_counter().count(f" {form}") == 1 for form in (bare, bare.lower()))
