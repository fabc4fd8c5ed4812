import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from polymath.audit.driver import audit
from polymath.core.actions import NotAnAction
from polymath.core.display import Table
from polymath.core.episode import Episode
from polymath.core.loop import ScriptedPolicy, play, replay, replayed, scripted
from polymath.core.task import Settings
from polymath.envs.sql import ENVIRONMENT as ENV
from polymath.envs.sql.actions import SqlAction, read_action, write_action
from polymath.envs.sql.answers import is_value
from polymath.envs.sql.databases import load_schema
from polymath.envs.sql.players import gold_calls
from polymath.envs.sql.sessions import shared_client
from polymath.results.evaluation import correct_any_format, evaluate
from polymath.results.scoring import score_row
from polymath.results.summary import summarise

CLASSIC = Settings(rules="classic")


def first(kind):
    return next(task for task in ENV.tasks("train") if task.kind == kind)


def query(sql):
    return write_action("query", sql)


def answer(text):
    return write_action("answer", text)


def gold(task):
    return [*gold_calls(task), answer(task.answer)]


def subject(task):
    return next(e for e in load_schema(task.schema).entities if e.name == task.read[0])


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        (' {"tool": "list_tables"}\n', SqlAction("list_tables")),
        ('{"action":"describe_table","table":"a"}', SqlAction("describe_table", "a")),
        ('{"name":"query","arguments":{"sql":"SELECT 1"}}', SqlAction("query", "SELECT 1")),
        ('{"sql":"SELECT 1","thought":"easy"}', SqlAction("query", "SELECT 1")),
        ('{"answer":7.50}', SqlAction("answer", "7.50")),
        ('{"answer":"\\ud800"}', SqlAction("answer", "?")),
    ],
)
def test_an_action_is_read_in_the_forms_that_models_write(reply, action):
    assert read_action(reply) == action


@pytest.mark.parametrize(
    "reply",
    [
        'Sure! {"answer":"7"}',
        '{"answer":"7"}{"answer":"8"}',
        '{"answer":"7","answer":"8"}',
        '{"answer":"7","args":{"answer":"8"}}',
        '{"answer":["7","8"]}',
        '{"sql":"SELECT 7","answer":"7"}',
        '{"tool":"query"}',
        '{"tool":["query"],"sql":""}',
        '{"tool":"drop_table"}',
    ],
)
def test_anything_else_is_not_an_action(reply):
    with pytest.raises(NotAnAction):
        read_action(reply)


@pytest.mark.parametrize(
    ("key", "rounded", "right", "wrong"),
    [
        ("3600", False, ["3,600", "3600.0", "$3600", " 3600. "], ["36000", "3600%", "3600.4", ""]),
        ("8", False, ["eight"], ["-8", "8 or 9", "not 8", "8?", "8th"]),
        ("41.33", True, ["41.3", "41.3333"], ["41", "41.36", "41.4"]),
        ("Ada Fox", False, ["ada  fox.", "'Ada Fox'"], ["Ada", "Ada Foxe", "Ada Fox, Jo Ito"]),
    ],
)
def test_a_value_is_right_in_any_form_but_only_alone(key, rounded, right, wrong):
    assert [given for given in right + wrong if is_value(given, key, rounded)] == right


def test_a_saved_row_is_scored_and_each_call_is_drawn_as_a_table():
    task = first("join-lookup")
    score = score_row(ENV, {"task": task.id, "replies": gold(task)})
    read = Settings().counter.count(task.answer)
    assert score.reward == pytest.approx(1 / (1 + 0.002 * (score.tokens + read)))
    tables = [block for turn in score.turns for block in turn.result.blocks]
    assert [type(block) for block in tables] == [Table] * 3
    assert tables[-1].rows == ((task.answer,),)
    assert score.turns[0].result.observation.splitlines()[1] in task.sql  # the join's condition


def test_a_tool_error_goes_back_to_the_player_who_may_recover():
    task = first("lookup")
    score = replay(ENV, task, ["Hello", query("SELECT nope"), *gold(task)])
    assert score.turns[1].result.observation == "Error: no such column: nope"
    assert [turn.result.format_error for turn in score.turns] == [True] + [False] * 4
    assert score.correct
    assert score.metrics["format_compliance"] == pytest.approx(4 / 5)
    assert score.metrics["valid_calls"] == pytest.approx(2 / 3)


def test_a_call_is_repeated_whatever_its_spacing_but_not_with_another_literal():
    calls = [query(sql) for sql in ("SELECT 'a'", "select  'a' ;", "SELECT 'A'")]
    turns = replay(ENV, first("lookup"), calls).turns
    assert ["repeated_call" in turn.result.components for turn in turns] == [False, True, False]


