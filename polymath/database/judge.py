"""A judge for SQL answers that runs them: a query is right if its rows are the key's."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from polymath.database.reader import Database
from polymath.database.rows import ToolError
from polymath.errors import ScoringError
from polymath.grading.judge import Case, Judge, Verdict
from polymath.grading.whole import sql
from polymath.grading.whole.fence import unfenced

_DECIMALS = 9


def with_database(judge: Judge, path: str | Path | None) -> Judge:
    return judge if path is None else DatabaseJudge(Database.of_file(path), judge, judge.remote)


@dataclass(frozen=True)
class DatabaseJudge:
    database: Database
    other: Judge  # for answers that are no queries
    remote: bool
    decisive: bool = True

    def review(self, case: Case, offline: Verdict) -> Verdict:
        """Where the key finds nothing, rows prove nothing, and the trees decide."""
        if not sql.is_query(case.reference):
            return self.other.review(case, offline)
        if offline.score >= 1:
            return offline
        try:
            wanted = _rows(self.database, case.reference)
        except ToolError as error:
            raise ScoringError(
                f"The expected query fails on the database: {error}. Check --database."
            ) from error
        if not any(value for row in wanted for value in row):
            return offline
        name = type(self).__name__
        try:
            given = _rows(self.database, case.text)
        except ToolError as error:
            return Verdict(0.0, f"The query fails: {error}", offline.span, name)
        if not sql.reads_a_table(case.text):
            return Verdict(0.0, "The query reads no table.", offline.span, name)
        same = (
            given == wanted if sql.is_ordered(case.reference) else Counter(given) == Counter(wanted)
        )
        why = "The query gives the expected rows." if same else "The query gives other rows."
        return Verdict(float(same), why, offline.span, name)


@lru_cache(maxsize=64)
def _rows(database: Database, query: str) -> list[tuple[Any, ...]]:
    """Sums that were added in another order differ in their last digits."""
    return [
        tuple(float(f"{v:.{_DECIMALS}g}") if isinstance(v, float) else v for v in row)
        for row in database.all_rows(unfenced(query))
    ]
