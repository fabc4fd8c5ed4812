"""Questions for `--warmup drills`: more kinds and looser wordings, on wide databases."""

import random
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from polymath.database.reader import open_image
from polymath.envs.sql.databases import WIDE, Column, Entity, Schema, load_schema, schema_ids
from polymath.envs.sql.questions import AGGREGATES, KINDS, ORDERS, Draft, joined
from polymath.envs.sql.tasks import SqlTask, answer_to, home

_DATABASES = 150  # each keeps an MCP session open
_MOST_CATEGORIES = 4  # different values in a column that sorts rows into kinds
_PLACES = {"city", "country", "town", "region", "state", "district", "hometown", "residence"}


def drill(rng: random.Random) -> SqlTask:
    kind = rng.choice([*KINDS, *_KINDS])
    write = KINDS[kind][1] if kind in KINDS else _KINDS[kind]
    domains = {seen.partition("-")[0] for seen in schema_ids("train")}
    while True:
        schema = _three_tables(load_schema(f"{WIDE}-{rng.randrange(_DATABASES)}"), rng)
        draft = write(schema, rng)
        # The same words may be a held-out question of the domain that the table came from.
        held_out = any(
            home(f"{domain} {kind} {draft.topic}") != "train"
            for domain in domains
            if draft.subject.noun in {t.noun for t in load_schema(f"{domain}-1").entities}
        )
        with closing(open_image(schema.image)) as connection:
            answer = draft.text and not held_out and answer_to(draft, connection)
        if answer:
            return SqlTask(
                id=f"drill-{rng.getrandbits(32):08x}",
                question=draft.text,
                difficulty="hard" if draft.read[1:] else "medium",
                tables=schema.tables,
                schema=schema.id,
                kind=kind,
                read=tuple(table.name for table in draft.read),
                sql=draft.sql,
                answer=answer,
                rounded=draft.select.startswith("ROUND"),
                twist=_twist(draft),
            )


def _three_tables(schema: Schema, rng: random.Random) -> Schema:
    """A linked pair and one more, as the usual kinds expect, each with any of its columns."""
    tables = {table.noun: table for table in schema.entities}
    child, link = rng.choice([(t, c) for t in tables.values() for c in t.columns if c.references])
    chosen = (replace(child, link=link), tables[link.word], rng.choice(schema.entities))
    viewed = []
    for table in chosen:
        numbers = tuple(c for c in _facts(table) if isinstance(c.values[0], int))
        kinds = [c for c in _facts(table) if c not in numbers and _is_category(c)]
        viewed.append(replace(table, measures=numbers, category=rng.choice(kinds)))
    return replace(schema, entities=tuple(viewed))


def _facts(table: Entity) -> list[Column]:
    return [column for column in table.columns[1:] if not column.references]


def _is_category(column: Column) -> bool:
    return len(set(column.values)) <= _MOST_CATEGORIES


def _twist(draft: Draft) -> str:
    """A grouped or distinct answer rests on the whole column."""
    table, column = draft.subject, draft.subject.category.name
    if draft.select.startswith("COUNT(DISTINCT"):
        return f"UPDATE {table.name} SET {column} = {column} || {table.key}"
    if "GROUP BY" in draft.source:
        return f"UPDATE {table.name} SET {column} = {column} || ' II'"
    return draft.twist


def _about(table: Entity, text: str, select: str, rest: str, column: Column | None) -> Draft:
    return Draft(text, text, select, f"FROM {table.name} {rest}".strip(), (table,), table, column)


