"""Chats, tool calls and request logs, as tasks."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from tests.files.test_layouts import shown
from tests.files.test_tables import as_parquet, delimited
from tests.support.command import jsonl, polymath

CASES = Path(__file__).parents[1] / "cases" / "layouts"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())
DIM = {"name": "dim", "arguments": {"room": "hall"}}
LOCK = {"name": "lock", "arguments": {}}


def says(role, content=None, **more):
    return {"role": role, "content": content, **more}


def calls(*made, content=None):
    listed = [{"function": {**call, "arguments": json.dumps(call["arguments"])}} for call in made]
    return says("assistant", content, tool_calls=listed)


def offers(*names):
    return [{"type": "function", "function": {"name": name}} for name in names]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_layout_gives_its_tasks(name):
    wanted = EXPECTED[name]
    columns = [
        w for pair in wanted.get("columns", {}).items() for w in ("--column", "=".join(pair))
    ]
    ran = polymath("tasks", CASES / name, "--json", *columns)
    read = shown(ran, "question", "answer", "answer_type")
    assert len(read) == wanted.get("count", len(read))
    _, answer, kind = next(task for task in read if wanted["text"] in task[0])
    assert (answer, kind) == (wanted["answer"], wanted.get("answer_type", kind))


ASKS = says("user", "Dim it.")
USES = {"type": "tool_use", "id": "t", "name": "dim", "input": DIM["arguments"]}
RESPONSE = {"choices": [{"message": calls(DIM)}]}


@pytest.mark.parametrize(
    "content",
    [
        jsonl({"messages": [ASKS, says("assistant", "On it."), calls(DIM)]}),
        jsonl({"messages": [ASKS, says("assistant", function_call=DIM)], "category": "lamps"}),
        jsonl({"messages": [ASKS, says("assistant", [{"type": "text", "text": "Ok."}, USES])]}),
        jsonl({"messages": [ASKS, calls(DIM), says("tool", "{}")]}),
        jsonl({"prompt": [ASKS], "completion": [calls(DIM)]}),
        jsonl({"prompt": "Dim it.", "completion": [calls(DIM)]}),
        jsonl({"chosen": [ASKS, calls(DIM)], "rejected": [ASKS, calls(LOCK)]}),
        jsonl({"id": "a", "body": {"messages": [ASKS]}, "got": {"body": RESPONSE}}),
        jsonl([ASKS, calls(DIM)]),
        jsonl(["Dim it.", DIM]),
        json.dumps([["question", "answer"], ["Dim it.", DIM]]),
        delimited([["messages"], [json.dumps([ASKS, calls(DIM)])]]),
        delimited([["input", "output"], ["Dim it.", str(DIM)]]),
        delimited(
            [["request", "response"], [json.dumps({"messages": [ASKS]}), json.dumps(RESPONSE)]]
        ),
        as_parquet([{"messages": [ASKS, calls(DIM)]}]),
    ],
    ids=range(15),
)
def test_a_call_in_any_form_is_the_same_task(tasks, content):
    assert shown(tasks(content), "context", "question", "answer") == [(None, "Dim it.", DIM)]


def test_every_assistant_turn_is_a_task_that_sees_the_turns_before_it(tasks):
    chat = [
        ASKS,
        calls(DIM, LOCK, content="One moment."),
        says("tool", "ok"),
        says("tool", {"n": 1}),
    ]
    chat += [says("assistant", "Done", weight=0), says("user", "Thanks"), says("assistant", "Bye")]
    ran = tasks(jsonl({"messages": chat}))
    both = json.dumps([DIM, LOCK], separators=(",", ":"))
    history = (
        f'User: Dim it.\nAssistant: One moment. {both}\nTool: ok\nTool: {{"n":1}}\nAssistant: Done'
    )
    assert shown(ran, "context", "question", "answer") == [
        (None, "Dim it.", [DIM, LOCK]),
        (history, "Thanks", "Bye"),
    ]
    assert "text beside their calls" in ran.err and "weight of 0" in ran.err


@pytest.mark.parametrize("as_it_grew", [False, True])
def test_a_chat_stays_on_one_side_though_all_open_with_a_greeting(tasks, as_it_grew):
    rows = []
    for n in range(40):
        chat = [says("user", "Hi"), says("assistant", "Hello")]
        for turn in range(3):
            chat += [says("user", f"q{n * 7}x{turn}"), says("assistant", f"chat{n}")]
            rows += [{"messages": chat[:-1], "response": chat[-1]}] if as_it_grew else []
        rows += [] if as_it_grew else [{"messages": chat}]
    sides = defaultdict(set)
    for answer, split in shown(tasks(jsonl(*rows)), "answer", "split"):
        sides[answer].add(split)
    assert {len(splits) for splits in sides.values()} == {1}
    assert set().union(*sides.values()) == {"train", "validation", "test"}


def test_shared_tools_stay_out_of_the_prompt_and_others_stand_in_it(tasks):
    def read(*offered):
        rows = (
            {"messages": [says("user", f"Dim {n}."), calls(DIM)], "tools": offers(*names)}
            for n, names in enumerate(offered)
        )
        return shown(tasks(jsonl(*rows)), "context", "labels")

    assert read(("dim", "lock"), ("lock", "dim")) == [(None, ["dim", "lock"])] * 2
    (first, names), (second, _) = read(("dim",), ("dim", "lock"))
    assert (first.endswith('[{"name":"dim"}]'), names, "lock" in second) == (True, ["dim"], True)


def test_a_call_that_is_no_json_is_skipped_and_named(tasks):
    broken = says("assistant", tool_calls=[{"function": {"name": "dim", "arguments": '{"ro'}}])
    rows = [{"messages": [says("user", f"Dim {n}."), calls(DIM)]} for n in range(4)]
    ran = tasks(jsonl(*rows, {"messages": [ASKS, broken]}))
    assert (
        len(ran.lines),
        "line 5: A tool call must have a name, and arguments that are JSON" in ran.err,
    ) == (4, True)


@pytest.mark.parametrize(
    ("answer", "column", "good", "bad"),
    [
        ("completion", "label", True, False),
        ("response", "thumbs", "up", "down"),
        ("answer", "verdict", "Good", "Bad"),
        ("output", "rating", 1, -1),
    ],
)
@pytest.mark.parametrize("table", [False, True])
def test_a_reply_that_is_rated_bad_is_no_answer(tasks, answer, column, good, bad, table):
    rows = [[f"Q{n}?", f"A{n}", (good, bad)[n % 2]] for n in range(4)]
    header = ["prompt", answer, column]
    records = (dict(zip(header, row, strict=True)) for row in rows)
    ran = tasks(delimited([header, *rows]) if table else jsonl(*records))
    assert (shown(ran, "answer"), "left out 2 of 4" in ran.err) == ([("A0",), ("A2",)], True)


@pytest.mark.parametrize(
    "more",
    [
        lambda n: {"answer": f"A{n}", "is_hard": n % 2 == 0},
        lambda n: {"answer": f"A{n}", "reply": "B", "is_correct": n % 2 == 0},
        lambda n: {"answer": ("spam", "ham")[n % 2], "label": n % 2},
    ],
    ids=["another flag", "it rates another reply", "it restates the answer"],
)
def test_a_flag_that_does_not_rate_the_answer_drops_no_row(tasks, more):
    assert len(tasks(jsonl(*({"question": f"Q{n}?", **more(n)} for n in range(6)))).lines) == 6


def test_a_column_may_be_any_path_and_a_refusal_shows_the_paths(tasks):
    steps = [{"say": "Who?", "n": 1}, {"say": "Hm", "n": 2}, {"say": "Ada", "n": 3}]
    content = jsonl(*({"kind": n, "by": f"u{n}x", "run": {"steps": steps}} for n in "ab"))
    refused = tasks(content)
    assert (refused.code, "'run.steps[0].say'" in refused.err) == (2, True)
    for last in ("run.steps[-1].say", "run.steps.2.say"):
        ran = tasks(content, "--column", "question=run.steps[0].say", "--column", f"answer={last}")
        assert shown(ran, "question", "answer") == [("Who?", "Ada")]


ASKED = [says("user", "Dim it.")]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": ASKED, "tool_calls": calls(DIM)["tool_calls"]},
        {"request": {"input": ASKED}, "response": {"output": [{"type": "function_call", **DIM}]}},
        {"messages": [*ASKED, says("assistant", f"Yes. <tool_call>{json.dumps(DIM)}</tool_call>")]},
        {"non_preferred_output": [calls(LOCK)], "input": {"messages": ASKED}}
        | {"preferred_output": [calls(DIM)]},
        {
            "contents": [
                {"role": "user", "parts": [{"text": "Dim it."}]},
                {
                    "role": "model",
                    "parts": [{"functionCall": {"name": "dim", "args": DIM["arguments"]}}],
                },
            ]
        },
    ],
    ids=["own column", "responses", "tags", "preference", "parts"],
)
def test_a_call_is_read_alike_wherever_it_was_logged(tasks, row):
    assert shown(tasks(jsonl(row)), "question", "answer") == [("Dim it.", DIM)]


def test_a_failed_request_is_left_out_and_counted(tasks):
    responses = [{"choices": [{"message": calls(DIM)}]}] * 4 + [{"error": {"message": "Busy"}}]
    rows = (
        {"request": {"messages": [says("user", f"Dim {n}.")]}, "response": response}
        for n, response in enumerate(responses)
    )
    ran = tasks(jsonl(*rows))
    assert (len(ran.lines), "skipped 1 of 5 rows" in ran.err) == (4, True)


@pytest.mark.parametrize(
    ("name", "ratings"),
    [
        ("rating", ["good", "bad", "neutral"]),
        ("thumbs_down", [False, True, None]),
        ("status", ["accepted", "rejected", "accepted"]),
        ("inside", ["good", "bad", None]),
    ],
)
def test_ratings_are_read_with_neutral_ones_turned_round_or_on_the_message(tasks, name, ratings):
    def row(said, rating):
        inside = {"rating": rating} if name == "inside" else {}
        chat = [says("user", f"Say {said}?"), says("assistant", said, **inside)]
        return {"messages": chat} | ({} if inside else {name: rating})

    ran = tasks(jsonl(*map(row, ["one", "two", "three"], ratings)))
    assert sorted(task["question"] for task in ran.lines) == ["Say one?", "Say three?"]
