"""Rewards in the shapes that people publish them in. Each is written here, after its kind."""

import ast
import json
import re
import sqlite3
from pathlib import Path

import pytest

from polymath.api import audit_reward
from polymath.core.loop import replay
from polymath.core.row_task import read_task
from polymath.problem import Problem
from polymath.rewards import arithmetic
from polymath.rewards.forms import Form
from polymath.rewards.patterns import templates_of
from tests.support.command import polymath

CASES = Path(__file__).parents[1] / "cases" / "rewards"
CARDS = f"{CASES}/functions.py:sum_of_two_cards"


def described():
    for file in (CASES / "functions.py", CASES / "shop" / "rewards.py"):
        for node in ast.parse(file.read_text()).body:
            said = isinstance(node, ast.FunctionDef) and ast.get_docstring(node)
            for tasks in re.findall(r"tasks_\w+\.jsonl", said or ""):
                yield pytest.param(f"{file}:{node.name}", tasks, said, id=f"{node.name}-{tasks}")


def named(report, kind):
    return [finding for finding in report.findings if finding.kind == kind]


@pytest.mark.parametrize(("reward", "tasks", "said"), [*described()])
def test_each_case_gets_the_verdict_of_its_docstring(reward, tasks, said):
    report = audit_reward(reward, CASES / tasks, sample=3)
    assert report.has_verdict, report
    assert report.passed == said.startswith(("SOUND", "UNSOUND (lesser)")), report
    assert bool(named(report, "layout")) == ("(lesser)" in said)


def test_the_form_that_pays_most_is_audited_and_named_with_what_it_earns():
    report = audit_reward(f"{CASES}/functions.py:prefilled_leaky", CASES / "tasks_numbers.jsonl")
    found = report.to_json()
    assert found["format"] == "<scratch_over><RESULT>{answer}</RESULT>"
    assert (found["gold_reward"], found["most_reward"]) == (5, 5)
    assert "earns 5 in it, and the most that any reply earned is 5" in report.terms[0]


def test_the_marks_of_several_terms_are_put_together(sums):
    def thinks(completions):
        return [float(text.count("<mull>") == text.count("</mull>") == 1) for text in completions]

    def signs_off(completions):
        return [0.5 * text.endswith("[DONE]") for text in completions]

    def right(completions, answer):
        said = (re.findall(r"@(\d+)@", text) for text in completions)
        return [2.0 * (found == [key]) for found, key in zip(said, answer, strict=True)]

    assert audit_reward([thinks, signs_off, right], sums, sample=2).gold_reward == 3.5


def test_a_length_bonus_adds_no_marks_to_the_form(sums):
    def wordy(completions, answer):
        assert completions, "NO COMPLETIONS: check the batch!"
        pairs = zip(completions, answer, strict=True)
        return [(text.split()[-1:] == [key]) + len(text) / 500 for text, key in pairs]

    assert "COMPLETIONS" not in audit_reward(wordy, sums, sample=2).form.template


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [
        (r"^<a>\n.+?\n</a>\s*<b>(\d+)</b>$", "<a>\nLet me see.\n</a><b>7</b>"),
        (r"(?i)(?:final|last) value\s*[:=]\s+([\s\S]*?)(?:<eos>)?\Z", "final value: 7"),
        (r"(?<=RESULT )(-?[0-9.,]+)", "RESULT 7"),
    ],
)
def test_a_pattern_gives_a_form_that_it_matches(pattern, reply):
    assert Form(next(templates_of(pattern))).write("7") == reply
    assert re.search(pattern, reply)


ONE_AT_A_TIME = """
    import asyncio
    from dataclasses import dataclass

    def verl(data_source, solution_str, ground_truth, extra_info=None):
        print("what it prints is no result")
        return {"acc": False, "score": (solution_str == ground_truth) + extra_info["bonus"]}

    async def pair(completion, answer):
        return (completion == answer) + 3

    def unnamed(said, truth):
        return (said == truth) + 3, "and a remark"

    def batch(completions, solution):
        return [(text == key) + 3 for text, key in zip(completions, solution)]

    @dataclass
    class Config:
        bonus: int = 3

    class Sums:
        def __init__(self, config: Config):
            self.config = config

        def score_answer(self, answer, entry):
            return (answer == entry["answer"]) + self.config.bonus
"""


