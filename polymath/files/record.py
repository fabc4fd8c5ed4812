"""One row of a file, with its place there."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from polymath.errors import InputError, Message

MAX_ROWS = 500_000
NOT_AN_OBJECT = "A row must be a JSON object, in braces."
NAME_A_COLUMN = "To name one, use --column FIELD=NAME."
# Keys of a row, beside its fields.
PROVENANCE, WORKING = "file_provenance", "file_working"

Note = Callable[[str], object]  # is told whatever was skipped or assumed
_Read = TypeVar("_Read")


class Caution(Message):
    """A note that the file probably does not say what its writer meant."""


class Doubt(Caution):
    """A question about the file, which must be answered before anything is trained on it."""


def check_answered(notes: Iterable[str]) -> None:
    if doubt := next((note for note in notes if isinstance(note, Doubt)), None):
        raise InputError(doubt)


class ColumnError(InputError):
    """A refusal that naming a column would mend. `columns` are those to choose from."""

    def __init__(
        self, statement: str, columns: Iterable[str] = (), usage: str = NAME_A_COLUMN
    ) -> None:
        super().__init__(Message(statement, "column", usage))
        self.columns = [name.strip() for name in columns if name.strip()]


@dataclass(frozen=True)
class Row:
    source: str
    line: int
    values: Mapping[str, Any]
    unit: str = "line"  # what `line` counts
    fault: str | None = None  # why it cannot be read; the rows around it may be sound
    outer: Mapping[str, Any] = field(default_factory=dict)  # of the object that holds its list
    original: Mapping[str, Any] | None = None  # where `values` are no longer the file's own

    @property
    def given(self) -> Mapping[str, Any]:
        """The columns under the file's own names."""
        return self.values if self.original is None else self.original

    def having(self, values: Mapping[str, Any]) -> "Row":
        return Row(self.source, self.line, values, self.unit, self.fault, original=self.given)

    def read(self, reader: Callable[[Mapping[str, Any]], _Read]) -> _Read:
        """What `reader` makes of the values. Its refusal is given this row's file and line."""
        if self.fault:
            raise InputError(f"{self.source}, {self.unit} {self.line}: {self.fault}")
        return at_line(self.source, self.unit, self.line, reader, self.values)


def at_line(source: str, unit: str, line: int, reader: Callable[..., _Read], *given: Any) -> _Read:
    try:
        return reader(*given)
    except InputError as error:
        error.args = (Message.after(f"{source}, {unit} {line}: ", error.message),)
        raise


def too_many_rows(source: str) -> InputError:
    return InputError(f"{source} has over {MAX_ROWS:,} rows. Split it up.")
