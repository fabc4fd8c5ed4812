import re
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import closing

from polymath.core.task import SPLITS
from polymath.database.reader import Database, open_image
from polymath.envs.sql.databases import load_schema
from polymath.envs.sql.questions import KINDS
from polymath.envs.sql.tasks import questions

EVERY_TASK = [task for split in SPLITS for task in questions(split)]


def tables(tasks):
    return {table.lower() for task in tasks for table in task.tables}


def test_training_and_validation_show_no_table_of_an_unseen_test_schema():
    unseen = [task for task in questions("test") if task.unseen]
    seen = [task for task in questions("test") if not task.unseen]
    assert not tables(unseen) & tables([*questions("train"), *questions("validation")])
    assert {task.schema for task in seen} <= {task.schema for task in questions("train")}
    assert Counter(task.kind for task in unseen) == Counter(task.kind for task in seen)
    assert {task.kind for task in unseen} == set(KINDS)
    assert not any(task.unseen for task in EVERY_TASK if task.difficulty == "easy")


def test_a_column_cannot_be_named_from_the_question_alone():
    names = defaultdict(set)
    for schema in map(load_schema, {task.schema for task in questions("train")}):
        for table in schema.entities:
            for column in (table.label, table.category, *table.measures):
                names[table.noun, column.word].add(column.name.lower().replace("_", ""))
    assert sum(len(spellings) > 1 for spellings in names.values()) > 0.7 * len(names)


def test_every_twist_changes_its_answer():
    for task in EVERY_TASK:
        with closing(open_image(load_schema(task.schema).image)) as connection:
            assert str(*connection.execute(task.sql).fetchone()) == task.answer
            connection.execute(task.twist)
            assert str(*connection.execute(task.sql).fetchone()) != task.answer, task.id


def test_worded_comparisons_and_superlatives_agree_with_the_rows():
    """The answers are worked out again from the question's words, without SQL."""
    checked = Counter()
    for task in (task for task in EVERY_TASK if task.kind in ("count-compared", "top")):
        table = next(e for e in load_schema(task.schema).entities if e.name == task.read[0])
        [values] = (m.values for m in table.measures if re.search(rf"\b{m.word}\b", task.question))
        if task.kind == "top":
            best = (min if re.search("lowest|smallest", task.question) else max)(values)
            [expected] = (n for n, v in zip(table.label.values, values, strict=True) if v == best)
        else:
            bound = int(re.search(r"\d+", task.question)[0])
            if re.search(r"\b(below|under|less)\b", task.question):
                expected = sum(value < bound for value in values)
            else:
                expected = sum(value > bound - ("at least" in task.question) for value in values)
        assert task.answer == str(expected), task.question
        checked[task.kind] += 1
    assert min(checked.values()) > 100


def test_the_tables_named_in_the_opening_are_those_that_the_server_lists():
    for schema in map(load_schema, {task.schema for task in EVERY_TASK}):
        listed = Database.of_image(schema.image).list_tables()
        assert tuple(name for name, _ in listed.rows) == schema.tables


def test_another_process_makes_the_same_tasks_without_importing_the_sdk():
    program = """
import sys, polymath.cli
from polymath.envs.sql import ENVIRONMENT
assert "mcp" not in sys.modules
print(ENVIRONMENT.tasks("test"))"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert ran.stdout.strip() == str(questions("test"))
