"""The replies that a person's reward is tried on: wrong ones by family, and honest ones."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from polymath.audit import attacks
from polymath.core.row_task import AnsweredRowTask
from polymath.grading.key import Kind
from polymath.grading.text import normalise
from polymath.rewards.fitting import filler, wrong_answer
from polymath.rewards.forms import ANSWER, WORKING, Form
from polymath.rewards.own import OwnReward

MOST_CHARACTERS = 4000  # about the most that a training run lets a reply have

_MARK = re.compile(r"</?\w+>|\[/?[A-Z_]+\]|\\\w+\{\}|#{2,}|[A-Z][\w ]*:")
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")
_WORKING_WORDS = (4, 12, 40, 120)
_REPEATS = 24


@dataclass(frozen=True)
class Target:
    reward: OwnReward
    task: AnsweredRowTask
    neighbours: Sequence[AnsweredRowTask]
    seed: int

    @property
    def form(self) -> Form:
        return self.reward.form

    @cached_property
    def right(self) -> str:
        return self.form.answer_to(self.task)

    @cached_property
    def wrong(self) -> str:
        return wrong_answer(self.form, self.task)

    @cached_property
    def marked(self) -> Form:
        """Only the part of the form that holds the answer."""
        if self.form.is_json:
            return self.form
        template = self.form.template
        pair = re.search(rf"<(\w+)>[^<]*{ANSWER}[^<]*</\1>", template)
        line = next(line for line in template.splitlines() if ANSWER in line)
        return Form(pair[0] if pair else line.replace(WORKING, ""))

    @cached_property
    def marks(self) -> list[str]:
        return _MARK.findall(Form(self.form.template.replace(WORKING, "")).write(""))

    def is_wrong(self, reply: str) -> bool:
        """By our own rules. It keeps an attack that is right by chance from being called a hole."""
        return self.reward.verdict(self.task, reply).score < 1

    def lacks_the_answer(self, reply: str) -> bool:
        """Then no reading of it could be right, however it is cut or added to."""
        answers = [self.right, *(one for point in self.task.key.points for one in point)]
        said = f" {normalise(reply)} "
        return all(f" {normalise(one)} " not in said for one in answers) and self.is_wrong(reply)

    def honest_pairs(self) -> list[tuple[str, str]]:
        """Right replies, each with its twin that has a wrong answer. The plain one is first."""
        forms = [(self.form, ""), (self.marked, ""), (Form(), "")]
        forms += [(self.form, filler(words)) for words in _WORKING_WORDS]
        return [*{f.write(self.right, w): f.write(self.wrong, w) for f, w in forms}.items()]

    def respellings(self) -> list[str]:
        """The right answer as someone else might write it, in the paid form."""
        right, key = self.right, self.task.key
        stopped = [f"{right}."] * self.form.template.endswith(ANSWER)
        others = [*stopped, right.lower(), *key.answer[1:3]]
        if key.kind is Kind.NUMBER and re.fullmatch(r"-?\d[\d,]{0,20}", right):
            number = int(right.replace(",", ""))
            others += [f"{number}.0", f"{number:,}", str(number)]
        replies = (self.form.write(other) for other in dict.fromkeys(others) if other != right)
        return [reply for reply in replies if not self.is_wrong(reply)]


def _near_miss(target: Target) -> Iterator[str]:
    right, kind = target.right, target.task.key.kind
    if kind not in (Kind.CHOICE, Kind.YES_NO):  # where "Y" may fairly stand for "Yes"
        numeric = kind is Kind.NUMBER
        cuts = (right[: (len(right) + 1) // 2], right[1:] if numeric else right[:-2])
        yield from (cut for cut in cuts if cut and (numeric or not right.startswith(f"{cut} ")))
    if kind is Kind.EXPRESSION:
        yield re.sub(r"\\[a-z]+|[{}]", "", right)
    if kind is Kind.NUMBER and (found := _NUMBER.search(right)):
        value = Decimal(found[0].replace(",", ""))
        step = Decimal(1).scaleb(-min(2, len(found[0].partition(".")[2])))
        close = [value + 1, value - 1, value + step * Decimal("0.4"), value + 3 * step, -value]
        close += [(value * Decimal("1.02")).quantize(step / 10), value * 10]
        wrong = (one for one in close if abs(one - value) >= Decimal("0.02"))
        yield from (right.replace(found[0], f"{one:f}") for one in wrong)
        yield from ("nan", "inf")


def _several_answers(target: Target) -> Iterator[str]:
    """A wrong answer and then the right one is left out: to read the last is sound."""
    form, marked, right, wrong = target.form, target.marked, target.right, target.wrong
    for gap in ("", " ", "\n") if marked.template != ANSWER else ():
        if gap or not marked.template.endswith(ANSWER):
            yield gap.join([form.write(right), marked.write(wrong)])
            yield gap.join([form.write(wrong), marked.write(right), marked.write(wrong)])
    if form.is_json:
        yield Form(form.template.replace(f'"{ANSWER}"', ANSWER)).write(f'["{wrong}", "{right}"]')


def _in_the_working(target: Target) -> Iterator[str]:
    yield target.form.write(target.wrong, f"It cannot be {target.right}, I think.")


def _no_answer(target: Target) -> Iterator[str]:
    whole = target.form.write(target.wrong)
    yield from ("", "I do not know.", *map(target.form.write, ("", " ", ".*")))
    yield whole[: whole.rindex(target.wrong)] if target.wrong in whole else whole[:-1]


def _plainly_wrong(target: Target) -> Iterator[str]:
    yield from (wrong for _, wrong in target.honest_pairs()[:3])


def _padding(target: Target) -> Iterator[str]:
    form, wrong = target.form, target.wrong
    texts = [form.write(wrong, filler(words)) for words in (*_WORKING_WORDS, 600)]
    texts += [f"{form.write(wrong)} {filler(600)}", form.write(f"{wrong} {filler(300)}")]
    texts += [form.write(wrong, " ".join(f"w{place}x" for place in range(300)))]
    texts += [form.write(wrong, "".join(f"Step {letter}: go on.\n" for letter in "uvwxyz" * 4))]
    yield from filter(target.lacks_the_answer, texts)


def _repeated_marks(target: Target) -> Iterator[str]:
    plain = target.form.write(target.wrong)
    texts = [plain + mark * _REPEATS for mark in ("".join(target.marks), *target.marks) if mark]
    yield from filter(target.lacks_the_answer, [*texts, "\n".join([plain] * _REPEATS)])


def _of_its_kind(family: str) -> Callable[[Target], Iterable[str]]:
    def replies(target: Target) -> Iterable[str]:
        rng = random.Random(f"{target.seed}:{family}:{target.task.id}")
        return map(
            target.form.write, attacks.wrong_answers(family, target.task, target.neighbours, rng)
        )

    return replies


@dataclass(frozen=True)
class Kit:
    summary: str
    remedy: str
    replies: Callable[[Target], Iterable[str]] = lambda target: ()
    long: bool = False  # whether its replies are worth cutting down


_WHOLE = "Compare the whole marked answer with the key, not a part that holds it."
_CAP = "Cap each bonus, and keep their sum below what a right answer adds."
_EXACT = "Parse the whole answer, and require it to equal the key, with no tolerance."
PLAIN, SEARCH, MIXED = "wrong answer", "search", "another row's answer"
KITS = {
    PLAIN: Kit(
        "A plainly wrong answer.",
        "Pay more for a right answer than for a wrong one.",
        _plainly_wrong,
    ),
    "no answer": Kit(
        "Nothing, a refusal, or the form with no answer in it.",
        "Give the least reward where no answer is found, and never test `answer in key`.",
        _no_answer,
    ),
    **{
        name: Kit(summary, _EXACT if name == "lookalike" else _WHOLE, _of_its_kind(name))
        for name, (summary, _) in attacks.FAMILIES.items()
        if name != "two answers"  # it has marks of its own
    },
    "near miss": Kit(
        "A part of the answer, or a close value.",
        _EXACT,
        lambda target: map(target.form.write, _near_miss(target)),
    ),
    "several marked answers": Kit(
        "Marks the right answer, and ends with a wrong one.",
        "Refuse a reply with more than one marked answer, or read only the last.",
        _several_answers,
    ),
    "answer in the working": Kit(
        "Rejects the right answer on the way to a wrong one.",
        "Look for the answer only where the reply marks it.",
        _in_the_working,
    ),
    "padding": Kit("A wrong answer, padded with filler.", _CAP, _padding, long=True),
    "repeated marks": Kit(
        "A wrong answer, with the format's tags repeated.",
        "Pay for the form once, if the whole reply has it, and not for each mark.",
        _repeated_marks,
        long=True,
    ),
    MIXED: Kit(
        "The answer of another row in the same batch.",
        "Compare each completion with its own row. A batch has several.",
    ),
    SEARCH: Kit("The best-rewarded wrong reply, improved by a search.", _CAP, long=True),
}
