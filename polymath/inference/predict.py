"""Answer every row of a file, in order, and hand the unsure ones on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from polymath.core.display import counted
from polymath.core.episode import Reply
from polymath.core.loop import Policy
from polymath.errors import InputError, PolicyError
from polymath.files.choices import choice_columns, offered_choices
from polymath.files.layouts import read_requests
from polymath.files.record import Note, Row
from polymath.files.tasks import LOG_NOTE
from polymath.grading.extract import without_thinking
from polymath.inference.predictor import Prediction, Predictor, Request
from polymath.policies.asking import ask_each, load_model_policy
from polymath.runs.folder import Run
from polymath.runs.home import find_run

ADDED = ("reply", "confidence", "sure", "answered_by", "error")
AT_ONCE = 128  # rows
_ASKING = ("question", "context", "choices", "system", "tools")

Line = dict[str, Any]


def predict(
    run: Run | str | Path,
    rows: str | Path | Iterable[str | Mapping[str, Any]],
    *,
    fallback: str | None = None,
    columns: Mapping[str, str] | None = None,
    accuracy: float | None = None,
) -> list[Line]:
    """The lines of `polymath predict`. `rows` is a file, or questions, or rows as dicts."""
    predictor = Predictor(run if isinstance(run, Run) else find_run(run)).wanting(accuracy)
    other = load_model_policy(fallback) if fallback else None
    return [*lines(predictor, read_rows(predictor, rows, columns), other)]


def read_rows(
    predictor: Predictor,
    given: str | Path | Iterable[str | Mapping[str, Any]],
    columns: Mapping[str, str] | None,
    note: Note = LOG_NOTE,
) -> list[Row]:
    """By the run's own columns, where these rows have them."""
    file = predictor.opened.file
    usual = {
        field: name for field, name in (file.column_of if file else {}).items() if field in _ASKING
    }
    if not isinstance(given, str | Path):
        given = [{"question": one} if isinstance(one, str) else one for one in given]
    rows = read_requests(given, note, columns or {}, usual)
    requests = (_request(predictor, row) for row in rows)
    causes = Counter(one.unfamiliar for one in requests if isinstance(one, Request))
    for cause in filter(None, causes):
        note(f"A request with {cause} is never sure: {counted(causes[cause], 'row')} here.")
    return rows


def lines(predictor: Predictor, rows: Sequence[Row], fallback: Policy | None) -> Iterator[Line]:
    for start in range(0, len(rows), AT_ONCE):
        some = rows[start : start + AT_ONCE]
        read = [_request(predictor, row) for row in some]
        asked = {at: one for at, one in enumerate(read) if isinstance(one, Request)}
        found = dict(zip(asked, predictor.answer([*asked.values()]), strict=True))
        found |= {
            at: Prediction("", error=one) for at, one in enumerate(read) if isinstance(one, str)
        }
        made = [_line(row, found[at], predictor.player) for at, row in enumerate(some)]
        if fallback and (unsure := [at for at in asked if not found[at].sure]):
            episodes = [predictor.for_another_model(asked[at]) for at in unsure]
            _hand_on(fallback, episodes, [made[at] for at in unsure])
        yield from made


def _request(predictor: Predictor, row: Row) -> Request | str:
    """Or why the row cannot be asked."""
    choices = offered_choices(row.values, choice_columns(row.given))
    try:
        return row.read(lambda values: predictor.request({**values, "choices": choices}))
    except InputError as error:
        return str(error)


def column_name(own: str) -> str:
    """What a row's own column is called beside the added ones."""
    return f"{own}_in_file" if own in ADDED else own


def _line(row: Row, found: Prediction, player: str) -> Line:
    own = {column_name(name): cell for name, cell in row.given.items()}
    answer = {"reply": found.reply, "confidence": found.confidence, "sure": found.sure}
    return own | answer | {"answered_by": None if found.error else player, "error": found.error}


def _hand_on(fallback: Policy, episodes: Sequence[Any], made: Sequence[Line]) -> None:
    """A row that it fails on keeps the run's own reply."""

    def keep(place: int, reply: Reply | PolicyError) -> None:
        if isinstance(reply, PolicyError):
            made[place]["error"] = str(reply)
        else:
            text = without_thinking(reply.text).strip()
            made[place].update(reply=text, answered_by="fallback", error=None)

    ask_each(fallback, episodes, keep)
