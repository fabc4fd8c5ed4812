"""What a file's shape and values settle where its names do not, and what must be asked."""

import io
from pathlib import Path

import datasets
import openpyxl
import pytest

from polymath.api import InputError, configure
from polymath.runs.recipe import Recipe, nested
from polymath.runs.tasks import open_new
from polymath.training.shorten.intake import take_in
from tests.files.test_layouts import shown
from tests.files.test_tables import HEADER, delimited, xlsx
from tests.support.command import jsonl, polymath

SHEETS = Path(__file__).parents[1] / "cases" / "sheets"
TEXTS = [f"my parcel {word} last week" for word in ("broke", "came", "left", "sank", "won", "fell")]
LABELLED = [[text, ("good", "poor")[n % 2]] for n, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    "table",
    [
        [["Nachricht", "Klasse"], *LABELLED],
        [["Klasse", "Nachricht"], *(row[::-1] for row in LABELLED)],
        [["Export of 2026"], ["Made", "2026-11-01"], ["msg", "mood"], *LABELLED],
        [
            ["", "row_id", "msg", "mood", "lang"],
            *([n, n * 7, *r, "en"] for n, r in enumerate(LABELLED)),
        ],
        [["text", "mood", "keywords"], *([*row, "parcel"] for row in LABELLED)],
        LABELLED,
        [row[::-1] for row in LABELLED],
    ],
    ids=range(7),
)
@pytest.mark.parametrize("save", [delimited, lambda t: delimited(t, ";"), lambda t: xlsx(A=t)])
def test_two_columns_with_one_reading_are_taken_and_told(tasks, table, save):
    ran = tasks(save(table))
    assert [*map(list, shown(ran, "question", "answer"))] == LABELLED
    assert "as the answer" in ran.err


def test_two_columns_that_could_go_either_way_are_asked_about(tasks):
    ran = tasks("english,french\nred,rouge\nblue,bleu\ngreen,vert")
    assert (ran.code, "'english', 'french'" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "question", "answer", "other"),
    [
        ("cell_says_problem.csv", "Description", "Group", "Type"),
        ("title_above_own_names.csv", "Customer message", "Assigned team", "Priority"),
        ("notes_sheet_first.xlsx", "Customer message", "Assigned team", "Priority"),
    ],
)
def test_the_real_header_is_found_and_its_columns_are_offered(name, question, answer, other):
    refused = polymath("tasks", SHEETS / name)
    assert refused.code == 2
    assert all(repr(column) in refused.err for column in (question, answer, other))
    columns = ("--column", f"question={question}", "--column", f"answer={answer}")
    read = shown(polymath("tasks", SHEETS / name, "--json", *columns), "question", "answer")
    assert read[0][0].startswith("The tracking link") and read[0][1] == "Shipping"


def test_two_sheets_are_told_of_and_one_can_be_named():
    book = SHEETS / "two_sheets_same_header.xlsx"
    assert "'Current' (80 rows), 'Old (do not use)' (40 rows)" in polymath("tasks", book).err
    assert len(polymath("tasks", book, "--sheet", "current", "--json").lines) == 80
    assert "Its sheets are 'Current'" in polymath("tasks", book, "--sheet", "New").err


def test_hidden_rows_are_skipped_and_counted(tasks):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(A=[HEADER, ["a", "b"], ["c", "d"], ["e", "f"]])))
    book.active.row_dimensions[3].hidden = True
    book.save(out := io.BytesIO())
    ran = tasks(out.getvalue())
    assert (shown(ran, "answer"), "skipped 1 hidden row" in ran.err) == ([("b",), ("f",)], True)


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        ([["a", "b"], ["a"], ["b", "c"], [], ["c"]], "set"),
        ([["money", "refund"], ["money", "fee"], ["card", "lost"], ["card", "fee"]], "set"),
        (["late; torn", "late", "torn", "lost, late", "lost"], "set"),
        ([["Rome", "Roma"], ["Rome"], ["Oslo", "Christiania"], ["Rome", "Roma", "Rom"]], "text"),
        (["Paris, France", "Lyon, France", "Paris, Texas", "Lima"], "text"),
        ([["O", "B", "O"], ["B", "I", "I"], ["O", "O", "I"]], "json"),
        ([[{"a": 1}], [], [{"a": 2}]], "json"),
    ],
    ids=range(7),
)
def test_the_whole_file_says_what_its_lists_are(tasks, answers, kind):
    ran = tasks(jsonl(*({"question": f"Q{n}?", "answer": a} for n, a in enumerate(answers))))
    assert shown(ran, "answer_type") == [(kind,)] * len(answers)


