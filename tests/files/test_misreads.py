"""Files that are easily read as something that they do not say."""

import io
import json
import re
import zipfile
from datetime import datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from polymath.errors import InputError
from polymath.files import delimited, rows
from tests.files.test_tables import BUDGET, HEADER, xlsx
from tests.support.reading import read_tasks

TWO = [("a", "b"), ("c", "d")]
RECORDS = [dict(zip(HEADER, pair, strict=True)) for pair in TWO]


@pytest.fixture
def read(tmp_path):
    def read_back(content):
        path = tmp_path / "mine"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        tasks = read_tasks(BUDGET, path, read_back.notes.append)
        return [(task.question, *task.key.points[0]) for task in tasks]

    read_back.notes = []
    return read_back


@pytest.mark.parametrize(
    "content",
    [
        "Question #,Question Text,Answer\n1,a,b\n2,c,d",
        "Question #,Question,Answer\n1,a,b\n2,c,d",
        "question,answer\na,b\n\ufeffQuestion, ANSWER\nc,d",
        "```csv\nquestion,answer\na,b\nc,d\n```\n",
        json.dumps({"train": RECORDS[:1], "test": RECORDS[1:]}),
        json.dumps({"task": "trivia", "authors": [{"name": "Ada"}], "questions": RECORDS}),
        json.dumps({"question": {"0": "a", "1": "c"}, "answer": {"0": "b", "1": "d"}}),
        json.dumps({"question": ["a", "c"], "answer": ["b", "d"]}),
        xlsx(Quiz=[[*HEADER, "check"], ["a", "b", "#N/A"], ["c", "d", "=1", "a remark"]]),
    ],
    ids=range(9),
)
def test_other_layouts_give_the_same_tasks(read, content):
    assert read(content) == TWO


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,A,B\nWhich?,Rome,Lima", "line 2: A task needs an answer"),
        ("question,answer\na,b\nanswer,question\nd,c", "line 3: .* in another order"),
        ('{"question": ["a", "c"], "answer": ["b"]}', "line 1: The columns differ in length"),
        (xlsx(Quiz=[HEADER, ["a", "b"], ["=A2", "=B2"]]), "row 3: .* formula with no saved value"),
        (xlsx(Quiz=[HEADER, ["a", "#N/A"]]), "row 2: The answer is the error #N/A"),
    ],
    ids=range(5),
)
def test_what_would_be_misread_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("question,target,keywords\na,b,geography", "'target' was ignored"),
        ("question,answer\nСтолица?,Лима".encode("cp1251"), "read as Windows-1252"),
        (xlsx(Quiz=[HEADER, ["a", "b", "a remark"]]), "under no header were ignored"),
        ("question,A,B,answer\nSum?,3,4,7", "choices under 'A', 'B' were ignored"),
        ("question,Option 1,Option 2,answer\nWhich?,Rome,Lima,Oslo", "choices under 'Option 1'"),
        ("question,answer,notes\nWhat is 1,000 + 1?,1001", "line 2: The question seems to run on"),
        ('q;answer\nWho?;Ada\n"Why?;Heat\nHow tall is 6";15 cm', "line 3: .* other rows"),
    ],
    ids=range(7),
)
def test_a_guess_is_told(read, content, told):
    read(content)
    assert re.search(told, read.notes[0])


@pytest.mark.parametrize(
    "content",
    [
        'question,answer,e\n"Read this.\nWhat is 1,000 + 1?",1001,x',
        'question,answer\n"Which ends a question, ! or ?",?',
        '{"question": "Why?, he asked.\\nName the speaker.", "answer": "Who knows?"}',
    ],
    ids=range(3),
)
def test_a_sound_file_gets_no_note(read, content):
    assert len(read(content)) == 1
    assert read.notes == []


def test_an_input_is_the_context_of_its_instruction(read):
    assert read("instruction,input,output\nAdd.,1 2,3") == [("1 2\n\nAdd.", "3")]


def test_a_list_without_commas_is_not_joined(read):
    assert read("question,answer\na,['Rome' 'Roma']") == [("a", "Rome", "Roma")]


