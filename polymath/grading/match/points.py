"""Points that an answer must make. In an explanation, they must form a statement."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from polymath.grading import english
from polymath.grading.asserted import Answer, Fault, find_doubt
from polymath.grading.cues import CONCLUSION, DISMISSAL, NEGATION
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.text import Span, Word, fold, words

_ASKS_WHY = re.compile(
    r"\b(?:why|explain|describe|how (?!many|much)\w+|what (?:causes|makes|happens)|what is \w+\?)",
    re.IGNORECASE,
)
_ENDINGS = re.compile(
    r"[aeiouy]?(?:e|s|d|ing|er|est|or|al|ar|ic|ion|at|it|ies|y|ly|iz|is|ism|ive|ure|ment|ness"
    r"|n?c[ey]|nt|t|a|um|let|ous|ble|th|n|ful|ward){0,4}"
)
_SHORT = 16  # words, in which an "or" beside a keyword offers a choice
_LONGEST = 300  # words that are weighed
_COMPOUNDS_UP_TO = 4  # letters: "sun" starts "sunlight"
_CLAUSE_END = re.compile(
    r"[;:(]|,(?= (?:it|they|that|the|an?)\b)"
    r"|\b(?:but|so|because|while|whereas|once|until|when|which)\b"
)
_DISOWNED = re.compile(
    r"\b(?:no (?:role|part|effect)|nothing to do)\b"
    r"|(?:\bnot|n't) (?:\w+ ){0,2}(?:why|cause|reason|matter|help|involved|explain|about)\b"
)
_FLATLY_DENIED = re.compile(
    r"(?:(?:^|\b(?:is|are) (?:\w+ly )?)not|isn't|aren't|\bno \w+ or) (?:an? |the )?$"
)
# A denial of degree, or one that a conclusion rests on, is a step in the explanation.
_EXPLAINS = re.compile(rf" enough|, {CONCLUSION.pattern}")
_CLASSES = (
    dict.fromkeys(english.FUNCTION_WORDS - {"answer", "because"}, "F")
    | dict.fromkeys(english.ARTICLES, "D")
    | dict.fromkeys(english.PREPOSITIONS, "P")
    | dict.fromkeys(english.BE, "B")
    | dict.fromkeys(("and", "or"), "&")
)
# In those classes, with K for a keyword, w for any other word, and V and v for such words where
# they have a verb's ending.
_HEAP = re.compile(
    r"^[^DPF]*[DPF]?[^DPF]*(?:KKK$|K{4}|[Kw]{6})"
    r"|^(?:[FD]|[wv](?=B)|B)*(?:D?[KVwv][,&]+){2,}D?[KVwv]$"
)
_UNGRAMMATICAL = re.compile(r"D[BD]|DP.{3}|^DwB[KV]{2,}$")
_TIED = re.compile(r"[FPB].|[KVwv][FPB]|[KVwv]D[KVwv]|[KVwv]V&V")
_TERSE = re.compile(r"[KVwv]v[KVw]|[Vv]w[KVw]")  # a sentence with no function word has a verb
_TERSE_IF_CAPITAL = re.compile(r"^V[KVwv]|[Kw]V[KVwv]")


def asks_for_explanation(question: str) -> bool:
    return bool(_ASKS_WHY.search(question))


def find_points(key: AnswerKey, reply: Statement) -> tuple[list[Span | None], Answer | None]:
    """Where each point is made, and the reply as one answer if any is."""
    said, asked = words(reply.text), english.topic(key.question)
    mentions = [
        sorted(span for one in point for span in islice(_find(one, said), 8))
        for point in key.keywords
    ]
    every = sorted({span for spans in mentions for span in spans})
    if not every:
        return [None] * len(mentions), None
    denied = {span for span in every if _is_denied(reply, span, key)}
    made = [next((span for span in spans if span not in denied), None) for spans in mentions]
    whole = Span(every[0].start, every[-1].end)
    first = next(filter(None, made), every[0])
    fault = find_doubt(reply, first, key.question)
    if not any(made) or any(_is_disowned(reply, span) for span in every):
        fault = Fault.DENIAL
    elif len(said) <= _SHORT and _has_alternatives(reply.text, every):
        fault = Fault.SEVERAL
    elif asks_for_explanation(key.question):
        fault = fault or (None if _is_a_statement(key, reply.text, said, every) else Fault.KEYWORDS)
    elif _lists_others(said, every, asked):
        fault = Fault.SEVERAL
    return made, Answer(whole, all(made), fault=fault)


def _find(keyword: str, said: Sequence[Word]) -> Iterator[Span]:
    wanted = [word.text for word in words(keyword)]
    for place in range(len(said) - len(wanted) + 1 if wanted else 0):
        if all(_is_form_of(said[place + n].text, root) for n, root in enumerate(wanted)):
            yield Span(said[place].start, said[place + len(wanted) - 1].end)


@lru_cache(maxsize=50_000)
def _is_form_of(word: str, root: str) -> bool:
    word = word.removesuffix("'s")
    if word[:2] != root[:2] or len(word) > 30 or not root.isalpha():
        return word == root
    if word.startswith(root):
        rest = word[len(root) :].removeprefix(root[-1])
        cut_short = len(root) > _COMPOUNDS_UP_TO and _ENDINGS.fullmatch(rest[1:])  # "absor"
        return (
            bool(_ENDINGS.fullmatch(rest) or cut_short)
            or len(root) <= _COMPOUNDS_UP_TO < len(rest) + 1
        )
    return english.stem(word) == english.stem(root)


def _clause(reply: Statement, span: Span) -> tuple[str, str]:
    before, after = reply.around(span)
    return _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]


def _is_denied(reply: Statement, span: Span, key: AnswerKey) -> bool:
    """Where absence is the point, as the question or the key shows, "no air" makes it."""
    before, after = _clause(reply, span)
    if NEGATION.search(fold(str(key))):
        return bool(re.search(r"(?:\bno|\bnot|n't|\bnever) (?:an? |the )?$", before))
    if NEGATION.search(fold(f"{key.question} {key.example}")):
        return bool(_FLATLY_DENIED.search(before)) and not _EXPLAINS.match(reply.around(span)[1])
    lead = re.sub(r"\bnor\b|\bnothing(?= \w+ \w+ \w+)", "", before)
    denials = len(NEGATION.findall(lead))
    denials += denials and "without" in after  # "cannot live without"
    contrasted = len(after) < len(reply.around(span)[1])
    follows = re.match(
        r"(?: (?:and|or) [\w ]{1,30}?| \w+)? (?:\w+n't|\w+ not|never|cannot|nothing)\b", after
    )
    return denials % 2 == 1 or bool(follows and not contrasted and " and " not in follows[0])


def _is_disowned(reply: Statement, span: Span) -> bool:
    before, after = _clause(reply, span)
    because = re.search(r"(?:\bnot|n't) because\b(?!.*\bbut\b)", reply.around(span)[0])
    return bool(
        because or _DISOWNED.search(f"{before} {after}") or DISMISSAL.search(f"{before} {after}")
    )


def _has_alternatives(text: str, spans: Sequence[Span]) -> bool:
    return any(
        re.search(r"\bor (?:the |an? )?$", text[max(0, s.start - 8) : s.start])
        or text.startswith(" or ", s.end)
        for s in spans
    ) and not NEGATION.search(fold(text))


def _lists_others(said: Sequence[Word], spans: Sequence[Span], asked: frozenset[str]) -> bool:
    """Whether a bare list holds things that were not asked for."""
    others = [w.text for w in said if not any(s.start <= w.start < s.end for s in spans)]
    new = [
        w
        for w in others
        if not (english.is_function_word(w) or w[0].isdigit() or english.stem(w) in asked)
    ]
    return bool(new) and english.AUXILIARIES.union(english.PREPOSITIONS).isdisjoint(others)


def _is_a_statement(key: AnswerKey, text: str, said: Sequence[Word], spans: Sequence[Span]) -> bool:
    """Whether the keywords are tied together by function words or a verb, and not just heaped."""
    classes = "".join(_classes(key, text, said, dict(spans)))[:_LONGEST]
    written = text[0].isupper() and text.endswith(".")
    terse = _TERSE.search(classes) and (written or len(classes) < 4)
    opened = written and _TERSE_IF_CAPITAL.search(classes)
    heaped = len(re.findall("[DPF]", classes)) < 4 and _HEAP.search(classes)
    return bool(_TIED.search(classes) or terse or opened) and not (
        heaped or _UNGRAMMATICAL.search(classes)
    )


def _classes(
    key: AnswerKey, text: str, said: Sequence[Word], ends: dict[int, int]
) -> Iterator[str]:
    roots, done = {fold(one) for point in key.keywords for one in point}, 0
    for word in (word for word in said if word.start >= done):
        yield "," if done and text[done : word.start].strip(" '-\"*") else ""
        done = ends.get(word.start, word.end)
        verb = re.search(r"(?:[^su']s|ed|ing)$", word.text) and word.text not in roots
        if word.start not in ends:
            yield _CLASSES.get(
                word.text, "F" if word.text.endswith("n't") else "v" if verb else "w"
            )
        else:  # "runs out" is a verb with its complement
            yield "K" if not verb else "Vw" if done > word.end and word.text.endswith("s") else "V"
        yield "F" if word.text.endswith("'s") else ""