def _by_key(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, key = rng.choice([table.label, *_facts(table)]), rng.randint(1, len(table.label.values))
    which = rng.choice(("{} {}", "{} number {}", "the {} with id {}")).format(table.noun, key)
    text = f"What is the {column.word} of {which}?"
    return _about(table, text, column.name, f"WHERE {table.key}={key}", column)


def _by_detail(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    known = rng.choice([c for c in _facts(table) if not _is_category(c)] or [table.label])
    column = rng.choice([c for c in table.columns if c is not known and not c.references])
    value = rng.choice(known.values)
    having = rng.choice(("whose {} is {}", "with the {} {}", "with {} {}"))
    text = f"What is the {column.word} of the {table.noun} {having.format(known.word, value)}?"
    return _about(table, text, column.name, f"WHERE {known.name}={value!r}", column)


def _any_fact(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, row = rng.choice(_facts(table)), rng.choice(table.label.values)
    asking = "Who" if column.word in ("contact", "inspector") else "What"
    text = f"{asking} is the {column.word} of the {table.noun} {row}?"
    return _about(table, text, column.name, f"WHERE {table.label.name}='{row}'", column)


def _count_loosely(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    ends = ("are listed", "exist in total", "does the database hold", "does the firm keep")
    text = f"How many {table.plural} {rng.choice(ends)}?"
    return replace(_about(table, text, "COUNT(*)", "", None), read=())


def _count_in_place(schema: Schema, rng: random.Random) -> Draft:
    """The question names a value and not its column, so only one column may fit."""
    table = rng.choice(schema.entities)
    places = [c for c in _facts(table) if c.word.split()[-1] in _PLACES]
    column = rng.choice(places or [table.category])
    value = rng.choice(column.values)
    being = rng.choice(("are in", "are from", "are based in", "come from", "are found in"))
    text = f"How many {table.plural} {being} {value}?" if len(places) == 1 else ""
    return _about(table, text, "COUNT(*)", f"WHERE {column.name}='{value}'", None)


def _distinct(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    word = table.category.word
    words = f"{word[:-1]}ies" if word.endswith("y") else f"{word}s"
    end = rng.choice(("do the {} have", "are there among {}", "appear in the {}"))
    text = f"How many {rng.choice(('different', 'distinct'))} {words} {end.format(table.plural)}?"
    return _about(table, text, f"COUNT(DISTINCT {table.category.name})", "", None)


def _commonest(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column = table.category
    wordings = ("Which {} has the most {}?", "What is the most common {} among {}?")
    ranking = f"GROUP BY {column.name} ORDER BY COUNT(*) DESC LIMIT"
    text = rng.choice(wordings).format(column.word, table.plural)
    draft = _about(table, text, column.name, f"{ranking} 1", column)
    return replace(draft, rival=f"SELECT COUNT(*) FROM {table.name} {ranking} 2")


def _aggregate_loosely(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    column, function = rng.choice(table.measures), rng.choice(list(AGGREGATES))
    rows = [f"of {table.plural}", f"over the {table.plural}"]
    if function in ("MAX", "MIN"):
        rows.append(f"of any {table.noun}")
    text = f"What is the {rng.choice(AGGREGATES[function])} {column.word} {rng.choice(rows)}?"
    select = f"ROUND(AVG({column.name}),2)" if function == "AVG" else f"{function}({column.name})"
    return _about(table, text, select, "", column)


def _fact_of_top(schema: Schema, rng: random.Random) -> Draft:
    table = rng.choice(schema.entities)
    measure, order = rng.choice(table.measures), rng.choice(list(ORDERS))
    column = rng.choice([table.label, *(c for c in _facts(table) if c is not measure)])
    best = rng.choice((*ORDERS[order], "most" if order else "least"))
    text = f"What is the {column.word} of the {table.noun} with the {best} {measure.word}?"
    if column is table.label:
        text = f"Which {table.noun} has the {best} {measure.word}?"
    ranking = f"ORDER BY {measure.name}{order} LIMIT"
    draft = _about(table, text, column.name, f"{ranking} 1", column)
    return replace(draft, rival=f"SELECT {measure.name} FROM {table.name} {ranking} 2")


def _owner(schema: Schema, rng: random.Random) -> Draft:
    child, parent, _ = schema.entities
    row = rng.choice(child.label.values)
    wordings = (
        "What is the {} of the {}?",
        "Which {} does the {} belong to?",
        "Which {} is behind the {}?",
        "Which {} supplied the {}?",
    )
    text = rng.choice(wordings).format(parent.noun, f"{child.noun} {row}")
    select, source = f"{parent.name}.{parent.label.name}", joined(schema, child, child.label, row)
    return Draft(text, text, select, source, (child, parent), parent, parent.label)


def _count_owned(schema: Schema, rng: random.Random) -> Draft:
    child, parent, _ = schema.entities
    row = rng.choice(parent.label.values)
    being = rng.choice(("are in", "are at", "are under", "come from", "are listed for"))
    text = f"How many {child.plural} {being} the {parent.noun} {row}?"
    source = joined(schema, parent, parent.label, row)
    return Draft(text, text, "COUNT(*)", source, (child, parent), child)


_KINDS: dict[str, Callable[[Schema, random.Random], Draft]] = {
    "by-key": _by_key,
    "by-detail": _by_detail,
    "any-fact": _any_fact,
    "count-loosely": _count_loosely,
    "count-in-place": _count_in_place,
    "distinct": _distinct,
    "commonest": _commonest,
    "aggregate-loosely": _aggregate_loosely,
    "fact-of-top": _fact_of_top,
    "owner": _owner,
    "count-owned": _count_owned,
}
