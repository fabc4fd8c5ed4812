import csv
import io
import json
import random

import pytest
from scipy import stats

from polymath.core.loop import ScriptedPolicy, scripted
from polymath.core.task import Settings
from polymath.envs import environment_names, get_environment
from polymath.results import intervals
from polymath.results.comparison import compare, run_differences
from polymath.results.evaluation import evaluate, held_out
from polymath.results.records import to_csv
from polymath.results.rescoring import rescore
from polymath.results.summary import summarise
from polymath.results.tables import difference_table, summary_table
from tests.support.chat_server import ChatServer
from tests.support.command import polymath
from tests.support.toy_env import TOY

BUDGET, PRD = get_environment("budget"), get_environment("prd")


def played(env, player, count=20, prompt="task", **settings):
    policy = scripted(env, player) if isinstance(player, str) else ScriptedPolicy("script", player)
    batches = evaluate(env, policy, held_out(env, "test", count), Settings(**settings), prompt)
    return [record for batch in batches for record in batch]


def test_intervals_agree_with_scipy():
    wilson = stats.binomtest(17, 20).proportion_ci(method="wilson")
    assert intervals.share([True] * 17 + [False] * 3).interval == pytest.approx(tuple(wilson))
    values = [3.0, 9.0, 4.0, 7.5]
    student = stats.ttest_1samp(values, 0).confidence_interval()
    assert intervals.mean(values).interval == pytest.approx(tuple(student))


def test_paired_and_ratio_intervals_cover_the_truth_about_95_times_in_100():
    rng, paired, ratios = random.Random(0), 0, 0
    for _ in range(400):
        first = [rng.random() < 0.7 for _ in range(40)]
        second = [right and rng.random() < 0.8 for right in first]
        low, high = intervals.paired_share(first, second).interval
        paired += low <= 0.14 <= high
        low, high = intervals.ratio([rng.uniform(10, 32) for _ in first], first).interval
        ratios += low <= 30 <= high
    assert 0.92 <= paired / 400 <= 0.995
    assert 0.92 <= ratios / 400 <= 0.98


def test_a_verdict_claims_only_what_the_intervals_show():
    gold, verbose = played(BUDGET, "gold"), played(BUDGET, "verbose")
    assert "no clear difference in accuracy, reward or length" in compare(gold, gold)["verdict"]
    assert "too few to tell" in compare(gold[:5], played(BUDGET, "clueless")[:5])["verdict"]
    verdict = compare(gold, verbose)["verdict"]
    assert "higher in reward and shorter" in verdict
    assert "no clear difference in accuracy" in verdict


def test_changed_tasks_come_with_both_replies():
    changed = compare(played(PRD, "caveman", 3), played(PRD, "gold", 3))["changed"]
    assert [task["change"] for task in changed] == ["lost"] * 3
    assert changed[0]["first"]["replies"][-1] != changed[0]["second"]["replies"][-1]


def test_results_made_on_other_terms_say_so():
    strict, classic = played(BUDGET, "gold"), played(BUDGET, "gold", 12, rules="classic")
    caveats = " ".join(compare(strict, classic)["caveats"])
    assert "different rules" in caveats
    assert "played only 12 of the tasks" in caveats
    config = {"env": "prd", "rules": "strict", "weights": None, "judge": "", "difficulty": None}
    info = {
        "config": {"problem": config},
        "rules_version": 1,
        "tasks_hash": "a",
        "prompt_hash": "",
        "tokenizer": "",
    }
    assert run_differences([info, info]) == []
    assert run_differences([info, {**info, "tasks_hash": "b"}]) == [
        "These runs used different tasks."
    ]


def test_a_right_answer_in_no_format_gets_its_credit_apart():
    bare = played(BUDGET, lambda episode, rng: episode.task.key.example)
    summary = summarise(bare)
    assert (summary["accuracy"], summary["accuracy_any_format"]) == (0, 1)
    pair = compare(played(BUDGET, "gold"), bare)
    assert "comes from format" in pair["caveats"][0]
    assert pair["verdict"].startswith("The first is better at the format")
    assert pair["verdict"].endswith("with no clear difference in accuracy.")


def test_format_is_not_blamed_for_a_gap_that_mostly_stays_without_it():
    gold = played(BUDGET, "gold")[:12]
    lost = [{**row, "outcome": "wrong", "correct_any_format": False} for row in gold[:4]]
    lost[0]["correct_any_format"] = True
    assert compare(gold, lost + gold[4:])["caveats"] == []


def test_the_brief_prompt_asks_for_no_format_and_leaves_room_to_finish():
    seen = []
    played(BUDGET, lambda episode, rng: seen.append(episode) or "x", 1, "brief")
    assert seen[0].messages[0].content.endswith("Be brief.")
    assert "<budget>" not in seen[0].messages[0].content
    assert seen[0].limits.tokens > BUDGET.limits(seen[0].task).tokens


