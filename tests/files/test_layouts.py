"""The layouts that data sets are published in."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.files.test_tables import as_parquet, delimited
from tests.support.command import jsonl, polymath

CASES = Path(__file__).parents[1] / "cases" / "files"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())
ANIMALS = ["trout", "otter", "gecko"]


def shown(ran, *keys):
    assert ran.code == 0, ran.err
    return [tuple(line.get(key) for key in keys) for line in ran.lines]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_layout_gives_its_questions_and_answers(name):
    ran = polymath("tasks", CASES / name, "--env", name.partition("_")[0], "--json")
    read = shown(ran, "question", "context", "choices", "answer")
    assert [answer for *_, answer in read] == [answer for _, answer in EXPECTED[name]]
    assert all(text in str(task[:3]) for task, (text, _) in zip(read, EXPECTED[name], strict=True))


@pytest.mark.parametrize(
    ("name", "env", "count", "first"),
    [
        ("svamp.json", "math", 1000, "51"),
        ("xquad_en.json", "budget", 1187, "308"),
        ("aqua_dev.jsonl", "budget", 254, "A"),
        ("math500_half.jsonl", "math", 252, "9"),
    ],
)
def test_published_sets_are_read_whole(public_data, name, env, count, first):
    ran = polymath("tasks", public_data(name), "--env", env, "--json")
    assert (len(ran.lines), ran.lines[0]["answer"]) == (count, first)
    assert "skipped" not in ran.err


@pytest.mark.parametrize(
    "row",
    [
        {"options": ["A) trout", "B) otter", "C) gecko"], "correct": "B"},
        {"options": ["(a) trout", "(b) otter", "(c) gecko"], "answer": "(b)"},
        {"choices": {"label": ["1", "2", "3"], "text": ANIMALS}, "answerKey": "2"},
        {"options": dict(zip("ABC", ANIMALS, strict=True)), "answer": "otter"},
        {"choices": ANIMALS, "answer": "B. otter"},
        {"A": "trout", "B": "otter", "C": "gecko", "D": "", "Answer": "b"},
        {"option1": "trout", "option2": "otter", "option3": "gecko", "answer": "2"},
        {"A)": "trout", "B)": "otter", "C)": "gecko", "answer": ["otter"]},
        {"answer_options": "A) trout, B) otter, C) gecko", "answer": "B"},
    ],
    ids=range(9),
)
def test_choices_in_any_shape_are_listed_with_the_right_letter(tasks, row):
    ran = tasks(jsonl({"question": "Which is a mammal?", **row}))
    assert shown(ran, "choices", "answer") == [(ANIMALS, "B")]
    assert "Which is a mammal? A. trout B. otter C. gecko -> B" in (
        polymath("tasks", "-", stdin=ran.out).out
    )


@pytest.mark.parametrize(
    ("answers", "letters"),
    [(["0", "2"], "AC"), (["1", "3"], "AC"), (["10", "30"], "AC")],
    ids=["from zero", "from one", "the texts"],
)
def test_the_whole_file_says_what_a_numbered_answer_means(tasks, answers, letters):
    rows = [[f"Q{n}?", '["10", "20", "30"]', answer] for n, answer in enumerate(answers)]
    ran = tasks(delimited([["question", "choices", "answer"], *rows]))
    assert "".join(line["answer"] for line in ran.lines) == letters


def test_math_says_that_it_shows_no_choices(tasks):
    ran = tasks(jsonl({"question": "2 + 2?", "choices": ["3", "4"], "answer": 1}), "--env", "math")
    assert "Use --env budget" in ran.err


def chat(*turns):
    roles = ("user", "assistant") * len(turns)
    return [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]


@pytest.mark.parametrize(
    "content",
    [
        jsonl({"prompt": chat("Who?"), "completion": chat("", "Ada")[1:]}),
        jsonl({"id": 1, "messages": chat([{"type": "text", "text": "Who?"}], "Ada")}),
        delimited([["messages"], [json.dumps(chat("Who?", "Ada"))]]),
        as_parquet([{"question": "Who?", "answers": {"text": ["Ada"], "answer_start": [0]}}]),
        jsonl({"question": "Who?", "answer": {"value": "Ada", "aliases": []}}),
        "#separator:Comma\n#html:true\n#deck column:1\nQuiz,<b>Who?</b>,Ada&nbsp;<br>\n",
        "Ticket,Customer Question,Agent Answer,Wrong Answer\n1,Who?,Ada,Bob",
        "text,category\nWho?,Ada",
        jsonl({"prompt": "Who?", "messages": chat("Who?", "<think>Hm.</think>\nAda")}),
        jsonl({"prompt": "Who?", "chosen": "She wrote it. The answer is Ada.", "rejected": "Bob"}),
        jsonl({"question": "Who?", "answer": "She.\n#### Ada\nThe answer is: Ada"}),
        jsonl({"question": "Who?", "answer": "Ada", "text": "Q: Who? A: Ada"}),
        jsonl({"question": "Who?", "answer": "Ada", "options": {"lang": "en", "strict": True}}),
        jsonl({"id": 1, "questions": ["Who?"], "answers": ["Ada"]}),
    ],
    ids=range(14),
)
def test_other_shapes_give_the_same_task(tasks, content):
    assert shown(tasks(content), "question", "context", "answer") == [("Who?", None, "Ada")]


def test_earlier_turns_and_differing_system_prompts_are_context(tasks):
    system = [{"role": "system", "content": "You sell tea."}]
    ran = tasks(
        jsonl(
            {"messages": system + chat("Hi", "Hello", "Tea?", "Yes")},
            {"messages": chat("Who?", "Ada")},
        )
    )
    assert shown(ran, "context", "question")[1] == (
        "You sell tea.\n\nUser: Hi\nAssistant: Hello",
        "Tea?",
    )


@pytest.mark.parametrize("save", [jsonl, lambda row: as_parquet([row])], ids=["json", "parquet"])
def test_a_passage_stands_above_each_of_its_questions(tasks, save):
    asked = [{"question": "Who?", "answer": "Ada"}, {"question": "When?", "answer": "1843"}]
    ran = tasks(save({"passage": "Ada wrote it in 1843.", "questions": asked}))
    assert shown(ran, "context", "answer") == [
        ("Ada wrote it in 1843.", a["answer"]) for a in asked
    ]


def test_a_column_is_named_and_takes_the_place_of_the_usual_one(tasks):
    content = "Frage,answer,Lösung,Notiz\nWer?,42,Ada,Sie schrieb es."
    flags = ["--column", "question=frage", "--column", "answer=Lösung", "--column", "context=Notiz"]
    assert shown(tasks(content, *flags), "context", "question", "answer") == [
        ("Sie schrieb es.", "Wer?", "Ada")
    ]
    nested = jsonl({"question": "Who?", "Body": "Spoiler", "meta": {"key": "Ada"}})
    ran = tasks(nested, "--column", "answer=meta.key", "--column", "context=")
    assert shown(ran, "context", "answer") == [(None, "Ada")]


@pytest.mark.parametrize(
    ("content", "flags", "told"),
    [
        ('{"ask": "Who?", "say": "Ada", "by": "Bo"}', [], "'ask', 'say', 'by'"),
        ("ask,say,by\nWho?,Ada,Bo", [], "'ask', 'say', 'by'"),
        ("question,say,by\nWho?,Ada,Bo", [], "'question', 'say', 'by'"),
        ("question,say\nWho?,Ada", ["--column", "answer=said"], "'question', 'say'"),
        ("question,say\nWho?,Ada", ["--column", "answr=say"], "question, keywords"),
        ("question,say\nWho?,Ada", ["--column", "say"], "question=Prompt"),
    ],
)
def test_a_refusal_lists_what_there_is_to_choose_from(tasks, content, flags, told):
    ran = tasks(content, *flags)
    assert (ran.code, told in ran.err) == (2, True), ran.err


def test_a_column_of_prose_is_never_dropped_in_silence(tasks):
    header = ["id", "setup", "question", "rationale", "answer"]
    ran = tasks(
        delimited([header, ["q-1", "Ann has 3 red pens.", "How many?", "She has all three.", 3]])
    )
    assert [line for line in ran.err.splitlines() if "will not see" in line] == [
        "mine: the model will not see the column 'setup', which holds text such as "
        "“Ann has 3 red pens.”. Does the question need it? If so, give --column context=setup, "
        "and if not, --column context=."
    ]


def test_every_unread_column_is_listed_even_a_nested_one(tasks):
    ran = tasks(jsonl({"question": {"text": "x?", "given": "2x = 4"}, "level": 1, "answer": 2}))
    assert "did not read 'level', 'question.given'." in ran.err


@pytest.mark.parametrize(
    "key", ["5 m/s", "5 m/s^2", "5 T-shirts", "$5 (rounded, net)", "1 + 4 = 5. The answer is 5."]
)
def test_a_number_with_a_unit_or_with_working_is_still_a_number(tasks, key):
    assert shown(tasks(jsonl({"question": "How?", "answer": key}), "--env", "math"), "answer") == [
        ("5",)
    ]


GOOD = [{"question": f"Q{n}?", "answer": "Ada"} for n in range(8)]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (
            jsonl(*GOOD[:2]) + '{"question": "cut\n' + jsonl({"question": "a"}, *GOOD[2:]),
            "3, line 4",
        ),
        (delimited([[*GOOD[0]], ["a", "b", "c"], ["", "d"], *map(dict.values, GOOD)]), "2, line 3"),
    ],
    ids=["json", "csv"],
)
def test_a_few_bad_rows_are_skipped_and_counted(tasks, content, lines):
    ran = tasks(content)
    assert [line["question"] for line in ran.lines] == [row["question"] for row in GOOD]
    assert f"skipped 2 of 10 rows that cannot be read (line {lines})" in ran.err


def test_many_bad_rows_refuse_the_file(tasks):
    ran = tasks(jsonl(*GOOD, *({"question": f"R{n}?"} for n in range(4))))
    assert (ran.code, "4 of 12 rows cannot be read" in ran.err) == (2, True)


@pytest.mark.parametrize("key", [r"3\sqrt{13}", r"2\pi", "x^2", "(3, 4)", "5i", r"\text{east}"])
def test_a_key_that_is_no_number_is_kept_as_written_and_not_as_one_of_its_digits(tasks, key):
    row = {"problem": "Solve it.", "solution": rf"So $\boxed{{{key}}}$."}
    assert shown(tasks(jsonl(row), "--env", "math"), "answer") == [(key,)]
    replies = [rf"It is $\boxed{{{key}}}$.", f"Answer: {key}", "Answer: 2", f"Answer: {key} or 2"]
    rows = jsonl(*({**row, "reply": reply} for reply in replies))
    scored = polymath("score", "--env", "math", "-", "--json", stdin=rows).lines
    assert [line["outcome"] for line in scored] == ["correct", "correct", "wrong", "wrong"]


def test_the_sample_file_has_each_category_in_each_split():
    ran = polymath("tasks", Path(__file__).parents[2] / "examples" / "station.csv", "--json")
    assert len(Counter(shown(ran, "category", "split"))) == 4 * 3
