"""The closed classes of English words that grading leans on, and the stems of all others."""

from functools import lru_cache

import Stemmer

from polymath.grading.text import normalise

_LONGEST_WORD = 40  # a longer one is not English, and is kept out of the cache


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = _set("a an the")
DETERMINERS = ARTICLES | _set("my your his its our their")
BE = _set("is are was were be been being am it's that's he's she's they're there's")
AUXILIARIES = BE | _set("has have had do does did can will would shall should must may could might")
PREPOSITIONS = _set("""
    about above across after against along among around as at before behind below beside besides
    between beyond by during for from in inside into like near of off on onto outside over per
    than through to toward towards under unlike until up upon via with within without
""")
CONJUNCTIONS = _set("""
    and or but nor so yet although though because since while whereas if unless then however
    therefore thus hence which who whom whose where when
""")
# Those of both kinds that only attach a phrase. The others deny, compare, order or suppose it.
LINKS = _set("and as at because by during for from in into of on since through to upon via with")
PRONOUNS = _set("""
    i you he she it we they me him her us them my your his its our their this that these those
    there here what how why itself themselves i'm i'd i'll i've you're you'd we're let's
""")
NEGATORS = _set("no not never none neither nor nothing nobody nowhere cannot non")
_ADVERBS = _set("""
    all also any both each either every other others some such same most more less very much many
    just only too now today still even ever well indeed course far quite rather instead often
    always yes sure okay ok hello hi thanks answer answers final correct real actual
    called named known anything everything else formerly maybe perhaps boxed mostly mainly
    surely simply
""")
FUNCTION_WORDS = (
    ARTICLES | AUXILIARIES | PREPOSITIONS | CONJUNCTIONS | PRONOUNS | NEGATORS | _ADVERBS
)
TITLES = _set("""
    mr mrs ms miss dr sir dame lord lady madame mme saint st king queen prince princess emperor pope
    jr sr count president general captain professor mount mt lake
""")
# Comparatives that point down. Any other points up.
LESSER = _set("""
    less fewer smaller shorter lighter lower slower younger colder cooler weaker thinner narrower
    cheaper nearer closer earlier shallower softer worse
""")


def is_function_word(word: str) -> bool:
    return word in FUNCTION_WORDS or word.endswith("n't") or "ぁ" <= word <= "ん"  # or a particle


@lru_cache(maxsize=4096)
def topic(question: str) -> frozenset[str]:
    """The stems of a question's own words."""
    return frozenset(stem(w) for w in normalise(question).split() if not is_function_word(w))


def stem(word: str) -> str:
    return _stem(word) if len(word) <= _LONGEST_WORD else word


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(Stemmer.Stemmer("english", 0).stemWord(word))  # one cannot be shared by threads
