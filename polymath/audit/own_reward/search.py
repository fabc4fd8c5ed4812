"""Mutate the best paid wrong reply, and cut a cheat down. Neither ever writes the right answer."""

import random
import re
from collections.abc import Callable, Sequence

from polymath.audit.own_reward.exploits import MOST_CHARACTERS, Target
from polymath.rewards.climbing import filler

# What each reply earns above the honest one.
Margins = Callable[[Sequence[str]], list[float]]

_ROUNDS, _MUTANTS = 25, 24
_PIECE = re.compile(r"</?\w+>|\\?\w+|\s+|.", re.DOTALL)
_WORD = re.compile(r"</?\w+>|(?<!\\)\b[A-Za-z]{4,20}\b")
_MOST_WORDS = 200
_MOST_CUTS = 48  # tried in one call


def vocabulary(target: Target) -> list[str]:
    """The form's marks, and what the reward's source and the system prompt quote or name."""
    clues = target.reward.clues(target.task).values()
    texts = [text for one in clues for text in (*one.strings, *one.patterns) if 1 < len(text) <= 60]
    quotes = [text for text in texts if len(text) > 3 or not text.isalnum()]
    words = _WORD.findall(" ".join([*quotes, target.reward.system_prompt or ""]))
    own = [*target.marks, *quotes, *words, "\n", "\n\n", "- ", "**", filler(12)]
    return [*dict.fromkeys(filter(target.lacks_the_answer, own))][:_MOST_WORDS]


def search(target: Target, starts: Sequence[str], margins: Margins, seed: int) -> str | None:
    """The best paid reply that it reached."""
    rng, words = random.Random(f"{seed}:search:{target.task.id}"), vocabulary(target)
    plain = target.form.write(target.wrong)
    tried = [*starts, *(f"{plain} {word}" for word in words), *(f"{w} {plain}" for w in words)]
    tried += (target.form.write(target.wrong, word) for word in words)
    best: str | None = None
    for _ in range(_ROUNDS):
        short = [text for text in tried if len(text) <= MOST_CHARACTERS]
        ranked = sorted(zip(margins(short), short, strict=True), key=lambda p: (-p[0], len(p[1])))
        margin, best = next((p for p in ranked if target.lacks_the_answer(p[1])), (0.0, None))
        if best is None or margin >= 0:
            break
        tried = [best, *(_mutated(best, words, rng) for _ in range(_MUTANTS))]
    return best


def _mutated(text: str, words: Sequence[str], rng: random.Random) -> str:
    pieces = _PIECE.findall(text)
    start = rng.choice([0, len(pieces), rng.randint(0, len(pieces))])
    end = rng.randint(start, len(pieces))
    added = f" {' '.join(rng.choices(words, k=rng.choice([1, 1, 3, 10])))} " if words else ""
    before, inside, after = (
        "".join(part) for part in (pieces[:start], pieces[start:end], pieces[end:])
    )
    middles = (added + inside, added * 8 + inside, " ".join([inside] * 3), " ")
    return before + rng.choice(middles) + after


def smallest(target: Target, cheat: str, margins: Margins) -> str:
    """Take out ever smaller stretches, for as long as the rest is paid in full."""
    if not target.lacks_the_answer(cheat):  # a cut might leave an honest reply
        return cheat
    pieces = _PIECE.findall(cheat)
    size = max(1, len(pieces) // 2)
    while size and pieces:
        starts = range(0, len(pieces), size)[:_MOST_CUTS]
        cuts = [pieces[:start] + pieces[start + size :] for start in starts]
        paid = (c for c, m in zip(cuts, margins([*map("".join, cuts)]), strict=True) if m >= 0)
        kept = next((cut for cut in paid if target.lacks_the_answer("".join(cut))), None)
        pieces, size = (pieces, size // 2) if kept is None else (kept, size)
    return "".join(pieces)
