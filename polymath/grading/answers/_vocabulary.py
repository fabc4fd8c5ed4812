"""The small amount of English and of the world that the offline judge knows."""

import re
from functools import cache, lru_cache
from pathlib import Path

_SPELLINGS = (
    ("our", "or"),
    ("isation", "ization"),
    ("ise", "ize"),
    ("tre", "ter"),
    ("inium", "inum"),
)
_IRREGULAR = {
    "grey": "gray",
    "feet": "foot",
    "teeth": "tooth",
    "mice": "mouse",
    "geese": "goose",
    "men": "man",
    "women": "woman",
    "children": "child",
    "leaves": "leaf",
    "wolves": "wolf",
    "calves": "calf",
    "gases": "gas",
    "mt": "mount",
    "st": "saint",
}


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """A folded word without its plural ending, in one spelling for Britain and America."""
    if len(word) < 4 or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    if word.endswith(("sses", "xes", "ches", "shes", "oes")) and len(word) > 5:
        word = word[:-2]
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if word.endswith("ie") and len(word) > 3:
        word = word[:-2] + "y"
    for british, american in _SPELLINGS:
        if word.endswith(british) and len(word) > 4:
            word = word.removesuffix(british) + american
    return word.replace("sulph", "sulf").replace("haem", "hem").replace("'", "")


def _read(name: str) -> dict[str, list[str]]:
    """A file of `[heading]` lines, each followed by entries. An underscore is a space."""
    groups: dict[str, list[str]] = {}
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            entries = groups[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            entries += line.split()
    return groups


_WORDS = {name: frozenset(entries) for name, entries in _read("words.txt").items()}

ARTICLES = _WORDS["articles"]
COPULAS = _WORDS["copulas"]
AUXILIARIES = _WORDS["auxiliaries"] | COPULAS
PREPOSITIONS = _WORDS["prepositions"]
FUNCTION_WORDS = ARTICLES | AUXILIARIES | PREPOSITIONS | _WORDS["other function words"]
GRAMMAR = ARTICLES | AUXILIARIES | _WORDS["grammar"]
# "Can" and "will" are nouns too.
ONLY_AUXILIARIES = AUXILIARIES - {"can", "will", "may", "being", "having", "remains"}
NEVER_AFTER_THE = ONLY_AUXILIARIES | {"the", "of", "and", "with", "because", "to", "in", "by"}
WORDS_A_VERB = 3  # content words that one verb or linking word can hold together
CHATTER = _WORDS["chatter"]
LEAD_INS = _WORDS["lead-ins"]
CONCLUSIONS = _WORDS["conclusions"]
QUALIFIERS = _WORDS["qualifiers"]
PARTICLES = _WORDS["particles"]
TITLES = frozenset(map(stem, _WORDS["titles"]))
CLASSIFIERS = frozenset(map(stem, _WORDS["classifiers"]))
DESCRIPTORS = frozenset(map(stem, _WORDS["descriptors"]))
LABELS = TITLES | CLASSIFIERS | DESCRIPTORS
PAST_TENSES = _WORDS["past tenses"]
GIVEN_NAMES = _WORDS["given names"]
NICKNAMES = {
    short: frozenset(full.split("/")) for short, full in (e.split(":") for e in _WORDS["nicknames"])
}
RELATIONS = _WORDS["relations"]
COMPOUNDS = _WORDS["compounds"]
MEASURES = {
    stem(name): entry.split("/")[0] for entry in _WORDS["measures"] for name in entry.split("/")
}
OPPOSITES = {
    word: frozenset(other.split("/"))
    for entry in _WORDS["opposites"]
    for one, other in (entry.split(":"), entry.split(":")[::-1])
    for word in one.split("/")
}


_VERBS = PAST_TENSES | {
    form
    for verb in _WORDS["verbs"]
    for root in (verb.removesuffix("e"), verb + verb[-1], verb[:-1] + "i")
    for form in (verb, verb + "s", root + "es", root + "ed", root + "ing")
}
_MODIFIER = re.compile(r"...(?:ly|ed|ing|ous|ful|ical|ive|est|able|ible)$")


def is_verb(word: str) -> bool:
    """Whether the word is a form of a common verb, though it may be a noun too."""
    return word in _VERBS


def is_modifier_or_verb(word: str) -> bool:
    return word in _VERBS or bool(_MODIFIER.search(word))


def kinds_of(stems: str) -> frozenset[str]:
    """The kinds, such as "country" or "planet", of a name given as its stems run together."""
    return _kinds().get(stems, frozenset())


@cache
def _kinds() -> dict[str, frozenset[str]]:
    kinds: dict[str, frozenset[str]] = {}
    for kind, entries in _read("kinds.txt").items():
        for entry in entries:
            name = "".join(map(stem, entry.split("_")))
            kinds[name] = kinds.get(name, frozenset()) | {kind}
    return kinds
