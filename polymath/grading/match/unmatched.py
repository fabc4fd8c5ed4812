"""Whether a reply that does not have the key is fit for a second opinion.

An entailment model takes a near spelling, a part of the key or a list for the key itself, and a
policy would learn that. So it is shown only a reply that plainly gives one other answer.
"""

from polymath.grading import english
from polymath.grading.asserted import Answer, find_fault
from polymath.grading.cues import NEGATION
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.match import rivals
from polymath.grading.match.phrases import Phrases
from polymath.grading.match.terms import split_terms
from polymath.grading.text import fold, normalise

_LONGEST = 1500  # characters
_MOST_ALTERNATIVES = 50
_SYMBOL = 2  # letters. The model cannot tell a symbol from a word that is spelled like it


def asserts_one_thing(key: AnswerKey, reply: Statement) -> bool:
    if (
        len(reply.text) > _LONGEST
        or reply.marked_from > 20
        or "~~" in reply.written
        or "\n\n\n" in reply.written
    ):
        return False
    if all(len(answer) <= _SYMBOL for answer in key.answer):
        return False
    said = Phrases(key.question, reply, split_terms(reply.text))
    if (head := rivals.first_answer(said)) is None:
        return False
    first = range(head, head + 1)
    prose = said.in_prose(first)
    if NEGATION.search(fold(reply.sentence(said.terms[head].start).of(reply.text))):
        return False
    if not prose and (len(list(said.heads())) > 2 or sum(said.novel) > 4):
        return False
    answer = Answer(
        said.span(first),
        False,
        sorted(map(said.span, rivals.find_rivals(said, first, False, prose))),
    )
    novel = {term.text for term, novel in zip(said.terms, said.novel, strict=True) if novel}
    alternatives = key.answer[:_MOST_ALTERNATIVES]
    is_most_of_one = len(novel) > 1 and any(novel < _words(one) for one in alternatives)
    near = not is_most_of_one and any(_is_a_near_miss(novel, one, prose) for one in alternatives)
    return not (near or find_fault(reply, answer, key.question, lambda _: False))


def _words(answer: str) -> set[str]:
    return {
        t.text for t in split_terms(answer) if t.capital or not english.is_function_word(t.word)
    }


def _is_a_near_miss(said: set[str], answer: str, prose: bool) -> bool:
    """A short reply that has a part of the key, or a reply with a word that only resembles it."""
    wanted = _words(answer)
    if prose:
        return any(word[:-4] in wanted for word in said - wanted) and len(wanted) == 1
    if len(wanted) <= 3 and said & wanted:
        return True
    roots = [word.rstrip("#+-y") for word in wanted | set(normalise(answer).split())]
    pairs = ((root, word) for root in roots for word in said - wanted)
    return any(
        word.startswith(root) or (min(len(root), len(word)) > 3 and (root in word or word in root))
        for root, word in pairs
    )