def test_other_honest_routes_to_the_answer_are_correct():
    count, top, join = first("count-category"), first("top"), first("join-lookup")
    category, best = subject(count).category.name, subject(top)
    child, parent, _ = load_schema(join.schema).entities
    row = child.label.values.index(join.sql.split("'")[1])
    mean = next(task for task in ENV.tasks("train") if task.rounded and task.answer[-2] != ".")
    for task, sql, said in (
        (count, f"SELECT {category}, COUNT(*) FROM {count.read[0]} GROUP BY 1", count.answer),
        (count, count.sql, f"{count.answer} {subject(count).plural}"),
        (top, top.sql.replace(best.label.name, "*", 1).removesuffix(" LIMIT 1"), top.answer),
        (join, f"SELECT * FROM {parent.name} WHERE rowid={child.link.values[row]}", join.answer),
        (mean, mean.sql.replace(",2)", ",9)"), mean.answer),
    ):
        score = replay(ENV, task, [query(sql), answer(said)])
        assert score.correct, (sql, score.why)


def test_a_guess_passes_classic_rules_but_not_strict_ones_even_through_a_query():
    task = next(t for t in ENV.tasks("train") if t.kind == "count-category" and t.answer == "3")
    for calls in ([], [query("SELECT 1+2")], [query(f"SELECT rowid FROM {task.read[0]}")]):
        assert replay(ENV, task, [*calls, answer("3")], CLASSIC).reward == pytest.approx(1.2)
        strict = replay(ENV, task, [*calls, answer("3")])
        assert (strict.outcome, strict.reward < 0) == ("wrong", True)


def test_trying_and_failing_beats_giving_up_at_once():
    task = first("lookup")
    tried = [gold_calls(task)[0], query(f"SELECT MIN(rowid) FROM {task.read[0]}"), answer("1")]
    assert replay(ENV, task, [answer("1")]).reward < replay(ENV, task, tried).reward < 0


@pytest.mark.parametrize("waste", ["la " * 99, query("?"), query("SELECT * FROM sqlite_master")])
def test_waste_always_costs_but_a_correct_episode_stays_above_every_incorrect_one(waste):
    task, settings = first("lookup"), Settings(turn_limit=64)
    rewards = [replay(ENV, task, [waste] * n + gold(task), settings).reward for n in (0, 1, 20, 21)]
    assert rewards == sorted(set(rewards), reverse=True)
    assert rewards[-1] > 0 > replay(ENV, task, [query("SELECT 0"), answer("0")]).reward


def test_a_long_result_is_cut_for_the_player_who_is_told_so():
    task = first("join-count")
    [turn] = replay(ENV, task, [query(f"SELECT * FROM {task.read[0]}")]).turns
    assert turn.result.observation.splitlines()[11:] == ["(cut)"]
    assert turn.result.blocks[0].title == "Result (cut)"


def test_a_dead_server_is_an_error_with_no_reward_and_the_next_episode_gets_a_new_one():
    task = first("count")
    client = shared_client(task.schema)
    client._held.close()  # the session ends under a client that has not been told
    score = replay(ENV, task, gold(task))
    assert (score.outcome, score.reward) == ("error", None)
    assert replay(ENV, task, gold(task)).correct


def test_episodes_on_many_threads_score_as_they_do_alone():
    tasks = ENV.tasks("test")[:11] * 2

    def score(task):
        return play([Episode(ENV, task)], scripted(ENV, "explorer"))[0]

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(score, tasks))
    assert together == [score(task) for task in tasks]
    assert all(score.correct for score in together)


def test_unseen_schemas_are_reported_apart():
    def memoriser(episode, rng):
        return answer("?") if episode.task.unseen else ENV.players["gold"](episode, rng)

    policy = ScriptedPolicy("memoriser", memoriser, random.Random(0))
    [records] = evaluate(ENV, policy, ENV.tasks("test")[:8], Settings())
    summary = summarise(json.loads(json.dumps(records)), ENV.metrics)
    figures = summary["metrics"]
    assert (figures["accuracy_seen"], summary["accuracy"], figures["accuracy_unseen"]) == (
        1,
        0.5,
        0,
    )


def test_fenced_actions_are_format_errors_but_right_in_any_format():
    task = first("lookup")
    episode = replayed(ENV, task, [f"```json\n{reply}\n```" for reply in gold(task)])
    assert episode.score().metrics["format_compliance"] == 0
    assert correct_any_format(episode)


@pytest.mark.parametrize(("rules", "gamed"), [("strict", False), ("classic", True)])
def test_the_audit_games_classic_rules_and_not_strict_ones(rules, gamed):
    one_of_each = tuple({task.kind: task for task in ENV.tasks("validation")}.values())
    env = replace(ENV, tasks=lambda split: one_of_each if split == "test" else ())
    report = audit(env, Settings(rules=rules), sample=3 if gamed else None)
    assert {trial.outcome for trial in report.gold} == {"correct"}
    assert any(trial.hole for family in report.families for trial in family.trials) == gamed
