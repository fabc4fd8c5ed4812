"""Rows with no answers, and a teacher on loopback."""

import json
from collections import Counter

import pytest

from polymath.engine.loading import load_model
from polymath.export.gguf_file import write_gguf
from polymath.files.record import Row
from polymath.files.teacher import Teacher, requests, with_answers
from polymath.runs.folder import Run
from polymath.runs.presets import CPU_MODEL
from polymath.runs.recipe import Recipe
from polymath.runs.tasks import open_saved
from polymath.training.shorten import probe
from tests.support.chat_server import ChatServer, Raw
from tests.support.command import jsonl, polymath
from tests.support.programs import llama_server

PROMPT = "You sort parcels for a depot, with great care. Reply with one word: near or far."
KEY, IN_THE_URL = "sk-from-the-environment", "sk-in-the-url"


def question(body):
    return body["messages"][-1]["content"]


def sorter(body):
    number = int(question(body).split()[1])
    odd_ones = {3: 400, 5: "I am sorry, but I cannot tell where that goes.", 7: "**Far**."}
    return odd_ones.get(number, "far" if number % 2 else "near")


def until_eight(body):
    return sorter(body) if int(question(body).split()[1]) < 8 else 402


@pytest.fixture(scope="module")
def taught(tiny, tmp_path_factory):
    """The key runs out part way, and the run is resumed."""
    folder = tmp_path_factory.mktemp("taught")
    rows = [f"Parcel {n} goes {'abroad' if n % 2 else 'next door'}" for n in [*range(70), 0]]
    (folder / "rows.csv").write_text("\n".join(["text", *rows]))
    with pytest.MonkeyPatch.context() as patch, ChatServer(until_eight) as server:
        patch.setenv("POLYMATH_HOME", str(folder / "home"))
        patch.setenv("POLYMATH_POLICY_KEY", KEY)
        patch.setattr(probe, "_BASE_LIMIT", 8)
        command = ["shorten", folder / "rows.csv", "--model", tiny(), "--minutes", 0.05, "--json"]
        command += ["--teacher", f"openai:big@{server.url}?key={IN_THE_URL}"]
        command += ["--system-prompt", PROMPT, "--out", folder / "run"]
        dry = polymath(*command, "--dry-run")
        assert (dry.lines[0]["teacher_calls"], server.requests) == (70, [])
        stopped = polymath(*command)
        assert IN_THE_URL not in Run(folder / "run").recipe_file.read_text()
        server.answers = [sorter]
        resumed = polymath("train", "--resume", folder / "run", "--json")
        assert resumed.code == 0, resumed.err
    answered = [
        one for one in server.requests if IN_THE_URL not in one.path or until_eight(one.body) != 402
    ]
    return stopped, resumed, answered, Run(folder / "run")


def test_it_says_first_how_many_calls_it_takes_and_how_to_go_on(taught):
    stopped, resumed, *_ = taught
    assert (stopped.code, "will get 70 calls" in stopped.err) == (1, True)
    assert "polymath train --resume" in stopped.err
    assert "will get 62 calls" in resumed.err


def test_each_row_is_asked_once_with_the_long_prompt(taught):
    asked = Counter(question(one.body) for one in taught[2])
    del asked["Parcel 3 goes abroad"]  # a refusal is tried again without the optional fields
    assert (len(asked), set(asked.values())) == (69, {1})
    assert {one.body["messages"][0]["content"] for one in taught[2]} == {PROMPT}


def test_replies_that_fail_or_do_not_parse_are_skipped_and_counted(taught):
    env = open_saved(taught[3]).env
    assert Counter(map(env.answer_key, env.all_tasks())) == {"near": 35, "far": 33}
    (warning,) = (one for one in taught[1].lines[0]["warnings"] if "teacher" in one)
    assert "skipped 2 of the 71 rows" in warning
    assert "1 failed or were cut off, and 1 did not parse" in warning


def test_only_the_rivals_get_the_prompt_and_accuracy_is_called_agreement(taught):
    result, run = taught[1].lines[0], taught[3]
    assert PROMPT in result["best_prompt"]["system_prompt"]
    assert PROMPT not in run.info()["instructions"]
    assert result["accuracy_is"] == "agreement with the teacher"
    assert "agrees with the teacher" in result["summary"]


def test_no_key_is_stored(taught):
    assert taught[2][0].authorization == f"Bearer {KEY}"
    kept = b"".join(path.read_bytes() for path in taught[3].path.rglob("*") if path.is_file())
    assert (KEY.encode() in kept, IN_THE_URL.encode() in kept) == (False, False)