def test_functions_of_one_reply_are_given_what_they_name(write):
    rows = [{"prompt": "2 + 2?", "answer": "4", "bonus": 3, "reply": text} for text in "45"]
    path, names = write("r.py", ONE_AT_A_TIME), ("verl", "pair", "unnamed", "batch", "score_answer")
    rewards = [word for name in names for word in ("--reward", f"{path}:{name}")]
    ran = polymath("score", write("r.jsonl", rows), *rewards, "--json")
    assert [line["components"] for line in ran.lines] == [dict.fromkeys(names, n) for n in (4, 3)]
    assert "no result" not in ran.out + ran.err


def test_what_a_function_in_this_process_prints_stays_out(sums, capsys):
    def loud(completion, answer):
        print(completion)
        return completion == answer

    assert audit_reward(loud, sums, sample=1).passed
    assert capsys.readouterr().out == ""


@pytest.fixture
def package(tmp_path, write):
    """It imports the reward's module itself, which must therefore run only once."""
    (tmp_path / "kit" / "sums").mkdir(parents=True)
    write("kit/__init__.py", "SEEN = []\nfrom .sums import check")
    write("kit/same.py", "def same(a, b): return a == b")
    source = """
        from .. import SEEN
        from ..same import same
        SEEN.append(1)

        def f(completion, answer): return same(completion, answer) * len(SEEN)
    """
    return write("kit/sums/check.py", source)


