import math
from dataclasses import replace

import pytest

from polymath.errors import InputError
from polymath.files.weights import load_weights, save_weights, validate_weights
from tests.support.toy_env import TOY


def test_weights_are_scaled_to_one_and_survive_a_file(tmp_path):
    save_weights(TOY, {"brief": 1, "right": 2}, tmp_path / "w.json")
    loaded = load_weights(TOY, tmp_path / "w.json")
    assert list(loaded.items()) == [("right", 2 / 3), ("brief", 1 / 3)]


@pytest.mark.parametrize("bad", [-0.1, math.nan, math.inf, 10**400, "1", None, True])
def test_a_weight_must_be_a_finite_number_that_is_not_negative(bad):
    with pytest.raises(InputError, match="weight of brief"):
        validate_weights(TOY, {"right": 1, "brief": bad})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"right": 1}', "no weight for brief"),
        ('{"right": 1, "brief": 1, "kind": 1}', "no component 'kind'. Use: right, brief"),
        ('{"right": 0, "brief": 0}', "Every weight is 0"),
        ("[0.8, 0.2]", "one JSON object"),
        ("right = 1", "not valid JSON"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    (tmp_path / "w.json").write_text(text)
    with pytest.raises(InputError, match=f"w.json.*{cause}"):
        load_weights(TOY, tmp_path / "w.json")


def test_a_reward_that_is_no_weighted_sum_takes_none():
    with pytest.raises(InputError, match="not a weighted sum"):
        validate_weights(replace(TOY, weights={}), {})


def test_a_path_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        save_weights(TOY, TOY.weights, tmp_path)
