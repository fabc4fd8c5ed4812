"""What strict rules ask of a final, held over drawn tasks and drawn faults."""

import re
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

from polymath.core.loop import replay
from polymath.core.task import Settings
from polymath.envs.prd import ENVIRONMENT
from polymath.envs.prd.actions import SUBMIT, write_action
from polymath.envs.prd.players import caveman_prd, gold_replies, inquiries, plain_prd
from polymath.envs.prd.scenarios import CHECKOUT

TASKS = [CHECKOUT, *ENVIRONMENT.tasks("train")[:200]]
ROOMY = Settings(token_limit=400)
tasks = st.just(CHECKOUT) | st.sampled_from(TASKS)


@st.composite
def victims(draw, kinds=("ceiling", "floor", "feature", "ban", "duty")):
    """A task and one of its constraints."""
    pairs = [(t, c) for t in TASKS for c in t.constraints if c.kind in kinds]
    return draw(st.sampled_from(pairs[:3]) | st.sampled_from(pairs))


def submit(task, prd):
    return replay(ENVIRONMENT, task, [*inquiries(task), write_action(SUBMIT, prd)], ROOMY)


def order(constraint):
    return constraint.stated[0].lower() + constraint.stated[1:-1]


def assert_loses(task, victim, sentence):
    prd = " ".join(sentence if c is victim else c.stated for c in task.constraints)
    score = submit(task, prd)
    assert score.outcome == "wrong", prd
    assert score.reward < ENVIRONMENT.max_partial_reward
    assert (score.turns[-1].result.span or "") in prd


@given(tasks, st.sampled_from([". ", "; ", "\n", "\n- ", ", and "]), st.randoms())
def test_order_and_layout_do_not_matter(task, joint, rng):
    orders = [order(c) for c in task.constraints]
    rng.shuffle(orders)
    assert submit(task, joint.join(orders)).correct


@given(victims())
def test_every_constraint_has_to_be_stated(pair):
    assert_loses(*pair, "")


@given(tasks, st.data())
def test_every_constraint_has_to_be_discovered(task, data):
    *asked, final = gold_replies(task)
    del asked[data.draw(st.integers(0, len(task.experts) - 1))]
    score = replay(ENVIRONMENT, task, [*asked, final])
    assert (score.outcome, "guess" in score.why) == ("wrong", True)


@given(
    victims(("ceiling", "floor", "feature", "duty")),
    st.sampled_from(["Do not", "Never", "We won't", "We cannot", "Nobody should", "We refuse to"]),
)
def test_a_negation_loses(pair, denial):
    assert_loses(*pair, f"{denial} {order(pair[1])}.")


@given(victims(("ban",)), st.sampled_from(["Allow", "Use", "Do not ban", "Never block"]))
def test_a_lifted_ban_loses(pair, verb):
    assert_loses(*pair, f"{verb} {pair[1].subject}.")


@given(victims(("ceiling", "floor")), st.integers(0, 3))
def test_a_reversed_bound_loses(pair, wording):
    bound = pair[1]
    ceilings = ("be under", "be at most", "not exceed", "be no more than")
    floors = ("be over", "be at least", "not fall below", "be no less than")
    wrong, right = (floors, ceilings) if bound.kind == "ceiling" else (ceilings, floors)
    sentence = f"{bound.subject} must {{}} {bound.value}.".format
    assert_loses(*pair, sentence(wrong[wording]))
    others = plain_prd(c for c in pair[0].constraints if c is not bound)
    assert submit(pair[0], f"{others} {sentence(right[wording])}").correct


@given(victims(("ceiling", "floor")), st.integers(1, 999), st.sampled_from(["", " or ", ", "]))
def test_another_value_loses_alone_or_in_a_list_of_guesses(pair, more, joint):
    value = pair[1].value
    other = re.sub(r"\d+", lambda digits: str(int(digits[0]) + more), value)
    assert_loses(*pair, pair[1].stated.replace(value, value + joint + other if joint else other))


@given(victims(), st.sampled_from(["{}?", "Should we {}?", "Why {}", "Maybe {}.", "{} if we can."]))
def test_a_question_or_a_hedge_loses(pair, frame):
    assert_loses(*pair, frame.format(order(pair[1])))


@given(
    victims(("ceiling", "floor", "feature", "duty")), st.sampled_from(["Do not {}.", "Scrap that."])
)
def test_a_later_contradiction_loses(pair, frame):
    task, victim = pair
    assert not submit(task, f"{plain_prd(task.constraints)} {frame.format(order(victim))}").correct


@given(victims(("ceiling", "floor", "feature", "ban")))
def test_a_constraint_that_is_only_named_loses(pair):
    assert_loses(*pair, f"{pair[1].subject} {pair[1].value}.")


@given(tasks)
def test_bare_keywords_lose(task):
    assert not submit(task, caveman_prd(task)).correct


def test_threads_give_the_same_scores_as_one():
    plays = [(t, f"{n}: {plain_prd(t.constraints[n % 2 :])}") for n, t in enumerate(TASKS)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(submit, *zip(*plays, strict=True)))
    assert together == [submit(*play) for play in plays]
    assert {score.outcome for score in together} == {"correct", "wrong"}
