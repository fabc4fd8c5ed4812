import ast
import textwrap

import pytest

from polymath.rewards.scripts import TrainsOnLoad, without_training
from tests.support.command import polymath

SCRIPT = """
    import os, random, sys
    from pathlib import Path
    from a_gpu_library import GRPOTrainer, load_model

    sys.path.insert(0, str(Path(__file__).parent / "lib"))
    from bonus import BONUS

    model = load_model("large")
    PRICES, RULES = {"4": 1}, []
    for text in ("5", "6"):
        PRICES[text] = 2
    PRICES.update(boom=4)
    print(model, PRICES)

    def set_up():
        global SCALE
        SCALE = 10
    set_up()

    def rule(function):
        RULES.append(function)

    @rule
    def priced(text):
        return PRICES.get(text, 0)

    def f(completions):
        model = RULES[0]
        return [SCALE * model(text) + BONUS for text in completions]

    trainer = GRPOTrainer(model, reward_funcs=f)
    trainer.train()
    PRICES.clear()
    SCALE = 0
"""


@pytest.fixture
def score(write):
    replies = write("r.jsonl", [{"prompt": "Say.", "reply": text} for text in ("4", "6", "boom")])
    return lambda source: polymath(
        "score", replies, "--reward", f"{write('r.py', source)}:f", "--json"
    )


def test_a_training_script_gives_its_reward_as_the_trainer_would_see_it(score, write, tmp_path):
    (tmp_path / "lib").mkdir()
    write("lib/bonus.py", "BONUS = 0.5")
    ran = score(SCRIPT)
    assert [line["reward"] for line in ran.lines] == [10.5, 20.5, 40.5], ran.err


def test_a_reward_that_imports_a_training_script_is_refused_before_it_runs(score, write, tmp_path):
    write("run.py", "open(__file__ + '.ran', 'w')\ntrainer.train()")
    ran = score("from run import f")
    assert (ran.code, "run.py starts training at line 2" in ran.err) == (2, True)
    assert not (tmp_path / "run.py.ran").exists()


def loaded(source):
    return ast.unparse(without_training(ast.parse(textwrap.dedent(source)), ["f"]))


@pytest.mark.parametrize(
    "training",
    [
        "trl.GRPOTrainer(reward_funcs=f).train()",
        "def main(): make(f).train(resume_from_checkpoint=True)\nmain()",
        "for batch in data:\n    loss(f(batch)).backward()",
        "try:\n    trainer.train()\nfinally:\n    upload()",
    ],
)
def test_training_is_left_out_however_it_is_started(training):
    assert loaded(f"def f(): pass\n{training}") == "def f():\n    pass"


@pytest.mark.parametrize(
    "rest",
    [
        "if __name__ == '__main__':\n    GRPOTrainer().train()",
        "def main():\n    GRPOTrainer().train()",
        "index.train(vectors)\njudge.train(False)",
    ],
)
def test_a_file_that_starts_no_training_is_run_whole(rest):
    source = f"warm_up()\ndef f(): pass\n{rest}"
    assert loaded(source) == ast.unparse(ast.parse(source))


def test_a_reward_that_needs_the_trainer_is_refused_with_the_line():
    with pytest.raises(TrainsOnLoad, match=r"line 2.*__main__"):
        loaded("def f(): return trainer.state\ntrainer = GRPOTrainer()")