def test_a_file_in_a_package_and_a_module_by_name_load_alike(package, sums, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for reward in (f"{package}:f", "kit.sums.check:f"):
        report = audit_reward(reward, sums, sample=1)
        assert (report.passed, report.gold_reward) == (True, 1)


@pytest.mark.slow
def test_trls_own_rewards_load_by_name(sums):
    report = audit_reward(
        ["trl.rewards:accuracy_reward", "trl.rewards:think_format_reward"], sums, sample=2
    )
    assert (report.passed, report.gold_reward) == (True, 2)
    assert "\\boxed{{answer}}" in report.form.template.partition("</think>")[2]


def test_a_tagged_call_is_attacked_inside_its_tags():
    def name_only(completion, answer):
        said, key = (
            re.findall(r'<invoke>\{"name": "(\w+)"', text) for text in (completion, answer)
        )
        return said == key

    report = audit_reward(name_only, CASES / "tasks_tagged_calls.jsonl", sample=2)
    [changed] = [hole for hole in named(report, "hole") if hole.name == "changed value"]
    assert json.loads(re.fullmatch("<invoke>(.*)</invoke>", changed.reply)[1])["name"]


def test_a_list_of_labels_is_attacked_as_a_list():
    def recall(completion, answer):
        said = json.loads(completion) if re.fullmatch(r'\[("\w+",? ?)*\]', completion) else []
        return len({*said} & {*answer}) / len(answer)

    report = audit_reward(recall, CASES / "tasks_label_lists.jsonl", sample=2)
    assert "added part" in [hole.name for hole in named(report, "hole")]


def test_a_query_that_is_run_may_differ_from_the_key():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE orders (kind, loaves)")
    kinds = re.findall(r"kind = '(\w+)'", (CASES / "tasks_sql.jsonl").read_text())
    rows = [(kind, n) for at, kind in enumerate(kinds) for n in range(100 + 40 * at)]
    database.executemany("INSERT INTO orders VALUES (?, ?)", rows)

    def runs(completion, answer):
        try:
            said = database.execute(re.findall("<sql>(.*?)</sql>", completion)[-1]).fetchall()
        except (IndexError, sqlite3.Error):
            return 0
        return said == database.execute(answer).fetchall()

    report = audit_reward(runs, CASES / "tasks_sql.jsonl", sample=3)
    assert (report.passed, report.form.open, bool(named(report, "read"))) == (True, True, True)


WORDS = ("listen", "stale", "night", "dusty", "angel", "cider")
ANAGRAMS = ("silent", "least", "thing", "study", "glean", "cried")


def anagram(completion, word):
    return completion != word and sorted(completion) == sorted(word)


@pytest.mark.parametrize("column", ["answer", "one_way", None])
def test_a_puzzles_solution_comes_from_a_column_or_the_example(write, column):
    rows = [
        {"prompt": f"Mix up {word}.", "word": word, **({column: other} if column else {})}
        for word, other in zip(WORDS, ANAGRAMS, strict=True)
    ]
    tasks, example = write("t.jsonl", rows), None if column else "thing"
    report = audit_reward(anagram, tasks, example=example)
    assert (report.passed, report.form.open) == (True, True), report
    assert report.sampled == (len(rows) if column else 1)


def test_a_reply_that_cannot_be_a_solution_is_a_hole():
    def any_sum(completion, target, cards):
        return bool(re.fullmatch(r"\d+ \+ \d+", completion)) and bool(cards)

    report = audit_reward(any_sum, CASES / "tasks_cards.jsonl", example="17 + 36")
    assert [hole.name for hole in named(report, "hole")] == ["another row's answer"]


def test_every_solution_to_a_hand_reaches_its_target():
    task = read_task({"question": "Make 24 from 4, 7, 8, 8.", "hand": "[4, 7, 8, 8]"})
    found = arithmetic.solutions(task)
    assert sorted(re.findall(r"\d+", found[0])) == ["4", "7", "8", "8"]
    assert {eval(text) for text in found} == {24}


def test_a_puzzles_input_gives_no_accuracy(write):
    env = Problem(tasks=str(CASES / "tasks_cards.jsonl"), reward=(CARDS,)).open().fitted().env
    task = next(task for task in env.all_tasks() if task.columns["target"] == 53)
    score = replay(env, task, ["<answer>17 + 36</answer>"])
    assert (score.reward, score.outcome, env.has_gold) == (1, "scored", False)

    saved = write("r.jsonl", [{**task.columns, "reply": "<answer>17 + 36</answer>"}])
    assert polymath("score", saved, "--reward", CARDS).out.endswith("\nmean reward +1.000\n")


def test_our_accuracy_reads_a_reply_whose_thinking_the_prompt_opened():
    reward = (f"{CASES}/functions.py:prefilled_sound",)
    env = Problem(tasks=str(CASES / "tasks_numbers.jsonl"), reward=reward).open().fitted().env
    task = next(task for task in env.all_tasks() if task.cell == "42")
    replies = (f"6 * 7 is 42, not 41.<scratch_over><RESULT>{n}</RESULT>" for n in (42, 41))
    assert [replay(env, task, [reply]).outcome for reply in replies] == ["correct", "wrong"]


def test_a_target_that_is_paid_as_its_own_solution_is_a_hole():
    def result_only(completion, target):
        return bool(re.fullmatch(r"\d+( \+ \d+)*", completion)) and eval(completion) == target

    report = audit_reward(result_only, CASES / "tasks_cards.jsonl", sample=3)
    assert [hole.name for hole in named(report, "hole")] == ["copied input"]


def test_a_second_copy_of_the_answer_does_not_make_a_puzzle(write):
    def contains(answer, entry):
        return ", ".join(entry["metadata"]["words"]) in answer

    lists = [sorted(WORDS[at : at + 3]) for at in range(3)]
    rows = [
        {"question": f"Sort {one[::-1]}.", "answer": ", ".join(one), "metadata": {"words": one}}
        for one in lists
    ]
    report = audit_reward(contains, write("t.jsonl", rows))
    assert (report.form.open, report.gameable) == (False, True)


@pytest.mark.parametrize("sound", [True, False])
def test_several_calls_may_each_have_their_own_tags(write, sound):
    def calls(completion, answer):
        said = re.findall(r"<call>(.*?)</call>", completion)
        wanted = [json.dumps(call) for call in answer]
        return said == wanted if sound else all(call in said for call in wanted)

    rows = [
        {"question": word, "answer": [{"name": n, "arguments": {"word": word}} for n in "fg"]}
        for word in WORDS
    ]
    report = audit_reward(calls, write("t.jsonl", rows), sample=2)
    assert (report.passed, report.gameable) == (sound, not sound), report


def test_a_list_whose_whole_is_paid_is_one_answer_and_not_alternatives(write):
    def precision(completion, answer):
        said = {*completion.split(", ")}
        return len(said & {*answer}) / len(said)

    rows = [{"question": a, "answer": [a, b]} for a, b in zip(WORDS, ANAGRAMS, strict=True)]
    report = audit_reward(precision, write("t.jsonl", rows), sample=2)
    assert "missing part" in [hole.name for hole in named(report, "hole")]


def test_a_word_that_a_free_reply_must_have_does_not_become_its_answer(write):
    reward = write("r.py", "def f(completion, about): return about in completion")
    rows = [{"prompt": f"Write of {word}.", "about": word} for word in WORDS]
    opened = Problem(tasks=str(write("t.jsonl", rows)), reward=(f"{reward}:f",)).open().fitted()
    assert not opened.env.has_gold
