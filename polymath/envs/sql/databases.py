"""Generated databases: each domain under several naming styles, with seeded rows.

One question meets other names for its tables and columns in each, so a player must read a schema.
"""

import random
import sqlite3
import tomllib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from polymath.core.task import Split

_PREFIX_RATE = 0.25  # of a column's name with its table's, as in book_price
_MOST_BYSTANDERS = 3  # tables borrowed from other domains, which no question is about
_ROWS = ((24, 48), (6, 12), (11, 30))  # of a domain's three tables
WIDE = "wide"  # begins the id of a database that only drills use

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
_SIDE_TABLES = "review batch item record group class note"
_DETAILS = {
    "code": "{1}-{n}",
    "contact": "{0} {1}",
    "inspector": "{0} {1}",
    "surname": "{1}",
    "email": "{low}{n}@example.org",
    "phone": "555-0{n}",
    "street": "{n} {1} Road",
    "start date": "19{year}-0{day}-1{day}",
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
    references: str = ""  # a foreign key's table and key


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
    entities: tuple[Entity, ...]  # the first links to the second; a wide one has them all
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
    if domain == WIDE:
        return _wide_schema(schema_id)
    group = next(group for group in _domains().values() if domain in group)
    rng, style = random.Random(f"sql/{schema_id}"), _STYLES[int(number) - 1]
    child_spec, parent_spec, third_spec = group[domain]
    parent = _entity(parent_spec, _ROWS[1], style, rng)
    child = _entity(child_spec, _ROWS[0], style, rng, parent)
    entities = (child, parent, _entity(third_spec, _ROWS[2], style, rng))
    others = [specs[2] for name, specs in group.items() if name != domain]
    borrowed = rng.sample(others, rng.randint(0, min(_MOST_BYSTANDERS, len(others))))
    tables = [*entities, *(_entity(spec, _ROWS[1], style, rng) for spec in borrowed)]
    return Schema(schema_id, domain, entities, _sorted_names(tables), _image(tables))


def _wide_schema(schema_id: str) -> Schema:
    """Two or three training domains in one, with more columns and keys, as real databases have."""
    rng, domains = random.Random(f"sql/{schema_id}"), _domains()["train"]
    style = _Style(rng.random() < 0.4, rng.random() < 0.3, rng.choice(_STYLES).case)
    spare = [part for specs in domains.values() for s in specs for part in s.split(" | ")[1:]]
    tables: list[Entity] = []
    for domain in rng.sample(sorted(domains), rng.randint(2, 3)):
        child, parent, third = domains[domain]
        noun = child.split(" (")[0].split("/")[0]
        side = f"{noun} {rng.choice(_SIDE_TABLES.split())} (thing) | {third.split(' | ', 1)[1]}"
        for spec in (rng.choice((third, side)), parent, child):
            table = _entity(spec, _ROWS[2], style, rng)
            size = len(table.label.values)
            linked = rng.sample(tables[-3:], rng.randint(0, len(tables[-3:])))
            if spec == child:
                linked += tables[-1:]
            more = [_link(other, size, style, rng) for other in linked]
            more += [_spare(part, size, style, rng) for part in rng.sample(spare, 3)]
            more += [_detail(word, size, style, rng) for word in rng.sample(sorted(_DETAILS), 2)]
            named = {c.name: c for c in {c.word: c for c in (*more, *table.columns)}.values()}
            rest = [column for column in named.values() if column is not table.label]
            rng.shuffle(rest)
            tables.append(replace(table, columns=(table.label, *rest)))
    return Schema(schema_id, WIDE, tuple(tables), _sorted_names(tables), _image(tables))


def _sorted_names(tables: Sequence[Entity]) -> tuple[str, ...]:
    return tuple(sorted((table.name for table in tables), key=str.lower))


def _link(parent: Entity, size: int, style: _Style, rng: random.Random) -> Column:
    owners = tuple(rng.choices(range(1, len(parent.label.values) + 1), k=size))
    name = style.write(f"{parent.noun} id")
    return Column(parent.noun, name, owners, f"{parent.name}({parent.key})")


def _drawn(spec: str, size: int, rng: random.Random) -> tuple[str, Sequence[str | int]]:
    """A category's or a measure's spellings, and its values."""
    if ": " in spec:
        spellings, choices = spec.split(": ")
        return spellings, rng.choices(choices.split(", "), k=size)
    spellings, _, bounds = spec.rpartition(" ")
    low, high = map(int, bounds.split("-"))
    return spellings, rng.choices(range(low, high + 1), k=size)


def _spare(spec: str, size: int, style: _Style, rng: random.Random) -> Column:
    spellings, values = _drawn(spec, size, rng)
    word = rng.choice(spellings.split("/"))
    return Column(word, style.write(word), tuple(values))


def _detail(word: str, size: int, style: _Style, rng: random.Random) -> Column:
    people = (name.split() for name in rng.sample(_row_names("person"), size))
    numbers = rng.sample(range(100, 999), size)
    values = (
        _DETAILS[word].format(*person, n=n, low=person[0].lower(), day=n % 9 + 1, year=n % 90 + 10)
        for person, n in zip(people, numbers, strict=True)
    )
    return Column(word, style.write(word), tuple(values))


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

    label_names = {"title": "name/title", "person": "name/name/full name"}.get(naming, "name")
    label = column(label_names, rng.sample(_row_names(naming), size))
    category = column(*_drawn(category_spec, size, rng))
    measures = tuple(column(*_drawn(spec, size, rng)) for spec in measure_specs)
    link = _link(parent, size, style, rng) if parent else None
    rest = [category, *measures, *([link] if link else [])]
    rng.shuffle(rest)
    name = style.write(plural if style.plural else noun)
    key = style.write("id" if style.bare_id else f"{noun} id")
    return Entity(noun, plural, name, key, label, category, measures, (label, *rest), link)


@cache
def _row_names(naming: str) -> list[str]:
    return [" ".join(pair) for pair in product(*map(str.split, _NAME_PARTS[naming]))]


def _image(tables: Sequence[Entity]) -> bytes:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA page_size = 1024")  # every call copies the whole image
        for table in tables:
            declared = [f"{table.key} INTEGER PRIMARY KEY"]
            for column in table.columns:
                kind = "TEXT" if isinstance(column.values[0], str) else "INTEGER"
                link = f" REFERENCES {column.references}" if column.references else ""
                declared.append(f"{column.name} {kind}{link}")
            connection.execute(f"CREATE TABLE {table.name} ({', '.join(declared)})")
            connection.executemany(
                f"INSERT INTO {table.name} VALUES (NULL{', ?' * len(table.columns)})",
                zip(*(column.values for column in table.columns), strict=True),
            )
        connection.commit()
        return connection.serialize()
