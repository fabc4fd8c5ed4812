"""What an environment asks the page and the terminal to draw, as data. All of it is plain text."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Text:
    title: str
    body: str


@dataclass(frozen=True)
class Check:
    label: str
    done: bool
    detail: str = ""


@dataclass(frozen=True)
class Checklist:
    title: str
    items: tuple[Check, ...]


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


Block = Text | Checklist | Table


@dataclass(frozen=True)
class Field:
    """One input of the form that a person plays with. Its value is always a string."""

    name: str
    label: str
    kind: Literal["line", "paragraph", "choice"] = "line"
    choices: tuple[str, ...] = ()
    default: str = ""
    placeholder: str = ""


def counted(number: int, noun: str) -> str:
    """`1 task`, `2,000 tasks`. For nouns whose plural adds an s."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
