"""A second opinion from a small entailment model, on a reply that the rules could not match."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

from polymath.errors import ScoringError, first_line
from polymath.grading.judge import Case, Verdict
from polymath.grading.text import fold, quoted

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_SURE = 0.85  # the least probability of entailment that counts
_SURE_OF_SYNONYMS = 0.97
_MOST_ANSWERS = 2  # of a key's alternatives
_MOST_CHARACTERS = 400
_BARE_WORDS = 3
_SHARED = 0.4  # of a reply's letters, with the key
_lock = threading.Lock()  # neither the tokenizer nor the loading can be shared by threads


class LocalJudge:
    """It can accept only what the rules left open, so it is never shown a hedge or a list."""

    remote = False
    decisive = True

    def review(self, case: Case, offline: Verdict) -> Verdict:
        if not offline.might_mean:
            return offline
        question = case.question.rpartition("\n\n")[2][-_MOST_CHARACTERS:].rstrip("? ")
        said, name = case.text[:_MOST_CHARACTERS], LocalJudge.__name__
        for answer in sorted(offline.might_mean, key=lambda one: -_likeness(one, said))[
            :_MOST_ANSWERS
        ]:
            if _means(question, said, answer):
                return Verdict(
                    1.0, f"The local judge takes the reply to mean {quoted(answer)}.", None, name
                )
        return replace(offline, judge=name)


def _means(question: str, said: str, answer: str) -> bool:
    pair = f"{question}? {said}", f"{question}? {answer}"
    both_ways = (_entailment(*pair) for pair in (pair, pair[::-1]))
    if _likeness(said, answer) > _SHARED:  # the reply may say most of the key, and follow from it
        return any(chance >= _SURE for chance in both_ways)
    if len(said.split()) <= _BARE_WORDS:  # between such words the model often guesses
        return all(chance >= _SURE_OF_SYNONYMS for chance in both_ways)
    return next(both_ways) >= _SURE


def _likeness(answer: str, said: str) -> float:
    """The share of an answer's runs of three letters that the reply has."""
    answer, said = fold(answer), fold(said)
    return sum(answer[at : at + 3] in said for at in range(len(answer) - 2)) / (len(answer) + 1)


@lru_cache(maxsize=4096)
def _entailment(premise: str, claim: str) -> float:
    with _lock:
        return _model()(premise, claim)


@cache
def _model() -> Callable[[str, str], float]:
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            MODEL, use_safetensors=True
        )
    except Exception as error:  # the libraries raise many kinds, with no common base
        raise ScoringError(
            f"The local judge's model, {MODEL}, cannot be loaded ({first_line(error)}). "
            "Check the network, or use the keyword judge."
        ) from error

    @torch.inference_mode()
    def chance(premise: str, claim: str) -> float:
        pair = tokenizer(premise, claim, truncation=True, max_length=384, return_tensors="pt")
        return float(model(**pair).logits.softmax(-1)[0, model.config.label2id["entailment"]])

    return chance
