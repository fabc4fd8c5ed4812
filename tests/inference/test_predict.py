import csv
import json

import pytest

from polymath import api
from polymath.runs.storage import read_lines
from tests.support.chat_server import ChatServer
from tests.support.command import jsonl, polymath
from tests.support.depot import TOOLS, asking
from tests.support.programs import program


def test_it_gives_the_replies_and_confidences_that_were_tested(caller, tmp_path):
    tested, handover = caller.evaluations()["final"], caller.info()["decision"]["handover"]
    lines = api.predict(caller, [record["question"] for record in tested])
    assert [line["reply"] for line in lines] == [record["replies"][0] for record in tested]
    assert [line["confidence"] for line in lines] == pytest.approx(
        [record["confidence"] for record in tested], abs=1e-4
    )
    assert sum(line["sure"] for line in lines) == round(handover["share"] * len(tested)) > 10


def test_another_accuracy_moves_the_threshold(caller):
    questions = [record["question"] for record in caller.evaluations()["final"]]
    own, same, strict = (
        [line["sure"] for line in api.predict(caller, questions, accuracy=accuracy)]
        for accuracy in (None, 0.8, 0.99)
    )
    assert (own, any(own), any(strict)) == (same, True, False)  # 30 rows cannot show 99%
    ran = polymath("predict", caller.path, "unread.csv", "--accuracy", 90)
    assert (ran.code, "--accuracy must be above 0 and below 1" in ran.err) == (2, True)


def test_a_log_gets_one_line_for_each_row_and_other_tools_or_prompts_are_not_sure(caller, tmp_path):
    surest = max(caller.evaluations()["final"], key=lambda record: record["confidence"])
    number, said = int(surest["question"].split()[1]), {"role": "assistant", "content": "Done."}
    rows = [
        {"messages": asking(number), "tools": TOOLS[::-1], "id": 7},
        {"messages": [*asking(number), said]},
        {"messages": asking(number), "tools": TOOLS[:1]},
        {"messages": asking(number, "You are a poet.")},
        {"messages": [*asking(2), said, asking(number)[1]]},
        {"messages": [{"role": "narrator", "content": "?"}]},
    ]
    (tmp_path / "log.jsonl").write_text(jsonl(*rows))
    ran = polymath("predict", caller.path, tmp_path / "log.jsonl", "--json")
    lines = ran.lines
    for cause in ("a system prompt other", "tools other", "earlier turns"):
        assert f"A request with {cause}" in ran.err
    assert [{key: line[key] for key in row} for row, line in zip(rows, lines, strict=True)] == rows
    assert [line["sure"] for line in lines] == [True, True, False, False, False, False]
    assert json.loads(lines[0]["reply"]) == json.loads(surest["expected_reply"])
    assert "line 6" in lines[5]["error"]


def test_a_reply_that_is_no_call_of_the_runs_tools_has_no_confidence(caller, monkeypatch):
    replies = ['{"name":"lock","arguments":{}}', '{"name":"burn","arguments":{}}', '{"name":', ""]
    said = [api.Reply(text, logprobs=(0.0,)) for text in replies]
    monkeypatch.setattr("polymath.policies.local.LocalPolicy.reply", lambda *_: said)
    lines = api.predict(caller, ["Door 1 is to be shut"] * 4)
    assert [(line["confidence"], line["sure"]) for line in lines] == [(1, True), *[(0, False)] * 3]


def test_a_table_keeps_its_order_repeats_and_columns(sorter, tmp_path):
    tickets = ["About my crash, case 5", "=1+1 refund", "", "About my crash, case 5"]
    with (tmp_path / "new.csv").open("w", newline="") as file:
        rows = [[n, ticket, "old", "007"] for n, ticket in enumerate(tickets)]
        csv.writer(file).writerows([["No", "Ticket", "reply", "Note"], *rows])
    out = tmp_path / "out.csv"
    (told,) = polymath("predict", sorter.path, tmp_path / "new.csv", "--out", out, "--json").lines
    lines = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [line["reply"] for line in lines] == ["bugs", "billing", "", "bugs"]
    assert [line["Ticket"] for line in lines] == [tickets[0], "'=1+1 refund", *tickets[2:]]
    assert {(line["reply_in_file"], line["Note"]) for line in lines} == {("old", "007")}
    assert (told["rows"], told["errors"], lines[0]["answered_by"]) == (4, 1, "classifier")


