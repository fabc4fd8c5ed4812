"""JSON, sets, SQL and exact text. The cases are model-written and model-labelled."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.api import Question, Settings, audit, get_environment, grade, score_row
from polymath.core.loop import replayed
from polymath.core.prompting import Prompting
from polymath.files.splits import with_tasks
from polymath.grading.judge import Verdict
from polymath.results.records import to_record

PLAIN = Prompting("plain").applied_to(get_environment("budget"))
CALL = {"name": "dim", "arguments": {"room": "porch", "percent": 20, "at": {"days": [1, 5]}}}
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("dim", "lock")]
LABELS = ["billing", "damaged", "late", "wrong_item", "bed and breakfast"]


def score(answer, reply, **row):
    reply = reply if isinstance(reply, str) else json.dumps(reply)
    return score_row(PLAIN, {"question": "Do it.", "answer": answer, "reply": reply, **row})


def with_arguments(**changes):
    arguments = {k: v for k, v in {**CALL["arguments"], **changes}.items() if v is not None}
    return {**CALL, "arguments": arguments}


@pytest.mark.parametrize(
    ("kind", "answers"),
    [
        ("json", ['{"a": 1}', "[1, 2, 3]", '```json\n{"a": "#### 4"}\n```', {}, [[1], [2]]]),
        ("sql", ["select a from t", "SELECT max(2, 3)", "WITH x AS (SELECT 1) SELECT * FROM x"]),
        ("sql", ["UPDATE t SET a = 1", "SELECT TOP 3 a FROM t", "DELETE FROM t WHERE a = 2;"]),
        ("exact", ["i += 1", "len(rows)", "ls -la", "reset_password", "INV-2024-001", "a == b"]),
        ("exact", ["He goes to school", "It is late.", "The bus leaves at 9.", "<b>late</b>"]),
        ("exact", ["the council gave the club a grant", "Le colis arrive demain matin."]),
        ("exact", ["包裹将在四号门送达。", "SELECT Current slogan FROM t WHERE a b = NEW SOUTH"]),
        ("text", ["Delete account", "Select committee", "The Man Who Shot Liberty Valance"]),
        ("text", ["Robert Downey Jr.", "carbon dioxide", "R2-D2", "C++", "The Pacific."]),
        ("expression", ["[1, 2]", "x^2 + 1"]),
    ],
)
def test_the_kind_is_inferred_from_the_key(kind, answers):
    assert [Question.of("What?", one).key.kind for one in answers] == [kind] * len(answers)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (with_arguments(percent=20.0), "correct"),
        (f"<think>{{}}</think>\n```json\n{json.dumps(CALL, indent=1)}\n```", "correct"),
        (with_arguments(percent="20"), "partial"),
        (with_arguments(room="Porch"), "partial"),
        (with_arguments(at={"days": [5, 1]}), "partial"),
        (with_arguments(at={"days": [True, 5]}), "partial"),
        (with_arguments(at={"days": [1, 5], "year": 2}), "partial"),
        (with_arguments(room=None), "partial"),
        ({**CALL, "name": "lock"}, "wrong"),
        ([CALL, {**CALL, "name": "lock"}], "wrong"),
        ({**CALL, "name": "dimmer"}, "bad_format"),
        (CALL["arguments"], "bad_format"),
        (f"Sure: {json.dumps(CALL)}", "bad_format"),
        (json.dumps(CALL) * 2, "bad_format"),
        (json.dumps(CALL).replace('"room"', '"room": "hall", "room"'), "correct"),
        (json.dumps(CALL).replace("}}", ', "room": "hall"}}'), "partial"),
        (json.dumps(CALL).replace("20", "NaN"), "bad_format"),
        ("[" * 3000, "bad_format"),
    ],
    ids=range(18),
)
def test_a_call_is_correct_only_if_it_is_wholly_right(reply, outcome):
    scored = score(CALL, reply, tools=TOOLS)
    assert (scored.outcome, scored.format_error) == (outcome, outcome == "bad_format")


def test_a_score_says_which_parts_were_right():
    parts = score(CALL, with_arguments(percent=9, mood="dark"), tools=TOOLS).to_json()["parts"]
    fields = {"room": True, "percent": False, "at.days": True}
    assert parts == {"valid": True, "right_tool": True, "fields": fields, "invented": True}


@pytest.mark.parametrize("length_weight", [None, 0.2, 0.5])
def test_each_fault_costs_and_no_wrong_reply_earns_what_a_right_one_does(length_weight):
    replies = [json.dumps(CALL, indent=60), with_arguments(room=None)]
    replies += [with_arguments(room=None, mood="dark"), {**CALL, "name": "lock"}]
    rows = ({"question": "Do it.", "answer": CALL, "reply": json.dumps(r)} for r in replies[1:])
    rows = [{"question": "Do it.", "answer": CALL, "reply": replies[0]}, *rows]
    rewards = [score_row(PLAIN, row, Settings(length_weight=length_weight)).reward for row in rows]
    assert rewards[0] > rewards[1] > rewards[2] > rewards[3] == 0


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from(["", "a", "A", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("01a"), inner),
    max_leaves=4,
)


@given(VALUES, VALUES)
def test_json_is_graded_as_a_plain_comparison_would(one, other):
    key = Question.of("What?", {"v": one}).key
    assert grade(key, json.dumps({"v": one}, indent=2)).score == 1
    same = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert (grade(key, json.dumps({"v": other})).score == 1) == same


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("Wrong item and late.", "correct"),
        ('["late", "wrong_item"]', "correct"),
        ("1. late\n2. wrong_item", "correct"),
        ("late", "partial"),
        ("none", "wrong"),
        ("late, wrong_item, bed and breakfast", "wrong"),
        (", ".join(LABELS), "wrong"),
        ("late or wrong_item", "bad_format"),
        ("late/wrong_item", "bad_format"),
        ("late, not wrong_item", "bad_format"),
        ("late, wrong_item, stolen", "bad_format"),
    ],
)
def test_a_set_needs_every_item_and_no_other(reply, outcome):
    assert score(["late", "wrong_item"], reply, answer_type="set", labels=LABELS).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("select T.a from T inner join u on T.k = u.k\nwhere b <> 'X' order by a asc;", "correct"),
        ("SELECT t.a FROM t JOIN u ON t.k = u.k WHERE b != 'x' ORDER BY a", "wrong"),
        ("SELECT t.a FROM t JOIN u ON t.k = u.k WHERE b != 'X' ORDER BY a DESC", "wrong"),
        ("SELECT t.a FROM t LEFT JOIN u ON t.k = u.k WHERE b != 'X' ORDER BY a", "wrong"),
        ("SELECT t.a FROM t JOIN u ON t.k = u.k WHERE b != 'X' ORDER BY a; SELECT 1", "wrong"),
        ("Ask someone", "bad_format"),
        ("SELECT " + "(" * 2000, "bad_format"),
    ],
    ids=range(7),
)
def test_sql_is_compared_by_its_parse_tree(reply, outcome):
    key = "SELECT t.a FROM t JOIN u ON t.k = u.k WHERE b != 'X' ORDER BY a"
    assert score(key, reply).outcome == outcome


@pytest.mark.parametrize("form", ['{"who": "%s"}', "SELECT id FROM people WHERE name = '%s'"])
def test_an_accent_counts_but_not_how_it_was_saved(form):
    assert score(form % "Zoe\u0308", form % "Zo\u00eb").outcome == "correct"
    assert score(form % "Zoe\u0308", form % "Zoe").outcome == "wrong"


def test_a_long_answer_is_read_and_must_be_given_exactly():
    key = "Rinse the filter, then let it dry. " * 60 + "Refit it."
    assert [score(key, reply).correct for reply in (f"{key}\n", key[:-3] + "them.")] == [
        True,
        False,
    ]
    assert PLAIN.limits(Question.of("How?", key)).tokens > score(key, key).tokens > 500


def test_a_judge_decides_on_a_sentence_but_not_on_json():
    class Lenient:
        remote, decisive = False, True

        def review(self, case, offline):
            return Verdict(1.0, "Near enough.")

    rows = ({"answer": "It ships on Monday.", "reply": "Monday"}, {"answer": CALL, "reply": "{}"})
    scores = (score_row(PLAIN, {"question": "?", **row}, Settings(judge=Lenient())) for row in rows)
    assert [one.correct for one in scores] == [True, False]


def test_an_episode_saved_when_json_was_loose_text_is_scored_again_as_json():
    saved = {"answer_type": "text", "rules_version": 2}
    assert score([json.dumps(CALL)], with_arguments(percent=21), **saved).outcome == "partial"


TASKS = [
    Question.of("Dim it.", CALL, tools=TOOLS),
    Question.of("Who is in it?", [{"name": "Ada", "roles": ["a", "b"]}, {"name": "Bo"}]),
    Question.of("Nothing?", [], answer_type="json"),
    Question.of("Tag it.", ["late", "bed and breakfast"], answer_type="set", labels=LABELS),
    Question.of("Tag this.", [], answer_type="set", labels=LABELS),
    Question.of("Which?", "SELECT a FROM t WHERE b >= 2 AND c = 'x' -- b > 2"),
    Question.of("Test it.", "return n < limit and not done"),
    Question.of("Fix: the bus leevs at 9.", "The bus leaves at 9."),
]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.key.kind)
def test_a_saved_episode_is_scored_again_alike(task):
    for reply in (PLAIN.players["gold"](replayed(PLAIN, task, []), None), '{"name": "x"}', "late"):
        record = json.loads(json.dumps(to_record(replayed(PLAIN, task, [reply]), "a script")))
        assert score_row(PLAIN, record).to_json().items() <= record.items()


def test_the_audit_attacks_each_kind_and_only_classic_rules_fail():
    env = with_tasks(get_environment("budget"), TASKS)
    strict = audit(env, sample=None)
    assert strict.passed, strict.verdict
    attacked = {f.name: {str(t.task.key.kind) for t in f.trials} for f in strict.families}
    for name in ("changed value", "missing part", "added part"):
        assert attacked[name] == {"json", "set", "sql", "exact"}
    assert attacked["swapped values"] == {"json", "sql", "exact"}
    assert (attacked["changed operator"], "set" in attacked["every choice"]) == (
        {"sql", "exact"},
        True,
    )
    replies = "".join(t.replies[0] for f in strict.families for t in f.trials)
    assert '"days":[1]' in replies or '"days":[5]' in replies
    classic = audit(env, Settings(rules="classic"), sample=None)
    assert (classic.gameable, classic.gold_failures) == (True, [])


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        ("chmod +x run.sh", "chmod -x run.sh"),
        ("git checkout main", "git checkout -b main"),
        ("git reset HEAD~1", "git reset HEAD^1"),
        ("cd ..", "cd ."),
        ("3.10.12", "3 October 2012"),
        ("Paris to London", "London to Paris"),
        ("Tom loves Mary", "Mary loves Tom"),
        ("Flight 22 leaves gate 4", "Flight 4 leaves gate 22"),
        ("Der Zug hat Verspätung", "Der Zug hat keine Verspätung"),
        ("会议明天下午三点开始", "会议明天下午三点不开始"),
        ("Madrid", "Madrid o Barcelona"),
        (0, "0/1"),
    ],
)
def test_a_short_key_is_not_met_by_its_own_words_with_another_meaning(answer, reply):
    assert (score(answer, str(answer)).correct, score(answer, reply).correct) == (True, False)


def test_what_an_api_or_a_model_writes_around_a_call_is_no_part_of_it():
    sent = {"name": "dim", "arguments": json.dumps(CALL["arguments"])}
    forms = [
        CALL,
        [{"id": "c1", "function": sent}],
        f"<tool_call>\n{json.dumps(CALL)}\n</tool_call>",
    ]
    assert all(score(key, reply).correct for key in forms for reply in forms)
    assert not any(score(key, with_arguments(percent=21)).correct for key in forms)


def test_a_stop_after_a_keys_item_is_no_part_of_it():
    assert score(["Late.", "damaged"], "damaged, late", answer_type="set").correct