def test_score_knows_the_columns_that_tasks_knows(tmp_path):
    (tmp_path / "mine").write_text("question,Label,Gold Explanation,reply\na,b,c,d")
    [row] = rows.read_rows(tmp_path / "mine")
    assert (row.values["answer"], row.values["gold_explanation"]) == ("b", "c")


@pytest.mark.parametrize("inner", [{"reward": 1}, {"task": "x", "question": "y"}])
def test_a_saved_episode_is_one_row_whatever_lists_it_holds(tmp_path, inner):
    saved = {"task": "a", "replies": ["b"], "turns": [inner]}
    (tmp_path / "mine").write_text(json.dumps(saved))
    assert [row.values for row in rows.read_rows(tmp_path / "mine")] == [saved]


def test_blank_rows_do_not_count_towards_the_limit(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 2)
    assert read("question,answer\na,b\n" + " , \n" * 99 + "c,d") == TWO
    with pytest.raises(InputError, match="has over"):
        read("question,answer\n" + "a,b\n" * 99)


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ((2.5, "0"), "3"),
        ((0.125, "0.00"), "0.13"),
        ((-7, "000"), "-007"),
        ((1234.567, '"$"#,##0.00'), "1234.57"),
        ((0.256, "0.0 %"), "25.6%"),
        ((0.25, "0.##%"), "25%"),
        ((21340001, "00000\\-0000"), "02134-0001"),
        (-1200, "-1200"),
        ((time(9, 30), "hh:mm"), "09:30"),
        (timedelta(hours=26), "26:00:00"),
        ("a_x000D_\nb", "a\nb"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(read, cell, shown):
    assert read(xlsx(Quiz=[HEADER, ["a", cell]])) == [("a", shown)]


def test_a_merged_cell_stands_in_each_of_its_rows(read):
    book = openpyxl.load_workbook(
        io.BytesIO(xlsx(Q=[["context", *HEADER], ["x", "a", "b"], ["", "c", "d"], ["", "e", "f"]]))
    )
    book.active.merge_cells("A2:A3")
    book.save(out := io.BytesIO())
    assert read(out.getvalue()) == [("x\n\na", "b"), ("x\n\nc", "d"), ("e", "f")]


def test_shared_strings_are_read_with_their_runs_and_without_phonetic_guides(read):
    names = f'xmlns="{openpyxl.xml.constants.SHEET_MAIN_NS}"'
    items = (
        "<t>question</t>",
        "<t>answer</t>",
        "<r><t>a</t></r><r><t>b</t></r><rPh sb='0' eb='1'><t>x</t></rPh>",
    )
    shared = '<c t="s"><v>{}</v></c>'.format
    parts = {
        "xl/sharedStrings.xml": f"<sst {names}><si>{'</si><si>'.join(items)}</si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {names}><sheetData><row>{shared(0)}{shared(1)}"
        f'</row><row>{shared(2)}<c t="str"><f>B9</f><v>c</v></c></row>'
        '<row><c t="str"><f>B9</f><v/></c></row></sheetData></worksheet>',
    }
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    with zipfile.ZipFile(io.BytesIO(xlsx(Quiz=[]))) as empty:
        parts = {name: empty.read(name).decode() for name in empty.namelist()} | parts
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml.replace("</Types>", listed))
    assert read(out.getvalue()) == [("ab", "c")]


@pytest.mark.parametrize(
    ("answers", "shown"),
    [
        (pyarrow.array([0.1], pyarrow.float32()), "0.1"),
        ([datetime(1969, 7, 20)], "1969-07-20"),
        ([[Decimal("1.50")]], "1.50"),
    ],
)
def test_parquet_values_are_read_as_they_were_meant(read, answers, shown):
    never = pyarrow.array([2**62], pyarrow.timestamp("us"))
    table = pyarrow.table({"question": ["a"], "answer": answers, "expires": never})
    pyarrow.parquet.write_table(table, out := io.BytesIO())
    assert read(out.getvalue()) == [("a", shown)]


def test_a_row_that_a_separator_shifted_is_skipped_but_a_label_may_ask(read):
    sound = "".join(f"Row {n},{'lost?' if n < 2 else 'found'},\n" for n in range(9))
    assert len(read(f"question,answer,notes\n{sound}What is 1,000 + 1?,1001")) == 9
    assert "skipped 1 of 10 rows that cannot be read (line 11)" in read.notes[0]