def test_only_the_unsure_rows_go_to_the_fallback_and_a_failure_loses_none(sorter):
    surest = max(sorter.evaluations()["classifier"], key=lambda record: record["confidence"])
    with ChatServer(lambda body: 404 if "Zzz" in str(body) else "login") as server:
        questions = [surest["question"], "Who wrote Hamlet?", "Zzz"]
        lines = api.predict(sorter.path, questions, fallback=f"openai:big@{server.url}")
    assert [line["answered_by"] for line in lines] == ["classifier", "fallback", "classifier"]
    assert (lines[1]["reply"], lines[1]["sure"], "404" in lines[2]["error"]) == (
        "login",
        False,
        True,
    )
    assert len(server.requests) == 2
    assert "billing; bugs; login" in server.requests[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("out", "cause"), [("rows.jsonl", "is the file of questions"), ("out.txt", ".jsonl or .csv")]
)
def test_a_bad_out_is_refused(sorter, tmp_path, out, cause):
    (tmp_path / "rows.jsonl").write_text(jsonl({"question": "Why?"}))
    ran = polymath("predict", sorter.path, tmp_path / "rows.jsonl", "--out", tmp_path / out)
    assert (ran.code, cause in ran.err) == (2, True)
    assert read_lines(tmp_path / "rows.jsonl") == [{"question": "Why?"}]


def test_the_classifier_is_exported_and_played_like_any_other_player(sorter, tmp_path):
    assert polymath("export", sorter.path, "--out", tmp_path / "out").code == 0
    origin = json.loads((tmp_path / "out" / "polymath.json").read_text())
    assert origin["classifier_threshold"] == sorter.info()["decision"]["handover"]["threshold"] > 0
    assert b"refund" not in (tmp_path / "out" / "classifier.safetensors").read_bytes()
    tasks = ["--env", "budget", "--tasks", sorter.tasks_file("rows.jsonl"), "--json"]
    tasks += [
        "--column",
        "question=Ticket",
        "--column",
        "answer=Team",
        "--save",
        tmp_path / "a.csv",
    ]
    for folder in (sorter.path, tmp_path / "out"):
        (result,) = polymath("eval", *tasks, "--policy", f"classifier:{folder}").lines
        assert (result["accuracy"], result["n"]) == (1, 60)
    saved = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert all(row["expected_reply"] == row["replies"] for row in saved)


def test_a_gguf_export_is_checked_under_llama_server_with_the_runs_threshold(caller, tmp_path):
    program("llama-server")
    flags = ["--gguf-type", "F16", "--out", tmp_path / "out", "--json"]
    (exported,) = polymath("export", caller.path, *flags).lines
    served, handover = exported["served"], caller.info()["decision"]["handover"]
    assert (served["n"], served["accuracy"], served["accuracy_in_run"]) == (20, 1, 1)
    assert served["sure_share"] == pytest.approx(handover["share"], abs=0.15)
    assert f"confidence >= {handover['threshold']}" in (tmp_path / "out" / "README.md").read_text()


@pytest.mark.parametrize("name", ["lines.txt", "lines.csv"])
def test_a_plain_list_loses_no_line(sorter, tmp_path, name):
    questions = ["my refund", "Hi, a crash, again.", "a password"]
    (tmp_path / name).write_text("\n".join(questions))
    lines = polymath("predict", sorter.path, tmp_path / name).lines
    assert [line["question"] for line in lines] == questions
