"""Generated databases: each domain under several naming styles, with seeded rows.

One question meets other names for its tables and columns in each, so a player must read a schema.
"""

import random
import sqlite3
import tomllib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

from polymath.core.task import Split

_PREFIX_RATE = 0.25  # of a column's name with its table's, as in book_price
_MOST_BYSTANDERS = 3  # tables borrowed from other domains, which no question is about
_ROWS = ((24, 48), (6, 12), (11, 30))  # of a domain's three tables

_FIRST = "Ada Ben Cara Dev Elena Femi Gus Hana Ivan Jo Kofi Lena Max Nina Omar Paul Rosa Sam Tara"
_LAST = "Adams Brown Chen Diaz Evans Fox Gray Hill Ito Jones Khan Lopez Moore Novak Patel Reed"
_MOODS = "Silent Golden Broken Hidden Early Wild Distant Little Bright Frozen Second Lost"
_NOUNS = "River Moon Road Storm Bridge Mirror Signal Arrow Echo Crown Window Island"
_STEMS = "Maple Cedar Atlas Nova Orion Delta Iron Coral Summit Falcon Amber Willow"
_NAME_PARTS = {
    "person": (_FIRST, _LAST),
    "title": (_MOODS, _NOUNS),
    "thing": (_STEMS, "One Mini Max Plus Star Prime Lite"),
    "firm": (_STEMS, "Group Works Partners United Labs"),
    "place": (_STEMS, "House Hall Court Point Corner"),
}


@dataclass(frozen=True)
class _Style:
    plural: bool
    bare_id: bool
    case: str

    def write(self, phrase: str) -> str:
        if self.case == "snake":
            return phrase.replace(" ", "_")
        joined = phrase.title().replace(" ", "")
        return joined if self.case == "pascal" else joined[0].lower() + joined[1:]


_STYLES = (
    _Style(plural=True, bare_id=True, case="snake"),
    _Style(plural=False, bare_id=False, case="snake"),
    _Style(plural=False, bare_id=False, case="pascal"),
    _Style(plural=True, bare_id=True, case="camel"),
)


@dataclass(frozen=True)
class Column:
    word: str  # what a question calls it
    name: str
    values: tuple[str | int, ...]  # one a row


@dataclass(frozen=True)
class Entity:
    """One table."""

    noun: str
    plural: str
    name: str
    key: str
    label: Column  # names each row, and no two alike
    category: Column
    measures: tuple[Column, ...]
    columns: tuple[Column, ...]  # all but the key, in the table's order
    link: Column | None  # the foreign key


@dataclass(frozen=True)
class Schema:
    id: str
    domain: str
    entities: tuple[Entity, ...]  # the first links to the second
    tables: tuple[str, ...]  # as `list_tables` orders them, bystanders included
    image: bytes  # the database file


@cache
def _domains() -> dict[Split, dict[str, list[str]]]:
    text = Path(__file__).with_name("domains.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)  # type: ignore[return-value]


def schema_ids(split: Split) -> list[str]:
    """The databases that belong to a split. Those of "train" are the seen ones."""
    return [f"{d}-{n}" for d in _domains()[split] for n in range(1, len(_STYLES) + 1)]


@cache
def load_schema(schema_id: str) -> Schema:
    domain, _, number = schema_id.partition("-")
    group = next(group for group in _domains().values() if domain in group)
    rng, style = random.Random(f"sql/{schema_id}"), _STYLES[int(number) - 1]
    child_spec, parent_spec, third_spec = group[domain]
    parent = _entity(parent_spec, _ROWS[1], style, rng)
    child = _entity(child_spec, _ROWS[0], style, rng, parent)
    entities = (child, parent, _entity(third_spec, _ROWS[2], style, rng))
    others = [specs[2] for name, specs in group.items() if name != domain]
    borrowed = rng.sample(others, rng.randint(0, min(_MOST_BYSTANDERS, len(others))))
    tables = [*entities, *(_entity(spec, _ROWS[1], style, rng) for spec in borrowed)]
    names = tuple(sorted((table.name for table in tables), key=str.lower))
    return Schema(schema_id, domain, entities, names, _image(tables, parent))


def _entity(
    spec: str,
    sizes: tuple[int, int],
    style: _Style,
    rng: random.Random,
    parent: Entity | None = None,
) -> Entity:
    head, category_spec, *measure_specs = spec.split(" | ")
    nouns, naming = head.rstrip(")").split(" (")
    noun, _, plural = nouns.partition("/")
    plural = plural or f"{noun}s"
    size = rng.randint(*sizes)

    def column(spellings: str, values: Sequence[str | int]) -> Column:
        word, *_ = names = spellings.split("/")
        phrase = f"{noun} {word}" if rng.random() < _PREFIX_RATE else rng.choice(names)
        return Column(word, style.write(phrase), tuple(values))

    def measure(text: str) -> Column:
        spellings, _, bounds = text.rpartition(" ")
        low, high = map(int, bounds.split("-"))
        return column(spellings, rng.choices(range(low, high + 1), k=size))

    label_names = {"title": "name/title", "person": "name/name/full name"}.get(naming, "name")
    label = column(label_names, rng.sample(_row_names(naming), size))
    spellings, choices = category_spec.split(": ")
    category = column(spellings, rng.choices(choices.split(", "), k=size))
    measures = tuple(map(measure, measure_specs))
    link = None
    if parent:
        owners = rng.choices(range(1, len(parent.label.values) + 1), k=size)
        link = Column(parent.noun, style.write(f"{parent.noun} id"), tuple(owners))
    rest = [category, *measures, *([link] if link else [])]
    rng.shuffle(rest)
    name = style.write(plural if style.plural else noun)
    key = style.write("id" if style.bare_id else f"{noun} id")
    return Entity(noun, plural, name, key, label, category, measures, (label, *rest), link)


@cache
def _row_names(naming: str) -> list[str]:
    return [" ".join(pair) for pair in product(*map(str.split, _NAME_PARTS[naming]))]


def _image(tables: Sequence[Entity], parent: Entity) -> bytes:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA page_size = 1024")  # every call copies the whole image
        for table in tables:
            declared = [f"{table.key} INTEGER PRIMARY KEY"]
            for column in table.columns:
                kind = "TEXT" if isinstance(column.values[0], str) else "INTEGER"
                link = f" REFERENCES {parent.name}({parent.key})" if column is table.link else ""
                declared.append(f"{column.name} {kind}{link}")
            connection.execute(f"CREATE TABLE {table.name} ({', '.join(declared)})")
            connection.executemany(
                f"INSERT INTO {table.name} VALUES (NULL{', ?' * len(table.columns)})",
                zip(*(column.values for column in table.columns), strict=True),
            )
        connection.commit()
        return connection.serialize()
