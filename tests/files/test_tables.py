"""Task files as people save them. Every form must give the tasks of the clean file."""

import csv
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.files import parquet, rows, workbook
from tests.support.command import polymath
from tests.support.reading import read_tasks

BUDGET = get_environment("budget")
HEADER = ["question", "answer"]
PAIRS = [
    ["Bond’s number, in full?", "007"],
    ['What does "NA" abbreviate; in short?', "NA"],
    ["Python’s null,\nin a word?", "None"],
    ["Où est le café?", "3,5"],
]
CLEAN = [BUDGET.read_task(dict(zip(HEADER, pair, strict=True))) for pair in PAIRS]


def delimited(table, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(table)
    return out.getvalue()


def xlsx(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(table, start=1):
            for column, value in enumerate(row, start=1):
                value, form = value if isinstance(value, tuple) else (value, None)
                cell = sheet.cell(number, column, value)
                cell.number_format = form or cell.number_format
    book.save(out)
    return out.getvalue()


def as_parquet(records):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), out)
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def read_back(content, name="mine.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_tasks(BUDGET, path, read_back.notes.append)

    read_back.notes = []
    return read_back


TABLE = [HEADER, *PAIRS]
UNTIDY = [
    ["Question", ""],
    ["Quiz, 2026"],
    [],
    [" Prompt ", "TARGET"],
    *PAIRS[:2],
    ["", ""],
    *PAIRS[2:],
]
RENAMED = [{"Problem": question, "Correct Answer": answer} for question, answer in PAIRS]
FORMS = {
    "csv": delimited(TABLE),
    "tsv": delimited(TABLE, "\t"),
    "pipes": delimited(TABLE, "|"),
    "semicolons in Windows-1252": delimited(TABLE, ";").encode("cp1252"),
    "sep= and a BOM": ("sep=;\r\n" + delimited(TABLE, ";")).encode("utf-8-sig"),
    "UTF-16": delimited(TABLE, "\t").encode("utf-16"),
    "a title and empty rows": delimited(UNTIDY, ";"),
    "an index column": delimited([["", *HEADER], *([n, *p] for n, p in enumerate(PAIRS))]),
    "two files joined": delimited([*TABLE[:3], HEADER, *TABLE[3:]]),
    "kept as text": delimited([HEADER, *([q, f'="{a}"'] for q, a in PAIRS)]),
    "padded": "question, answer\n"
    + "".join(delimited([[q]])[:-2] + f', "{a}"\n' for q, a in PAIRS),
    "json": json.dumps(RENAMED),
    "xlsx": xlsx(Quiz=UNTIDY),
    "xlsx in sheets": xlsx(Notes=[["Read me"]], One=TABLE[:3], Two=[HEADER, *TABLE[3:]]),
    "parquet": as_parquet([*RENAMED, dict.fromkeys(RENAMED[0])]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_tasks_whatever_the_file_is_called(read, form):
    assert read(FORMS[form], "mine.txt") == CLEAN


def test_what_was_skipped_or_assumed_is_told(read):
    read(FORMS["xlsx"])
    read(FORMS["xlsx in sheets"], "book.xlsx")
    assert read.notes == [
        "mine.csv: the header is on row 4, so the rows above it were skipped.",
        "mine.csv: read 'Prompt' as the question, 'TARGET' as the answer.",
        "book.xlsx, sheet 'Notes' was skipped. To read it, give --sheet NAME.",
        "book.xlsx: read the sheets 'One' (2 rows), 'Two' (2 rows) as one. "
        "For one, give --sheet NAME.",
    ]


def test_a_workbooks_numbers_are_read_as_they_are_shown(read):
    cells = [(7, "000"), (0.5, "0%"), 0.1 + 0.2, 8.0, True, datetime(1969, 7, 20), 1e-7]
    tasks = read(xlsx(Quiz=[HEADER, *([1984 + n, cell] for n, cell in enumerate(cells))]))
    shown = ["007", "50%", "0.3", "8", "TRUE", "1969-07-20", "0.0000001"]
    assert [task.key.answer[0] for task in tasks] == shown
    assert tasks[0].question == "1984"


@pytest.mark.parametrize(
    ("column", "cell", "points"),
    [
        ("answer", '["Rome", "Roma"]', (("Rome", "Roma"),)),
        ("answer", "['Rome', 'Roma']", (("Rome", "Roma"),)),
        ("answer", "[1, 2]", (("[1, 2]",),)),
        ("answer", "AC/DC; a | b", (("AC/DC; a | b",),)),
        ("keywords", '[["moon", "lunar"], "pull"]', (("moon", "lunar"), ("pull",))),
        ("keywords", "moon|lunar; pull", (("moon", "lunar"), ("pull",))),
        ("keywords", "moon, 3,600", (("moon",), ("3,600",))),
    ],
)
def test_a_cell_may_hold_a_list(read, column, cell, points):
    [task] = read(delimited([["question", column], ["Which?", cell]]))
    assert task.key.points == points


def test_a_tab_separated_file_may_have_bare_quotes(read):
    [task] = read('question\tanswer\n"Emma" is by whom?\tJane Austen\n')
    assert task.question == '"Emma" is by whom?'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Who?,Ada,A1\nWhere?,Rome,A1\nHow?,So,B2", "no column is named as the question"),
        ("prompt,problem,answer\na,b,c", "the columns 'prompt' and 'problem' could both"),
        ("question,answer,Answer\na,b,c", "could both be the answer"),
        ("question,answer,\na,b,\nOne, two?,c", "line 3: 'c' has no column header"),
        ('question,answer\n"a\nb",c\n"d,e\nf,g', "line 4: A value opens with a double quote"),
        ("question,answer\n\na,b\nc,\n", "line 4: A task needs an answer"),
        ("question,answer\n", "has no rows"),
        (xlsx(A=[HEADER, ["a", "b"]], B=[HEADER, [], ["c"]]), "sheet 'B', row 3: A task needs"),
        (as_parquet([{"question": "a", "answer": float("nan")}]), "row 1: A task needs an answer"),
        (FORMS["xlsx"][:-40], "cannot be read as a workbook"),
        (FORMS["parquet"][:-9], "cannot be read as Parquet"),
        (b"\xd0\xcf\x11\xe0", "Save it as XLSX"),
    ],
    ids=range(12),
)
def test_a_refusal_names_the_row_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("form", ["csv", "json", "xlsx", "parquet"])
def test_too_many_rows_are_refused(read, form, monkeypatch):
    for module in (rows, parquet):
        monkeypatch.setattr(module, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="has over 500,000 rows"):
        read(FORMS[form])


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(read, monkeypatch):
    for module in (workbook, parquet):
        monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", 100_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 200_000)
    for content in (packed.getvalue(), as_parquet([{"question": "a" * 1000, "answer": "b"}] * 999)):
        with pytest.raises(InputError, match="unpacks to over"):
            read(content)


CELL = st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_whatever_csv_writes_is_read_back(tmp_path_factory, pairs, delimiter):
    table = [[f"?{question}", f"!{reply}"] for question, reply in pairs]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(delimited([["question", "reply"], *table], delimiter).encode())
    assert [list(row.values.values()) for row in rows.read_rows(path)] == table


def test_score_reads_a_table_and_an_empty_cell_is_an_empty_reply():
    reply = "<budget>20</budget><answer>Lima</answer>"
    table = [["Prompt", "Target", "Response"], ["Peru's capital?", "Lima", reply], ["Q?", "A", ""]]
    ran = polymath("score", "--env", "budget", "-", "--json", stdin=delimited(table, ";"))
    assert [line["outcome"] for line in ran.lines] == ["correct", "bad_format"]


def test_a_context_is_shown_above_its_question_and_a_small_set_says_so():
    table = [["context", *HEADER], *([f"We close at {n} pm.", "When?", f"{n} pm"] for n in (5, 6))]
    ran = polymath("tasks", "-", "--json", stdin=delimited(table))
    first = ran.lines[0]
    assert (first["context"], first["question"]) == ("We close at 5 pm.", "When?")
    assert BUDGET.read_task(first).question == "We close at 5 pm.\n\nWhen?"
    assert {line["split"] for line in ran.lines} == {"train", "test"}
    assert "too small to evaluate" in ran.err