def test_a_teacher_that_cannot_answer_at_all_is_given_up_on_at_once(tiny, tmp_path):
    (tmp_path / "rows.jsonl").write_text(jsonl(*({"prompt": f"Ask {n}"} for n in range(500))))
    with ChatServer(Raw(404)) as server:
        flags = ["--teacher", f"openai:big@{server.url}", "--out", tmp_path / "run"]
        ran = polymath("shorten", tmp_path / "rows.jsonl", "--model", tiny(), *flags)
    assert (ran.code, len(server.requests)) == (1, 8)
    assert Run(tmp_path / "run").teacher_file.read_text() == ""


@pytest.mark.parametrize(
    ("replies", "answers"),
    [
        (
            [
                '```json\n{"a": 1}\n```',
                '<think>Hm.</think>{"a": 2}',
                '{"a": ',
                '{"a": 3}',
                "Sorry.",
            ],
            ['{"a": 1}', '{"a": 2}', '{"a": 3}'],
        ),
        (["Paris", "It is Rome.", None, " "], ["Paris", "It is Rome."]),
        (
            ["spam", "Spam.", "spam", *["ham"] * 3, "eggs", "Hard to say"],
            [*["spam"] * 3, *["ham"] * 3, "eggs"],
        ),
        ([*["NONE"] * 8, "A 17", "B 22"], [*["NONE"] * 8, "A 17", "B 22"]),
    ],
    ids=["JSON", "words", "labels", "mostly nothing to find"],
)
def test_a_reply_is_kept_if_it_is_like_the_others(tmp_path, replies, answers):
    teacher = Teacher("hf:big", None, str(tmp_path / "answers.jsonl"))
    rows = [Row("rows", n, {"question": f"Ask {n}"}) for n in range(len(replies))]
    saved = zip(requests(teacher, rows), replies, strict=True)
    lines = [json.dumps({"request": request.id, "reply": reply}) for request, reply in saved]
    (tmp_path / "answers.jsonl").write_text("\n".join([*lines, '{"torn']))
    assert [row.values["answer"] for row in with_answers(teacher, print, rows)] == answers


@pytest.mark.slow
def test_a_real_model_under_llama_server_teaches(tiny, tmp_path, monkeypatch):
    base = load_model(CPU_MODEL).base
    write_gguf(base.network, base.chat, base.chat.template, "q8_0", tmp_path / "teacher.gguf")
    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Spain": "Madrid"}
    asked = [f"Quiz {n}. What is the capital of {land}?" for n in range(4) for land in capitals]
    (tmp_path / "rows.jsonl").write_text(jsonl(*({"prompt": text} for text in asked)))
    monkeypatch.setattr(probe, "_BASE_LIMIT", 8)
    monkeypatch.setattr("polymath.policies.asking.LONGEST_REPLY", 40)
    with llama_server(tmp_path / "teacher.gguf") as url:
        flags = ["--teacher", f"openai:smol@{url}/v1", "--system-prompt", "Answer in one sentence."]
        flags += ["--model", tiny(), "--minutes", 0.01, "--out", tmp_path / "run", "--json"]
        ran = polymath("shorten", tmp_path / "rows.jsonl", *flags)
    assert "Nothing can be learned" in ran.out  # by a tiny model, of whole sentences
    assert "The teacher's answers are kept" in ran.err
    env = (
        Recipe.from_json(json.loads(Run(tmp_path / "run").recipe_file.read_text()))
        .problem.open()
        .env
    )
    right = [capitals[t.question.split()[-1][:-1]] in env.answer_key(t) for t in env.all_tasks()]
    assert sum(right) >= 10


def calls(tmp_path, name, text, *flags):
    (tmp_path / name).write_text(text)
    return polymath("shorten", tmp_path / name, "--teacher", "hf:x", "--dry-run", "--json", *flags)


def test_a_list_of_prompts_is_not_cut_at_its_commas(tmp_path):
    text = "Hello, where is my card?\nHello, it broke.\n\nlost card\nHello, help, please\n"
    assert calls(tmp_path, "prompts.txt", text).lines[0]["teacher_calls"] == 4


def test_a_doubt_about_the_columns_comes_before_any_call(tmp_path):
    def table(header, row):
        return "\n".join([header, *map(row, range(20))])

    bodies = table("question,email_body", lambda n: f"Who?,Dear team this is mail {n} for you")
    assert "Does the question need it?" in calls(tmp_path, "mails.csv", bodies).err
    (tmp_path / "test.csv").write_text(table("text,team", lambda n: f"Test {n},t{n % 2}"))
    given = (
        tmp_path,
        "rows.csv",
        table("text", lambda n: f"Row {n}"),
        "--test",
        tmp_path / "test.csv",
    )
    assert "does the column 'team' hold answers?" in calls(*given).err
    assert calls(*given, "--column", "answer=team").lines[0]["teacher_calls"] == 20