def test_a_kind_can_be_set_for_every_row(tasks):
    content = jsonl({"question": "Who?", "answer": ["Ada", "Bo"]})
    assert "answer_type=set" in tasks(content).err
    ran = tasks(content, "--column", "answer_type=set")
    assert shown(ran, "answer_type", "answer") == [("set", ["Ada", "Bo"])]


def test_a_decimal_keeps_its_last_zeros(tasks):
    content = '{"question": "Which?", "answer": 3.10}\n{"question": "How many?", "answer": 8.0}'
    assert shown(tasks(content), "answer") == [("3.10",), ("8",)]


def test_numbered_classes_get_their_names(tasks):
    names = datasets.ClassLabel(names=["poor", "good"])
    rows = datasets.Dataset.from_dict({"text": TEXTS[:2], "label": [1, 0]})
    rows.cast_column("label", names).to_parquet(out := io.BytesIO())
    assert shown(tasks(out.getvalue()), "answer") == [("good",), ("poor",)]


def test_choice_numbers_that_fit_two_readings_are_asked_about(tasks):
    rows = jsonl(*({"question": f"Q{n}?", "choices": ["x", "y", "z"], "answer": n} for n in (1, 2)))
    assert (tasks(rows).code, "numbering=1" in tasks(rows).err) == (2, True)
    for first, letters in (("0", "BC"), ("1", "AB")):
        ran = tasks(rows, "--column", f"numbering={first}")
        assert "".join(line["answer"] for line in ran.lines) == letters


def test_choices_with_odd_labels_are_still_lettered(tasks):
    row = {"question": "Pick?", "choices": {"label": 1, "text": ["x", "y"]}, "answerKey": "A"}
    assert shown(tasks(jsonl(row)), "choices", "answer") == [(["x", "y"], "A")]


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"question": f"Q{n}?", "setup": f"Ann has {n} red pens.", "answer": f"A{n}"},
        lambda n: {"question": f"Q{n // 2}?", "setup": "ab"[n % 2], "answer": f"A{n}x"},
    ],
    ids=["prose", "it decides the answer"],
)
def test_training_waits_to_be_told_whether_an_unread_column_is_needed(tmp_path, row):
    (path := tmp_path / "rows.jsonl").write_text(jsonl(*map(row, range(120))))

    def first_task(start, context):
        config = configure("budget", tasks=str(path), columns={"context": context})
        return next(start(config).all_tasks())

    for start in (lambda config: open_new(config).env, lambda config: take_in(config, print).env):
        with pytest.raises(InputError, match="--column context=setup"):
            start(configure("budget", tasks=str(path)))
        for context in ("", "setup"):
            assert bool(first_task(start, context).key.context) == bool(context)


def test_several_columns_can_be_the_context(tasks):
    row = {
        "title": "Owls",
        "passage": "They hunt at night.",
        "question": "When?",
        "answer": "night",
    }
    ran = tasks(jsonl(row), "--column", "context=title+passage")
    assert (shown(ran, "context"), "not read" in ran.err) == (
        [("Owls\n\nThey hunt at night.",)],
        False,
    )


def test_tasks_reads_a_file_as_shorten_will(tmp_path):
    rows = (
        {"question": f"What is {n} times 7?", "answer": f"So.\n#### {7 * n}"} for n in range(2, 40)
    )
    (path := tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    env = take_in(Recipe.from_json(nested({"tasks": path})), print).env
    tested = [
        line["id"] for line in polymath("tasks", path, "--json").lines if line["split"] == "test"
    ]
    assert (env.name, sorted(tested)) == ("math", sorted(task.id for task in env.tasks("test")))


def test_a_title_of_two_cells_is_not_the_header_of_two_columns(tasks):
    rows = "".join(
        f"Parcel {n} is very late again,{'ship' if n % 2 else 'bill'}\n" for n in range(8)
    )
    ran = tasks(f"Support tickets,March 2024\nCustomer said,Team\n{rows}")
    assert [task["answer_type"] for task in ran.lines] == ["label"] * 8


def test_among_commands_one_of_plain_words_is_a_command_too(tasks):
    commands = ["ls -la", "wc -l a.txt", "du -sh *", "docker ps"]
    ran = tasks(jsonl(*({"question": f"Do {n}.", "answer": c} for n, c in enumerate(commands))))
    assert [task["answer_type"] for task in ran.lines] == ["exact"] * 4


def test_a_rejected_reply_is_never_taken_for_the_question(tasks):
    ran = tasks(
        jsonl({"chosen": "Human: Hi. Assistant: Hello.", "rejected": "Human: Hi. Go away."})
    )
    assert (ran.code, "'chosen', 'rejected'" in ran.err) == (2, True)
