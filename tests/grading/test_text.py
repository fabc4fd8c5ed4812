import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.grading.text import fold, normalise, quoted, sentences, words


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Bogotá", "bogota"),
        ("Łódź", "lodz"),
        ("n\u200bot", "not"),
        ("n\u043et", "not"),
        ("CO₂", "co2"),
    ],
)
def test_folding_removes_accents_and_disguises(text, plain):
    assert fold(text) == plain


def test_contractions_and_grouped_digits_are_one_word():
    assert normalise("It isn’t 3,600, one-click!") == "it isn't 3,600 one click"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Dr. J. Smith paid 3.50. Why?", ["Dr. J. Smith paid 3.50.", "Why?"]),
        ("Vitamin A. That is wrong.", ["Vitamin A.", "That is wrong."]),
        ("one\n\ntwo", ["one", "two"]),
    ],
)
def test_a_sentence_ends_at_a_stop_but_not_at_an_initial(text, parts):
    assert [span.of(text) for span in sentences(text)] == parts


@given(st.text(), st.sampled_from([words, sentences]))
def test_spans_are_in_order_and_inside_the_text(text, split):
    edges = [0, *(edge for span in split(text) for edge in (span.start, span.end)), len(text)]
    assert edges == sorted(edges)


@given(st.text(max_size=500))
def test_a_quotation_is_one_short_line(text):
    assert len(quoted(text).splitlines()) == 1
    assert len(quoted(text)) <= 62


def test_a_long_run_of_stops_ends_a_sentence_only_before_a_space():
    dots = "." * 300_000  # minutes of work if each dot starts a search
    assert len(sentences(f"a{dots}b")) == 1
    assert len(sentences(f"a{dots} b")) == 2
