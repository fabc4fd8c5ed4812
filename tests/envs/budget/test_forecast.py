from polymath.core.episode import Episode
from polymath.core.loop import replayed
from polymath.core.task import Settings
from polymath.envs import get_environment
from polymath.envs.budget.envelope import fit, read
from polymath.results.intervals import rank_correlation
from polymath.results.records import to_record
from polymath.results.summary import summarise

ENV, SETTINGS = get_environment("budget"), Settings()


def asked(question):
    return ENV.read_task({"question": question, "answer": "fine"})


def played(question, words):
    reply = fit("fine" + " thing" * words, SETTINGS.counter)
    return replayed(ENV, asked(question), [reply], SETTINGS)


SHORT = [played(f"What is the capital of land {n}?", n % 3) for n in range(20)]
LONG = [played(f"Explain why river {n} floods.", 30 + n % 3) for n in range(20)]


def test_a_budget_just_covers_the_models_replies_to_similar_questions():
    fitted = ENV.fit_format(ENV, SHORT + LONG)
    for question, like in (
        ("What is the capital of Peru?", SHORT),
        ("Explain why ice floats.", LONG),
    ):
        longest = max(episode.score().tokens for episode in like)
        declared = int(fitted.reply_start(asked(question)).removeprefix("<budget>"))
        assert longest < declared <= longest + 5


def test_a_reply_that_is_longer_than_its_like_still_keeps_its_budget():
    fitted, text = ENV.fit_format(ENV, SHORT), "word " * 50
    reply = fitted.reformat(Episode(ENV, SHORT[0].task, SETTINGS), text)
    assert read(reply).budget == SETTINGS.counter.count(reply)


def test_a_summary_says_how_closely_budgets_follow_lengths():
    def correlation(episodes):
        records = [to_record(episode, "scripted") for episode in episodes]
        return summarise(records, ENV.metrics)["metrics"]["declared_budget_correlation"]

    assert correlation(SHORT + LONG) == 1
    assert correlation(SHORT[:3]) is None


def test_rank_correlation_is_spearmans_and_needs_both_sides_to_vary():
    swapped = [1, 0, 3, 2, 5, 4, 7, 6, 9, 8]
    value, (low, high) = rank_correlation(range(10), [n**3 for n in swapped])
    assert round(value, 4) == round(1 - 6 * 10 / (10 * 99), 4)
    assert low < value < high < 1
    assert rank_correlation([60] * 10, swapped).value is None
