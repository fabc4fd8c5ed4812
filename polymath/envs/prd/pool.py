"""The requirements that experts draw from, and the ways they put them into words."""

import random
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from polymath.core.task import Split
from polymath.envs.prd.constraint import Constraint, Kind

# An entry's position in its list decides its split, so every split has every kind.
_SPLIT_CYCLE: tuple[Split, ...] = ("train", "train", "test", "train", "validation", "train")
_BOUND = re.compile(r"(?P<subject>.+): (?P<low>\d+)-(?P<high>\d+) ?(?P<unit>.*)")
_VALUE_FORMS = {"$k": "${}k", "$": "${}", "%": "{}%", "": "{}"}

# An order, which the expert wraps in one of FRAMES and a PRD can repeat word for word.
ORDERS: dict[Kind, tuple[str, ...]] = {
    "ceiling": ("cap {s} at {v}", "keep {s} under {v}", "limit {s} to {v}", "hold {s} below {v}"),
    "floor": ("keep {s} above {v}", "hold {s} over {v}"),
    "feature": ("require {s}", "offer {s}", "provide {s}", "support {s}", "add {s}", "use {s}"),
    "ban": ("ban {s}", "avoid {s}", "block {s}", "never use {s}"),
    "duty": ("{s}",),
}
FRAMES = (
    "we must {}.",
    "you have to {}.",
    "please {}.",
    "my one condition: {}.",
    "be sure to {}.",
    "it is vital that we {}.",
    "whatever you build, {}.",
    "our rule is simple: {}.",
    "I need you to {}.",
    "{}, please.",
    "{}. That is all.",
    "the team should {}.",
)
# A remark, which a PRD has to turn into the first order of its kind.
REMARKS: dict[Kind, tuple[str, ...]] = {
    "ceiling": ("{s} cannot exceed {v}.", "{v} is the maximum for {s}."),
    "floor": ("{s} cannot fall below {v}.", "{v} is the minimum for {s}."),
    "feature": ("I insist on {s}.", "we cannot ship without {s}."),
    "ban": ("I will not accept {s}.", "there must be no {s}."),
    "duty": (),
}
_REMARK_SHARE = 0.25


@dataclass(frozen=True)
class Requirement:
    expert: str
    kind: Kind
    subject: str
    amounts: range = range(0)
    unit: str = ""

    def value(self, amount: int) -> str:
        return _VALUE_FORMS.get(self.unit, "{} " + self.unit).format(amount)


def products() -> list[str]:
    return list(_data()["products"])


@cache
def requirements(expert: str, split: Split) -> tuple[Requirement, ...]:
    return tuple(
        _read(expert, kind, entry)
        for kind, entries in _data()[expert].items()
        for place, entry in enumerate(entries)
        if _SPLIT_CYCLE[place % len(_SPLIT_CYCLE)] == split
    )


def voice(requirement: Requirement, rng: random.Random, held_back: bool = False) -> Constraint:
    """Draw an amount and a wording."""
    kind, subject = requirement.kind, requirement.subject
    value = requirement.value(rng.choice(requirement.amounts)) if requirement.amounts else ""
    if REMARKS[kind] and rng.random() < _REMARK_SHARE:
        order, said = ORDERS[kind][0], rng.choice(REMARKS[kind])
    else:
        order = rng.choice(ORDERS[kind])
        said = rng.choice(FRAMES).format(order)
    return Constraint(
        expert=requirement.expert,
        kind=kind,
        subject=subject,
        value=value,
        said=sentence_case(said.format(s=subject, v=value)),
        stated=sentence_case(order.format(s=subject, v=value)) + ".",
        keywords=_keywords(requirement, value),
        held_back=held_back,
    )


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _keywords(requirement: Requirement, value: str) -> tuple[str, ...]:
    if requirement.unit == "$k":
        return value[1:], f"{value[1:-1]},000"
    if requirement.unit:
        return (value.lower(),)
    return (max(requirement.subject.lower().split(), key=len),)


def _read(expert: str, kind: Kind, entry: str) -> Requirement:
    bound = _BOUND.fullmatch(entry)
    if bound is None:
        return Requirement(expert, kind, entry)
    amounts = range(int(bound["low"]), int(bound["high"]) + 1)
    return Requirement(expert, kind, bound["subject"], amounts, bound["unit"])


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("requirements.toml").read_text("utf-8"))