def test_an_error_is_never_counted_as_a_wrong_answer():
    def player(episode, rng):
        return "break" if episode.task.difficulty == "hard" else episode.task.word

    summary = summarise(played(TOY, player))
    assert (summary["n"], summary["errors"], summary["accuracy"]) == (8, 4, 1)


@pytest.mark.parametrize("name", environment_names())
def test_saved_episodes_rescore_the_same_without_a_model(name, tmp_path):
    saved = tmp_path / "episodes.jsonl"
    ran = polymath(
        "eval", "--env", name, "--policy", "script:gold", "-n", 6, "--save", saved, "--json"
    )
    result, records = ran.lines[0], [json.loads(line) for line in saved.read_text().splitlines()]
    assert (result["n"], result["accuracy"], result["format_error_rate"]) == (6, 1, 0)
    assert result["mean_tokens_ci"][0] < result["mean_tokens"] < result["mean_tokens_ci"][1]
    scores = polymath("score", "--env", name, saved, "--json").lines
    assert [score["reward"] for score in scores] == [record["reward"] for record in records]
    assert rescore(records, "strict") == records


def test_rescoring_under_other_rules_shows_the_gap():
    classic = played(PRD, "caveman", 4, rules="classic")
    assert summarise(classic)["accuracy"] == 1
    assert summarise(rescore(classic, "strict"))["accuracy"] == 0


@pytest.mark.parametrize("reply", ["=1+1", " +cmd", "@SUM(A1)", "\t=1", "-2+3", 'a,"b"\n=c'])
def test_no_csv_cell_can_run_as_a_formula(reply):
    (row,) = csv.DictReader(io.StringIO(to_csv(played(BUDGET, lambda *_: reply, 1))))
    assert row["replies"] == (reply if reply.startswith("a") else f"'{reply}")
    assert float(row["reward"]) == -1


def test_an_endpoint_can_be_compared_with_a_script():
    with ChatServer("<budget>9</budget><answer>no idea</answer>") as server:
        arguments = ("eval", "--env", "budget", "--policy", "script:gold", "-n", 12)
        ran = polymath(*arguments, "--against", f"openai:some-model@{server.url}", "--json")
        shown = polymath(*arguments, "--against", f"openai:some-model@{server.url}")
    assert (ran.lines[0]["against"]["accuracy"], ran.lines[0]["paired"]["accuracy"]) == (0, 1)
    assert "more accurate" in shown.out


@pytest.mark.parametrize(
    ("share", "shown"),
    [(1, "+100%"), (0.998, "+99.8%"), (0.5, "+50%"), (-0.005, "-0.5%"), (0, "+0%")],
)
def test_a_table_rounds_no_share_up_to_all_or_down_to_none(share, shown):
    pair = {"n": 500, "accuracy": share, "accuracy_any_format": share}
    assert difference_table("", {"": pair}).rows[0][1] == shown


def test_one_task_is_not_called_tasks():
    gold = played(BUDGET, "gold", 1)
    assert compare(gold, gold)["verdict"].endswith("with 1 shared task.")


@pytest.mark.parametrize(("tasks", "shown"), [(2, False), (5, True)])
def test_a_table_gives_a_means_interval_only_on_enough_tasks(tasks, shown):
    env = get_environment("budget")
    [records] = evaluate(env, scripted(env, "verbose"), env.tasks("test")[:tasks], Settings())
    cells = dict(summary_table({"verbose": summarise(records)}).rows)
    assert "(" in cells["Accuracy"]
    assert ("(" in cells["Tokens per correct answer"]) == shown


def test_a_verdict_says_where_a_limit_cost_a_player_its_answers():
    gold, cut = played(BUDGET, "gold"), played(BUDGET, lambda *_: "Let me see. " * 9, token_limit=4)
    assert "The second hit a limit on 20 of the 20 tasks" in compare(gold, cut)["verdict"]
    assert "limit" not in compare(gold, played(BUDGET, "clueless"))["verdict"]


def test_a_summary_counts_valid_replies_right_tools_and_each_field():
    key = {"name": "hold", "arguments": {"item": "B-1", "days": 7}}
    replies = [
        key,
        {"name": "hold", "arguments": {"item": "B-1", "days": 8}},
        {"name": "hold", "arguments": {"item": "B-1", "days": 7, "fee": 0}},
        {"name": "renew", "arguments": {"item": "B-1", "days": 7}},
    ]
    texts = iter([*map(json.dumps, replies), '{"name": "hold"'])
    rows = ({"question": f"Hold {n}?", "answer": key} for n in range(5))
    player = ScriptedPolicy(
        "script", lambda *_: f"<budget>60</budget><answer>{next(texts)}</answer>"
    )
    (records,) = evaluate(BUDGET, player, [*map(BUDGET.read_task, rows)], Settings())
    summary = summarise(records)
    shares = ("accuracy", "valid", "right_tool", "invented_field")
    assert [summary[name] for name in shares] == [0.2, 0.8, 0.6, 0.2]
    assert {name: row["accuracy"] for name, row in summary["by_field"].items()} == {
        "item": 0.6,
        "days": 0.4,
    }
