"""The kinds of question, each worded in several ways and paired with its SQL."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from polymath.core.task import Difficulty
from polymath.envs.sql.databases import Column, Entity, Schema

AGGREGATES = {
    "SUM": ("total", "combined"),
    "AVG": ("average", "mean"),
    "MAX": ("highest", "maximum", "largest"),
    "MIN": ("lowest", "minimum", "smallest"),
}
_COMPARISONS = {
    ">": ("above", "over", "greater than", "of more than"),
    "<": ("below", "under", "less than"),
    ">=": ("of at least",),
}
ORDERS = {" DESC": ("highest", "largest", "greatest"), "": ("lowest", "smallest")}
_ASKING = ("What is the {}?", "What is the {}?", "Find the {}.", "Give the {}.", "Tell me the {}.")
_COUNTING = (
    "How many {} are there?",
    "What is the number of {}?",
    "Count the {}.",
    "How many {} do we have?",
)
_OFFSET = 10_000  # beyond every key and every measure


@dataclass(frozen=True)
class Draft:
    """A question whose answer has not been computed yet."""

    text: str
    topic: str  # the same for every wording and every naming style
    select: str
    source: str  # from FROM to the end
    read: tuple[Entity, ...]  # the tables whose columns a player must know
    subject: Entity  # the table that the answer is taken from
    column: Column | None = None  # and the column, unless rows are counted
    rival: str = ""  # SQL for a value that would tie with the answer

    @property
    def sql(self) -> str:
        return f"SELECT {self.select} {self.source}"

    @property
    def twist(self) -> str:
        """SQL that changes the answer, by touching only the values or rows that it rests on."""
        table, key = self.subject.name, self.subject.key
        these = f"WHERE {key} IN (SELECT {table}.{key} {self.source})"
        if self.column is None:
            label = self.subject.label
            copied = (_changed(c) if c is label else c.name for c in self.subject.columns)
            values = ", ".join([f"{key} + {_OFFSET}", *copied])
            return f"INSERT INTO {table} SELECT {values} FROM {table} {these}"
        return f"UPDATE {table} SET {self.column.name} = {_changed(self.column)} {these}"


def _changed(column: Column) -> str:
    is_text = isinstance(column.values[0], str)
    return f"{column.name} || ' II'" if is_text else f"{column.name} + {_OFFSET}"


def _lookup(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, row = rng.choice((table.category, *table.measures)), rng.choice(table.label.values)
    which = rng.choice(("the {} {}", "the {} named {}", "{} {}", "the {} called {}"))
    who = which.format(table.noun, row)
    text = rng.choice(_ASKING).format(f"{column.word} of {who}")
    text = rng.choice((text, text, f"What {column.word} does {who} have?"))
    source = f"FROM {table.name} WHERE {table.label.name}='{row}'"
    topic = f"{table.noun} {row} {column.word}"
    return Draft(text, topic, column.name, source, (table,), table, column)


def _count(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    text = rng.choice((*_COUNTING, "How many {} are in the database?")).format(table.plural)
    return Draft(text, table.noun, "COUNT(*)", f"FROM {table.name}", (), table)


def _count_where(table: Entity, having: str, condition: str, rng: random.Random) -> Draft:
    text = rng.choice(_COUNTING).format(f"{table.plural} with {having}")
    text = rng.choice((text, f"How many {table.plural} have {having}?"))
    source = f"FROM {table.name} WHERE {condition}"
    return Draft(text, table.noun, "COUNT(*)", source, (table,), table)


def _count_category(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, value = table.category, rng.choice(table.category.values)
    having = f"{rng.choice(('', 'the '))}{column.word} {value}"
    draft = _count_where(table, having, f"{column.name}='{value}'", rng)
    return replace(draft, topic=f"{table.noun} {value}")


def _count_compared(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, sign = rng.choice(table.measures), rng.choice((">", ">", "<", "<", ">="))
    bound = rng.choice(column.values)
    article = "an" if column.word[0] in "aeiou" else "a"
    having = f"{article} {column.word} {rng.choice(_COMPARISONS[sign])} {bound}"
    draft = _count_where(table, having, f"{column.name}{sign}{bound}", rng)
    return replace(draft, topic=f"{table.noun} {column.word}{sign}{bound}")


def _summary(
    read: tuple[Entity, ...], rows: str, source: str, topic: str, rng: random.Random
) -> Draft:
    """An aggregate of a measure of the first table, over the rows that `rows` words."""
    table = read[0]
    column, function = rng.choice(table.measures), rng.choice(list(AGGREGATES))
    select = f"{function}({f'{table.name}.' if read[1:] else ''}{column.name})"
    select = f"ROUND({select},2)" if function == "AVG" else select
    text = rng.choice(_ASKING).format(f"{rng.choice(AGGREGATES[function])} {column.word} {rows}")
    topic = f"{table.noun} {function} {column.word} {topic}".strip()
    return Draft(text, topic, select, source, read, table, column)


def _aggregate(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    rows = f"{rng.choice(('of all', 'of the', 'among all', 'across'))} {table.plural}"
    return _summary((table,), rows, f"FROM {table.name}", "", rng)


def _aggregate_where(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, value = table.category, rng.choice(table.category.values)
    having = rng.choice(("with {} {}", "whose {} is {}")).format(column.word, value)
    source = f"FROM {table.name} WHERE {column.name}='{value}'"
    return _summary((table,), f"of {table.plural} {having}", source, str(value), rng)


def _top(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, order = rng.choice(table.measures), rng.choice(list(ORDERS))
    best = f"the {rng.choice(ORDERS[order])} {column.word}"
    wordings = ("Which {} has {}?", "Name the {} with {}.", "What is the name of the {} with {}?")
    ranking = f"FROM {table.name} ORDER BY {column.name}{order}"
    return Draft(
        rng.choice(wordings).format(table.noun, best),
        f"{table.noun} {column.word}{order}",
        table.label.name,
        f"{ranking} LIMIT 1",
        (table,),
        table,
        table.label,
        rival=f"SELECT {column.name} {ranking} LIMIT 2",
    )


def joined(schema: Schema, table: Entity, column: Column, value: object) -> str:
    child, parent, _ = schema.entities
    link = f"{child.name}.{child.link and child.link.name}={parent.name}.{parent.key}"
    where = f"{table.name}.{column.name}='{value}'"
    return f"FROM {child.name} JOIN {parent.name} ON {link} WHERE {where}"


def _join_lookup(schema: Schema, rng: random.Random) -> Draft:
    child, parent, _ = schema.entities
    column = rng.choice((parent.label, parent.category, *parent.measures))
    row = rng.choice(child.label.values)
    text = rng.choice(_ASKING).format(
        f"{column.word} of the {parent.noun} of the {child.noun} {row}"
    )
    if column is parent.label:
        text = rng.choice((text, f"Which {parent.noun} has the {child.noun} {row}?"))
    source = joined(schema, child, child.label, row)
    topic = f"{child.noun} {row} {column.word}"
    return Draft(
        text, topic, f"{parent.name}.{column.name}", source, (child, parent), parent, column
    )


def _owners(schema: Schema, rng: random.Random) -> tuple[str, str, str]:
    """Some rows of the parent table: in words, as a join, and as a topic."""
    parent = schema.entities[1]
    column = rng.choice((parent.label, parent.label, parent.category))
    value = rng.choice(column.values)
    one = column is parent.label
    words = f"the {parent.noun} {value}" if one else f"{parent.plural} with {column.word} {value}"
    return words, joined(schema, parent, column, value), str(value)


def _join_count(schema: Schema, rng: random.Random) -> Draft:
    child, parent, _ = schema.entities
    owners, source, topic = _owners(schema, rng)
    does = "does" if owners.startswith("the ") else "do"
    wordings = (
        "How many {} belong to {}?",
        f"How many {{}} {does} {{}} have?",
        "Count the {} of {}.",
    )
    text = rng.choice(wordings).format(child.plural, owners)
    return Draft(text, f"{child.noun} {topic}", "COUNT(*)", source, (child, parent), child)


def _join_aggregate(schema: Schema, rng: random.Random) -> Draft:
    child, parent, _ = schema.entities
    owners, source, topic = _owners(schema, rng)
    return _summary((child, parent), f"of the {child.plural} of {owners}", source, topic, rng)


KINDS: dict[str, tuple[Difficulty, Callable[[Schema, random.Random], Draft]]] = {
    "lookup": ("easy", _lookup),
    "count": ("easy", _count),
    "count-category": ("easy", _count_category),
    "count-compared": ("medium", _count_compared),
    "aggregate": ("medium", _aggregate),
    "aggregate-where": ("medium", _aggregate_where),
    "top": ("medium", _top),
    "join-lookup": ("hard", _join_lookup),
    "join-count": ("hard", _join_count),
    "join-aggregate": ("hard", _join_aggregate),
}
