import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.errors import InputError
from polymath.files.json_text import MAX_DEPTH, parse_rows
from polymath.files.rows import read_rows
from polymath.files.text import MAX_FILE_BYTES

ROWS = [{"question": "Café’s price?", "answer": "007"}, {"question": "b", "answer": [1, 2.5]}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read_back(content, name="rows.jsonl"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rows(path)

    return read_back


@pytest.mark.parametrize(
    "content",
    [
        *(LINES.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        codecs.BOM_UTF16_BE + LINES.encode("utf-16-be"),
        LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", "\n\ufeff"),
        LINES.rstrip(),
    ],
    ids=range(10),
)
def test_encodings_and_line_ends_give_the_same_rows_on_the_same_lines(read, content):
    assert [(row.line, row.values) for row in read(content)] == list(enumerate(ROWS, 1))


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("\n" + LINES.replace("\n", "\n \t\n"), [2, 4]),
        (json.dumps(ROWS), [1, 1]),
        (f'```json\n# "a note\n  // another\n{LINES}```', [4, 5]),
        (LINES.replace("}", ",},").replace("]", ", ]"), [1, 2]),
        (json.dumps(ROWS, indent=2), [2, 6]),
        ("\n".join(json.dumps(row, indent=2) for row in ROWS), [1, 5]),
    ],
)
def test_rows_keep_the_line_that_they_start_on(read, content, lines):
    assert [(row.line, row.values) for row in read(content)] == list(zip(lines, ROWS, strict=True))


def test_odd_values_are_kept_or_made_safe(read):
    digits = "9" * 5000
    [row] = read(
        f'{{"n": {digits}, "gap": NaN, "half": "\\ud800 \\ud83d\\ude42", "s": "a\u2028b"}}'
    )
    assert row.values == {"n": digits, "gap": None, "half": "? 🙂", "s": "a\u2028b"}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"a": 1', "not valid JSON"),
        ("{'a': 1}", "double quotes"),
        ('"text"', "must be a JSON object"),
        ('[{"a": 1} {"a": 2}]', "missing comma"),
        ('{"a": 1, "a": 2}', "two different values"),
        ('{"a":' * (MAX_DEPTH + 1) + "1" + "}" * (MAX_DEPTH + 1), "nested"),
        pytest.param("[" * 100_000, "nested", id="very deep"),
    ],
)
def test_an_error_names_the_line_and_the_cause(read, second, cause):
    with pytest.raises(InputError, match=f"rows.jsonl, line 2: .*{cause}"):
        read(f"{{}}\n{second}\n{{}}\n")


@pytest.mark.parametrize("reply", ["[" * 5000, '{"a": "\\",}\n# 1\n```'], ids=["deep", "litter"])
def test_what_stands_inside_a_text_is_left_alone(read, reply):
    assert read(json.dumps({"reply": reply}))[0].values == {"reply": reply}


def test_damaged_utf8_is_refused_and_not_read_as_another_encoding(read):
    with pytest.raises(InputError, match=r"line 3: .*UTF-8"):
        read(LINES.encode() + b'{"a": "\xe9"}')


@pytest.mark.parametrize("content", ["", "\n \n", "[]"])
def test_a_file_without_rows_is_refused(read, content):
    with pytest.raises(InputError, match="has no rows"):
        read(content)


def test_rows_inside_one_object_are_found(read):
    rows = read(json.dumps({"name": "quiz", "data": ROWS}))
    assert [(row.unit, row.line, row.values) for row in rows] == [
        ("item", 1, ROWS[0]),
        ("item", 2, ROWS[1]),
    ]


def test_a_vague_key_is_left_alone_beside_a_sure_one(read):
    row = {
        "question": "a",
        "prompt": "b",
        "keywords": ["c"],
        "gold": "d",
        "replies": [],
        "output": 1,
    }
    assert read(json.dumps(row))[0].values == row


def test_a_missing_file_a_folder_and_an_oversized_file_are_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, cause in (("none", "Cannot read"), ("", "Cannot read"), ("big", "over 100 MB")):
        with pytest.raises(InputError, match=cause):
            read_rows(tmp_path / name)


@given(st.lists(st.dictionaries(st.text(), st.text() | st.integers()), max_size=4))
def test_whatever_json_writes_is_read_back(rows):
    for text in (json.dumps(rows), "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)):
        assert [row for _, row in parse_rows(text, "text")] == rows
