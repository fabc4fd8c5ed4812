"""A linear classifier as a player: TF-IDF on words and characters, and a linear SVM.

Its terms are hashed, so its file holds arrays and labels, and no word of any question.
"""

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from polymath.core.episode import Episode, Reply
from polymath.core.loop import OnText
from polymath.errors import InputError, first_line
from polymath.grading.tokens import TokenCounter, load_counter
from polymath.runs.storage import replace_file

_BUCKETS = 2**20  # for each kind of term
_TERMS = (("word", (1, 2)), ("char_wb", (2, 5)))
_MOST_TERMS = 60_000
_LEAST_MARGIN = 1e-9


@dataclass(frozen=True)
class Classifier:
    labels: Sequence[str]  # each as a whole reply
    terms: NDArray[Any]  # the buckets that it reads, in order
    rarity: NDArray[Any]
    weights: NDArray[Any]  # (labels, terms)
    bias: NDArray[Any]
    name: str = "a linear classifier"
    counter: TokenCounter = field(default_factory=load_counter)

    @staticmethod
    def fit(questions: Sequence[str], labels: Sequence[str]) -> "Classifier":
        counts = _counts(questions)
        rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
        commonest = np.argsort(-rows_with, kind="stable")[:_MOST_TERMS]
        terms = np.sort(commonest[rows_with[commonest] > 0])
        rarity = np.log((1 + len(questions)) / (1 + rows_with[terms])).astype(np.float32) + 1
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(random_state=0).fit(_features(counts, terms, rarity), labels)
        weights, bias = svm.coef_, svm.intercept_
        if len(weights) == 1:  # two labels share one line
            weights, bias = np.vstack((-weights, weights)), np.hstack((-bias, bias))
        return Classifier(
            [*map(str, svm.classes_)], terms, rarity, weights.astype(np.float16), bias
        )

    @staticmethod
    def load(path: Path) -> "Classifier":
        try:
            arrays: dict[str, Any] = safetensors.numpy.load(path.read_bytes())
            return Classifier(json.loads(arrays.pop("labels").tobytes()), **arrays)
        except FileNotFoundError:
            raise InputError(
                f"{path.parent} has no classifier. `polymath shorten` makes one for labels."
            ) from None
        except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)}). Restore it.") from error

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in ("terms", "rarity", "weights", "bias")}
        arrays["labels"] = np.frombuffer(json.dumps(self.labels).encode(), np.uint8)
        laid_out = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        replace_file(path, safetensors.numpy.save(laid_out))

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        """It writes no token. Its confidence grows with the lead of the best label's score."""
        counts = _counts([episode.task.question for episode in episodes])
        features = _features(counts, self.terms, self.rarity)
        used = np.unique(features.indices)
        replies = []
        for scores in features[:, used] @ self.weights[:, used].T.astype(np.float32) + self.bias:
            second, best = np.argsort(scores)[-2:]
            confidence = math.tanh(max(_LEAST_MARGIN, scores[best] - scores[second]))
            replies.append(Reply(self.labels[best], logprobs=(math.log(confidence),), tokens=0))
            if on_text:
                on_text(len(replies) - 1, replies[-1].text)
        return replies


def _counts(texts: Sequence[str]) -> Any:
    hashers = (
        HashingVectorizer(
            analyzer=kind, ngram_range=sizes, n_features=_BUCKETS, norm=None, alternate_sign=False
        )
        for kind, sizes in _TERMS
    )
    return sparse.hstack([hasher.transform(texts) for hasher in hashers], format="csr")


def _features(counts: Any, terms: NDArray[Any], rarity: NDArray[Any]) -> Any:
    """Words and characters weigh the same."""
    known = counts[:, terms]
    known.data = (1 + np.log(known.data)) * rarity[known.indices]
    words = int(np.searchsorted(terms, _BUCKETS))
    parts = (part for part in (known[:, :words], known[:, words:]) if part.shape[1])
    return sparse.hstack([*map(normalize, parts)], format="csr")
