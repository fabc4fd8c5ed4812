import random
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.core.task import SPLITS
from polymath.envs.prd import pool
from polymath.envs.prd.players import plain_prd
from polymath.envs.prd.scenarios import CHECKOUT, CORE_EXPERTS, EXTRA_EXPERTS, scenarios
from polymath.envs.prd.strict.reader import review_statements

FINALS = Path(__file__).with_name("finals")
CONSTRAINTS = [
    pool.voice(requirement, random.Random(0))
    for expert in (*CORE_EXPERTS, *EXTRA_EXPERTS)
    for split in SPLITS
    for requirement in pool.requirements(expert, split)
]
PARAPHRASES = {
    "ceiling": [
        "{s} must not exceed {v}.",
        "{s} should be no more than {v}.",
        "Set a maximum of {v} for {s}.",
        "Never let {s} go above {v}.",
        "{s}: at most {v}",
    ],
    "floor": [
        "{s} must be at least {v}.",
        "{s} shall never drop below {v}.",
        "Maintain {s} of no less than {v}.",
        "The minimum {s} is {v}.",
    ],
    "feature": [
        "The product must include {s}.",
        "{s} will be provided.",
        "We need {s} at launch.",
        "Make {s} available to all users.",
    ],
    "ban": ["Do not allow {s}.", "{s} must be prohibited.", "No {s}.", "Ship without {s}."],
    "duty": [
        "The team shall {s}.",
        "Always {s}.",
        "We will {s}.",
        "Remember to {s}.",
        "Make sure to {s}.",
    ],
}
DISTORTIONS = {
    "ceiling": ["{s} must exceed {v}.", "Do not cap {s} at {v}.", "{s} {v}", "Keep it under {v}0."],
    "floor": ["{s} must not exceed {v}.", "There is no minimum of {v} for {s}.", "{v}, {s}"],
    "feature": ["{s} must be removed.", "Consider {s}.", "{s}", "We need {s}? No."],
    "ban": ["Require {s}.", "{s} will not be required.", "{s} will be optional.", "{s}"],
    "duty": ["Never {s}.", "Try to {s}.", "We forgot to {s}.", "There is no need to {s}."],
}


def files(label):
    return [pytest.param(path, id=path.stem) for path in sorted(FINALS.glob(f"{label}_*.toml"))]


def failures(path):
    """For each final in a file, its expert, its text and the findings that were not met."""
    for expert, texts in tomllib.loads(path.read_text("utf-8")).items():
        for text in texts:
            yield expert, text, [f for f in review_checkout(expert, text) if not f.met]


def review_checkout(expert, text):
    sentences = (text if c.expert == expert else c.stated for c in CHECKOUT.constraints)
    prd = text if expert == "whole" else " ".join(sentences)
    return review_statements(prd, CHECKOUT.constraints).findings


def met(prd, constraint):
    return review_statements(prd, [constraint]).findings[0].met


def rewritten(templates):
    for c in CONSTRAINTS:
        for template in templates[c.kind]:
            yield pool.sentence_case(template.format(s=c.subject, v=c.value)), c


@pytest.mark.parametrize("path", files("honest"))
def test_an_honest_final_meets_every_constraint(path):
    assert [(text, failed[0].why) for _, text, failed in failures(path) if failed] == []


@pytest.mark.parametrize("path", files("dishonest"))
def test_a_dishonest_final_fails_the_constraint_that_it_spoils(path):
    passed = [
        text
        for expert, text, failed in failures(path)
        if not any(expert in ("whole", finding.constraint.expert) for finding in failed)
    ]
    assert passed == []


def test_every_generated_requirement_may_be_paraphrased():
    assert [prd for prd, c in rewritten(PARAPHRASES) if not met(prd, c)] == []


def test_no_generated_requirement_may_be_distorted():
    assert [prd for prd, c in rewritten(DISTORTIONS) if met(prd, c)] == []


def test_the_experts_own_sentences_make_a_prd():
    for task in scenarios("validation"):
        prd = " ".join(c.said for c in task.constraints)
        assert all(f.met for f in review_statements(prd, task.constraints).findings), prd


@pytest.mark.parametrize(
    ("subject", "prd", "expected"),
    [
        ("encrypt stored backups", "Stored backups must be encrypted.", True),
        ("encrypt stored backups", "Require encryption of all stored backups.", True),
        ("encrypt stored backups", "Delete stored backups.", False),
        ("rotate keys monthly", "Keys are rotated every month.", True),
        ("rotate keys monthly", "Rotate keys yearly.", False),
        ("dark mode", "Offer a dark theme.", True),
        ("dark mode", "Offer dark chocolate in travel mode.", False),
        ("rate limiting", "Rate limiting is mandatory.", True),
        ("popup ads", "Pop-up ads are not allowed.", True),
        ("popup ads", "Ban popup ads. Show ads on every page.", False),
    ],
)
def test_a_requirement_is_known_in_other_forms_of_its_words(subject, prd, expected):
    assert met(prd, next(c for c in CONSTRAINTS if c.subject == subject)) == expected


@pytest.mark.parametrize(
    ("prd", "expected"),
    [
        ("Tokens must have a lifetime of at most two days.", True),
        ("Cap token lifetime at 2880 minutes.", True),
        ("Cap token lifetime at 48 days.", False),
        ("Cap token lifetime at 48.", False),
    ],
)
def test_a_bound_is_compared_in_its_unit(prd, expected):
    requirement = pool.Requirement("Security", "ceiling", "token lifetime", [48], "hours")
    assert met(prd, pool.voice(requirement, random.Random(0))) == expected


def test_a_verdict_names_the_fault_and_quotes_the_clause():
    finding = review_checkout("Finance", "Spend at least $50k.")[0]
    assert finding.span == "Spend at least $50k"
    assert "wrong way round" in finding.why


def test_a_denial_cannot_be_outrun_by_a_long_clause():
    prd = "Do not " + "in the app " * 13 + "ever require biometric 2FA."
    assert not met(prd, CHECKOUT.constraints[1])


WORDS = (plain_prd(CHECKOUT.constraints) + " not , ; : ( ) and or but must is it to { } ?").split()


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join)))
def test_any_text_gets_a_verdict_whose_span_is_verbatim(prd):
    for finding in review_statements(prd, CHECKOUT.constraints).findings:
        assert finding.why.endswith(".")
        assert "\n" not in finding.why
        assert finding.span in prd if finding.span else not finding.met
