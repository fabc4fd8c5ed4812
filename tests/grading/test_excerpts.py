import pytest

from polymath.api import Question, grade

PASSAGE = (
    "The quarry closed because the old pumps could no longer keep it dry in winter. "
    "Some say it was not the price of slate falling year after year that did it."
)
PUMPS, PRICE = "the old pumps could no longer keep it dry", "price of slate falling year after year"


@pytest.mark.parametrize(
    ("answer", "reply", "right"),
    [
        (PUMPS, f"Because {PUMPS}.", True),
        (PUMPS, f"“{PUMPS},”", True),
        (PUMPS, PUMPS.removeprefix("the "), True),
        (PUMPS, f"although {PUMPS}", False),  # which the passage does not say
        (PUMPS, "the old pumps could keep it dry", False),
        (PUMPS, f"The quarry closed because {PUMPS}", False),
        (PRICE, f"the {PRICE}", True),
        (PRICE, f"not the {PRICE}", False),
    ],
)
def test_an_excerpt_may_begin_a_word_sooner_or_later(answer, reply, right):
    key = Question.of("Why did it close?", answer, context=PASSAGE).key
    assert (key.kind, grade(key, reply).score) == ("exact", right)


@pytest.mark.parametrize("lead", ["without", "unless", "if", "before", "until", "unlike", "near"])
def test_an_excerpt_may_not_begin_with_a_word_that_changes_its_meaning(lead):
    key = Question.of("What is needed?", PUMPS, context=f"It floods {lead} {PUMPS}.").key
    assert (grade(key, PUMPS).score, grade(key, f"{lead} {PUMPS}").score) == (1, 0)


def test_a_sentence_that_is_no_excerpt_must_be_exact():
    assert grade(Question.of("Why did it close?", PUMPS).key, f"because {PUMPS}").score == 0
