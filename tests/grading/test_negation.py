import pytest

from polymath.grading.negation import hedges, negations


def scope_at(scopes, position):
    return next((scope for scope in scopes if scope.covers(position)), None)


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("It is not Rome", True),
        ("It isnt Rome", True),
        ("Anything but Rome", True),
        ("Rome is wrong", True),
        ("Milan and Rome are not", True),
        ("People wrongly believe it is Rome", True),
        ("Rome, not Milan", False),
        ("Not Milan but Rome", False),
        ("No doubt it is Rome", False),
        ("Not only Rome", False),
        ("It is Rome and Milan is not", False),
    ],
)
def test_a_denial_reaches_only_its_own_clause(text, denied):
    assert bool(scope_at(negations(text), text.index("Rome"))) == denied


@pytest.mark.parametrize(
    ("text", "cue"),
    [("Maybe Rome.", "Maybe"), ("Rome, I am not quite sure.", "not quite sure"), ("Rome?", "?")],
)
def test_a_hedge_covers_its_sentence_and_shows_its_cue(text, cue):
    assert scope_at(hedges(text), text.index("Rome")).cue.of(text) == cue


@pytest.mark.parametrize("text", ["Rome, no doubt.", "Rome. Anything else?", "Rome in May."])
def test_a_plain_statement_is_not_hedged(text):
    assert scope_at(hedges(text), 0) is None
