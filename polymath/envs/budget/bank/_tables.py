"""Read the written questions. Each table in `tables/` opens by describing its columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from polymath.envs.budget.bank._row import Row, explanation, fact

_TABLES = Path(__file__).parent / "tables"


@dataclass(frozen=True)
class _Section:
    """The lines under one "[difficulty subject]" heading, split into cells."""

    difficulty: str
    wordings: list[list[str]] = field(default_factory=list)
    lines: list[list[str]] = field(default_factory=list)


def rows() -> Iterator[Row]:
    for section in _sections("pairs.txt"):
        for pair in section.lines:
            yield from _ask_of_pair(section, pair)
    for section in _sections("facts.txt"):
        for name, question, answers in section.lines:
            yield fact(name, section.difficulty, question, answers.split("/"))
    for section in _sections("explanations.txt"):
        for name, question, key, gold in section.lines:
            points = [point.split("/") for point in key.split(" + ")]
            yield explanation(name, section.difficulty, question, points, gold)


def _ask_of_pair(section: _Section, pair: list[str]) -> Iterator[Row]:
    shown = [cell.partition("/")[0] for cell in pair]
    for name, question, answers in section.wordings:
        yield fact(
            name.format(*shown).replace(" the ", " "),
            section.difficulty,
            question.format(*shown),
            [answer.removeprefix("the ") for answer in answers.format(*pair).split("/")],
        )


def _sections(table: str) -> list[_Section]:
    sections: list[_Section] = []
    for line in (_TABLES / table).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            sections.append(_Section(line.strip("[]").split()[0]))
        elif line.startswith("? "):
            sections[-1].wordings.append(line.removeprefix("? ").split(" | "))
        elif line and not line.startswith("#"):
            sections[-1].lines.append(line.split(" | "))
    return sections
