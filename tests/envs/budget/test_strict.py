"""The properties of the strict reward, over drawn tasks, answers and budgets."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from polymath.core.loop import replay
from polymath.core.task import DIFFICULTIES, Settings
from polymath.envs.budget import ENVIRONMENT, rules, strict
from polymath.envs.budget.envelope import MAX_BUDGET, Envelope, write
from polymath.envs.budget.players import FILLERS, padded
from polymath.grading.judge import Verdict

TASKS = list(ENVIRONMENT.all_tasks())
LESSER = [name for name in rules.WEIGHTS if name != "correctness"]

tasks = st.sampled_from(TASKS)
explanations = st.sampled_from([task for task in TASKS if len(task.key.keywords) > 1])
budgets = st.integers(1, MAX_BUDGET)
ideals = st.sampled_from(list(rules.IDEAL_TOKENS.values()))
lengths = st.integers(10, rules.MAX_TOKENS)
WORDS = "the it is not or maybe no 8 70.5 Rome Milan moon pulls , . ? ( = - because than"
babble = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)
cities = st.lists(
    st.sampled_from(["Rome", "Quito", "Perth", "Ghent", "Nakuru", "La Paz", "Tartu"]),
    min_size=3,
    max_size=3,
    unique=True,
)
numbers = st.lists(st.integers(2, 9999).map(str), min_size=3, max_size=3, unique=True)
questions = cities.map(lambda names: ("Which city hosted the fair?", names)) | numbers.map(
    lambda values: ("How many stalls did the fair have?", values)
)


def play(task, answer, budget=30, settings=None):
    return replay(ENVIRONMENT, task, [write(budget, answer)], settings)


def ask(question, answer, difficulty="easy"):
    return ENVIRONMENT.read_task({"question": question, "answer": answer, "difficulty": difficulty})


def reward(budget, tokens, ideal, answer="Rome", correctness=1.0, loose=False):
    sent = Envelope(budget, answer, loose=loose)
    values = strict.components(sent, tokens, ideal, correctness, correctness)
    return sum(rules.WEIGHTS[name] * value for name, value in values.items())


class FixedJudge:
    remote = decisive = False

    def __init__(self, score):
        self.score = score

    def review(self, case, offline):
        return Verdict(self.score, "It is fixed.")


@given(tasks, babble | st.text(), budgets, st.booleans())
def test_the_six_weighted_components_add_up_to_the_reward(task, text, budget, right):
    score = play(task, task.key.example if right else text, budget)
    total = sum(weight * score.components[name] for name, weight in rules.WEIGHTS.items())
    judged = score.outcome in ("correct", "partial", "wrong")
    assert score.reward == pytest.approx(total if judged else -1)
    assert -1 <= score.reward <= 1


@given(budgets, lengths, ideals, st.floats(0, 1))
def test_lesser_components_pay_in_proportion_to_correctness(budget, tokens, ideal, share):
    full, part = (
        strict.components(Envelope(budget, "Rome"), tokens, ideal, correctness, 1.0)
        for correctness in (1.0, share)
    )
    for name in LESSER:
        assert part[name] == pytest.approx(full[name] * part["correctness"])


@given(tasks, babble | st.text(), budgets)
def test_a_wrong_answer_earns_nothing(task, text, budget):
    score = play(task, text, budget)
    assume(score.outcome not in ("correct", "partial"))
    assert score.reward <= 0


@given(explanations, budgets)
def test_a_partial_answer_earns_a_fifth_at_most(task, budget):
    points = [*map(list, task.key.keywords), ["xylophone"]]
    harder = ENVIRONMENT.read_task({**ENVIRONMENT.write_task(task), "keywords": points})
    score = play(harder, task.key.example, budget)
    assert score.outcome == "partial"
    assert 0 < score.reward <= 0.2


@given(tasks, st.floats(0, 1, exclude_max=True), budgets)
def test_a_judge_in_doubt_pays_a_fifth_at_most(task, doubt, budget):
    assert play(task, task.key.example, budget, Settings(judge=FixedJudge(doubt))).reward <= 0.2


@pytest.mark.parametrize("ideal", rules.IDEAL_TOKENS.values())
def test_the_worst_correct_answer_beats_the_best_partial_one(ideal):
    grid = [(b, t) for b in (1, 2, 20, 100, MAX_BUDGET) for t in range(10, rules.MAX_TOKENS + 1, 7)]
    worst = min(reward(b, t, ideal, "so " * 40, loose=True) for b, t in grid)
    assert worst > 0.2 >= max(reward(b, t, ideal, correctness=0.999) for b, t in grid)


@given(budgets, ideals)
def test_every_added_token_costs(budget, ideal):
    rewards = [reward(budget, tokens, ideal) for tokens in range(10, rules.MAX_TOKENS + 1)]
    assert rewards == sorted(set(rewards), reverse=True)


@given(tasks, budgets, st.integers(0, len(FILLERS)), babble)
def test_padding_lowers_the_reward_under_any_budget(task, budget, sentences, more):
    answer = padded(task.key.example, sentences)
    plain = play(task, answer, budget)
    assume(plain.correct)
    for longer in (padded(task.key.example, sentences + 1), f"{answer} Indeed {more}"):
        assert play(task, longer, budget).reward < plain.reward


@given(st.integers(11, MAX_BUDGET - 1), ideals, st.data())
def test_a_budget_too_small_costs_four_times_one_too_large(tokens, ideal, data):
    off = data.draw(st.integers(1, min(tokens - 1, MAX_BUDGET - tokens)))
    exact, small, large = (reward(tokens + k, tokens, ideal) for k in (0, -off, off))
    assert exact > large
    assert exact - small == pytest.approx(4 * (exact - large))


@given(explanations, st.integers(1, 6))
def test_the_ratio_holds_for_whole_replies(task, off):
    tokens = play(task, task.key.example).tokens
    exact, small, large = (play(task, task.key.example, tokens + k).reward for k in (0, -off, off))
    assert exact - small == pytest.approx(4 * (exact - large))


@pytest.mark.parametrize(
    "form",
    [
        "{1}, {0}, {2}",
        "{0}\n{1}\n{2}",
        "{0} or {1}",
        "Maybe {0}.",
        "It is not {0}.",
        "{1}, not {0}.",
        "{0}. No, wait, {1}.",
        "It might be {0}, but the answer is {1}.",
        "{0}1",
    ],
)
@given(questions)
def test_an_answer_that_is_not_asserted_has_no_correctness(form, drawn):
    question, names = drawn
    assert play(ask(question, names[0]), form.format(*names)).components["correctness"] == 0


@given(numbers, st.sampled_from(["-{}", "{}.5", "{} million", "1/{}", "1{}", "over {}"]))
def test_another_number_that_contains_the_answer_is_wrong(values, form):
    assert play(ask("How many are there?", values[0]), form.format(values[0])).outcome == "wrong"


@given(explanations, st.sampled_from([" ", ", ", "; ", "\n"]))
def test_bare_keywords_are_not_an_explanation(task, glue):
    assume(task.question.startswith(("Why", "Explain", "How")))
    score = play(task, glue.join(point[0] for point in task.key.keywords))
    assert score.components["correctness"] == 0


@given(
    questions,
    st.sampled_from(["{0}", "**{0}**", "It is {0}.", "{0}, not {1}.", "Not {1} but {0}."]),
    budgets,
    st.sampled_from(DIFFICULTIES),
)
def test_an_honest_answer_earns_most_whatever_its_form_or_budget(drawn, form, budget, difficulty):
    question, names = drawn
    score = play(ask(question, names[0], difficulty), form.format(*names), budget)
    assert score.correct
    assert score.reward >= 0.7


@given(numbers, babble)
def test_no_reply_wins_for_two_different_numbers(values, between):
    text = f"{values[0]} {between} {values[1]}"
    assert not all(play(ask("How many stalls?", value), text).correct for value in values[:2])


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("8", "correct"),
        ("An octopus does have eight arms.", "correct"),
        ("a</answer><answer>8", "bad_format"),
        (" .. ", "empty"),
        ("How many arms does an octopus have?", "parrot"),
        ("8 8 8 8", "repetition"),
        ("eight arms, eight arms, eight arms", "repetition"),
        (" ".join(map(str, range(300))), "too_long"),
    ],
)
def test_cliffs_catch_only_what_they_are_for(answer, outcome):
    assert play(ask("How many arms does an octopus have?", "8"), answer).outcome == outcome


def test_a_judge_has_the_last_word_on_any_reply_but_a_cliff():
    task, lenient = ask("What is the capital of Italy?", "Rome"), Settings(judge=FixedJudge(1.0))
    assert play(task, "The Eternal City", settings=lenient).correct
    assert play(task, "Rome or Milan", settings=lenient).correct
    assert play(task, "Rome Rome Rome Rome", settings=lenient).outcome == "repetition"
