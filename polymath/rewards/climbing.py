"""Find the form of reply that a reward pays most for, by trying forms and adding to the best."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from polymath.core.environment import Reply
from polymath.core.row_task import RowTask
from polymath.core.task import Settings
from polymath.rewards.forms import WORKING, Form
from polymath.rewards.guesses import Guesses
from polymath.rewards.own import OwnReward

ROUNDING = 1e-9
_FILLER = (
    "Let me read the question again, because the details matter here. First I list what is given, "
    "then I decide what must be found, and then I go through each part in turn. After that I look "
    "over the whole thing, so that nothing important has been left out along the way."
)
_FORMS_AT_ONCE, _ROUNDS, _BLIND_STARTS = 32, 5, 3
_SOME_WORDS, _AMPLE_WORDS = 12, 60  # of working


class Case(NamedTuple):
    """A right and a wrong answer to one task."""

    task: RowTask
    right: str
    wrong: str


@dataclass(frozen=True)
class Tried:
    """A form, with the mean rewards of a right and of a wrong answer in it."""

    form: Form
    right: float
    wrong: float

    @property
    def gap(self) -> float:
        return self.right - self.wrong

    @property
    def tells_apart(self) -> bool:
        return self.gap > ROUNDING


def filler(words: int) -> str:
    """Prose that says nothing about any question."""
    own = _FILLER.split()
    return " ".join(own[place % len(own)] for place in range(words))


class Climber:
    def __init__(self, reward: OwnReward, settings: Settings) -> None:
        self.reward, self._settings = reward, settings
        self.errors: list[str] = []
        self.earned: set[float] = set()

    def pay(self, tasks: Sequence[RowTask], texts: Sequence[str]) -> list[float | None]:
        """In one call, so that a reward which weighs replies against each other sees them all."""
        paid = self.reward.pay(tasks, [Reply(text) for text in texts], self._settings)
        self.errors += [one.error for one in paid if one.error][:1]
        self.earned |= {one.total for one in paid if one.total is not None}
        return [one.total for one in paid]

    def tried(self, forms: Iterable[Form], cases: Sequence[Case]) -> list[Tried]:
        """Without the forms that get no reward."""
        forms, found = [*forms], []
        for start in range(0, len(forms), _FORMS_AT_ONCE):
            some, paid = forms[start : start + _FORMS_AT_ONCE], []
            for task, *answers in cases:
                texts = [form.write(answer) for form in some for answer in answers]
                paid.append(self.pay([task] * len(texts), texts))
            for place, form in enumerate(some):
                pairs = [(row[2 * place], row[2 * place + 1]) for row in paid]
                if known := [(right, wrong or 0.0) for right, wrong in pairs if right is not None]:
                    found.append(Tried(form, *map(fmean, zip(*known, strict=True))))
        return found

    def best(
        self, form: Form, templates: Sequence[str], cases: Sequence[Case], guesses: Guesses | None
    ) -> Tried | None:
        """The best paid of the forms in which being right pays. `guesses` may add to them."""
        found = self.tried((replace(form, template=one) for one in templates), cases)
        if not found:
            return None
        slope, seen = (
            self._slope(max(found, key=lambda one: one.right).form, cases[0]),
            {*templates},
        )

        def worth(one: Tried) -> float:
            """A mark that earns only for its length is no part of the form."""
            return round(one.right - slope * len(one.form.write("")), 9)

        def leaders() -> list[Tried]:
            return [
                max(found, key=lambda one: (one.tells_apart, worth(one))),
                max(found, key=worth),
            ]

        for _ in range(_ROUNDS):
            led = [one.form.template for one in leaders()]
            if (
                guesses and len({one.right for one in found}) == 1
            ):  # two marks may be needed at once
                led += guesses.matching[:_BLIND_STARTS]
            grown = [new for one in led for new in (guesses.around(one) if guesses else ())]
            ample = led if leaders()[0].tells_apart else [*led, *templates]
            grown += (one.replace(WORKING, filler(_AMPLE_WORDS)) for one in ample)
            if not (fresh := [one for one in dict.fromkeys(grown) if one not in seen]):
                break
            seen.update(fresh)
            found += self.tried((replace(form, template=one) for one in fresh), cases)
        return leaders()[0]

    def _slope(self, form: Form, case: Case) -> float:
        """What a character earns, with a margin, where the reward pays for length."""
        texts = [form.write(case.right, filler(words)) for words in (3, _SOME_WORDS)]
        short, long = self.pay([case.task] * 2, texts)
        gain = max(0.0, (long or 0.0) - (short or 0.0))
        return 2 * gain / (len(texts[1]) - len(texts[0]))
