"""A SQL statement. A reply is right if its parse tree is the key's."""

import logging
import re
from functools import lru_cache
from typing import Any, NamedTuple

from polymath.grading.judge import Parts, Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.text import composed, quoted
from polymath.grading.whole.fence import unfenced

_DIALECTS = ("sqlite", "postgres", "mysql", "tsql", "bigquery")
_MOST_CHARACTERS = 20_000
# "Delete account" and "Select committee" parse too, and are no SQL.
_STATEMENT = re.compile(
    r"(?:--.*+\n\s*+)*+\(*+\s*+(?:select\b(?s:.*)(?:\bfrom\b|\w\()|with\s[^()]{1,200}(?:\([^()]*\)\s*)?\bas\s*\("
    r"|insert\s+into\b|update\s+\S+\s+set\b|delete\s+from\b"
    r"|(?:create|alter|drop)\s+(?:\w+\s+){0,2}(?:table|view|index)\s+\S)",
    re.IGNORECASE,
)
logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each text that it gives up on


class _Parsed(NamedTuple):
    trees: list[Any]
    strings: list[str]  # trees ignore case in some of them, such as a JSON path


def fits(answer: str) -> bool:
    return bool(_STATEMENT.match(unfenced(answer))) and dialect_of(answer) is not None


def dialect_of(answer: str) -> str | None:
    """The first in which it parses."""
    return next((dialect for dialect in _DIALECTS if _parse(answer, dialect)), None)


def is_query(text: str) -> bool:
    from sqlglot import exp

    return fits(text) and isinstance(_tree(text), exp.Query)


def is_ordered(query: str) -> bool:
    return bool(_tree(query).args.get("order"))


def reads_a_table(query: str) -> bool:
    from sqlglot import exp

    return (tree := _tree(query)) is not None and tree.find(exp.Table) is not None


def verdict(key: AnswerKey, said: str) -> Verdict:
    readings = [(one, dialect_of(one) or _DIALECTS[0]) for one in key.answer]
    for answer, dialect in readings:
        if (parsed := _parse(said, dialect)) and parsed == _parse(answer, dialect):
            return Verdict(1.0, "The reply is the expected SQL.", said, parts=Parts(valid=True))
    if dialect_of(said) is None:
        return Verdict(0.0, "The reply is not a SQL statement.", parts=Parts(valid=False))
    why = f"The reply's SQL differs from the expected {quoted(key.answer[0], 120)}."
    return Verdict(0.0, why, said, parts=Parts(valid=True))


def _tree(text: str) -> Any:
    parsed = _parse(text, dialect_of(text) or _DIALECTS[0])
    return parsed and parsed.trees[0]


@lru_cache(maxsize=1024)
def _parse(text: str, dialect: str) -> _Parsed | None:
    import sqlglot  # it takes a fifth of a second, and most files hold no SQL
    from sqlglot import exp

    if len(text := composed(unfenced(text))) > _MOST_CHARACTERS:
        return None
    try:
        tokens = sqlglot.tokenize(text, dialect)
        trees = [t for t in sqlglot.parse(text, dialect) if t and not isinstance(t, exp.Semicolon)]
    except Exception:  # on odd text its parser raises many kinds, RecursionError among them
        return None
    statements = exp.Query | exp.DML | exp.DDL | exp.Alter | exp.Drop
    if not trees or not all(isinstance(tree, statements) for tree in trees):
        return None
    for node in (node for tree in trees for node in tree.walk()):
        # A name in double quotes keeps its case, since SQLite may read it as a string.
        if isinstance(node, exp.Identifier) and not node.quoted:
            node.set("this", node.name.lower())
        elif isinstance(node, exp.Join) and node.kind == ("OUTER" if node.side else "INNER"):
            node.set("kind", None)
    strings = sorted(t.text for t in tokens if t.token_type is sqlglot.TokenType.STRING)
    return _Parsed(trees, strings)
