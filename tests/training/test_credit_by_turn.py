import pytest
import torch

from polymath.core.loop import replay
from polymath.core.task import Settings
from polymath.envs import get_environment
from polymath.runs.folder import Run
from polymath.training import trainer, worker
from polymath.training.advantages import has_signal, ranked_by, turn_advantages
from tests.training.test_team import gradient

PRD = get_environment("prd")
RIGHT = "Spend at most $50k. Require biometric 2FA. Offer single-click checkout."


def episode(question, final, *before):
    asked = [f'{{"action":"msg","to":"{who}","txt":"{question}"}}' for who in ("Fin", "Sec", "UX")]
    submitted = f'{{"action":"submit","txt":"{final}"}}'
    return replay(PRD, PRD.find_task("checkout"), [*before, *asked, submitted])


def test_a_short_question_gains_even_where_the_final_is_wrong():
    brief_and_wrong = episode("needs?", "Nothing.")
    wordy_and_right = episode("could you please tell me what you need?", RIGHT, "Hello!")
    first, second = turn_advantages([brief_and_wrong, wordy_and_right], 2)
    assert [value > 0 for value in first] == [True, True, True, False]
    assert [value > 0 for value in second] == [False, False, False, False, True]
    assert second[0] == -1


def test_an_earlier_turn_shares_the_blame_for_a_wrong_final():
    wrong, right = turn_advantages([episode("needs?", "Nothing."), episode("needs?", RIGHT)], 2)
    assert wrong[:3] == pytest.approx([-value for value in right[:3]])
    assert wrong[-1] < wrong[0] < -0.4


def test_one_spare_token_weighs_less_than_a_wrong_final():
    spare = episode("needs?", RIGHT.replace("Offer", "Also offer"))
    padded, _ = turn_advantages([spare, episode("needs?", RIGHT)], 2)
    assert (spare.correct, -0.3 < padded[-1] < 0) == (True, True)


def test_length_does_not_rank_a_group_that_is_all_wrong():
    short, long = episode("needs?", "No."), episode("what do you need?", "Spend at most $50k.")
    assert short.reward > long.reward
    assert ranked_by([short, long], 2) == pytest.approx([0.36, 0.36])
    assert not has_signal([short, long])
    assert {value for row in turn_advantages([short, long], 2) for value in row} == {0}
    right = episode("needs?", RIGHT)
    assert ranked_by([short, right], 2) == [short.reward, right.reward]


def test_a_length_term_counts_by_the_share_of_its_group_that_is_right():
    env, settings = get_environment("math"), Settings(length_weight=0.5)
    task = env.tasks("train")[0]
    short, long, wrong = (
        replay(env, task, [reply], settings)
        for reply in (task.answer, f"Let me think this over.\nAnswer: {task.answer}", "Answer: -7")
    )
    assert ranked_by([short, long], 2) == [short.reward, long.reward]
    hard = ranked_by([short, long, *[wrong] * 6], 8)
    assert hard[1] == pytest.approx(long.reward - 0.75 * long.components["length"])
    assert 0 < hard[0] - hard[1] < short.reward - long.reward
    assert hard[2:] == [0] * 6


def test_equal_turns_teach_nothing():
    assert [row[-1] for row in turn_advantages([episode("needs?", RIGHT)] * 2, 2)] == [0, 0]


def test_each_token_gets_the_advantage_of_its_turn():
    written = torch.tensor([[1, 1, 0, 0, 1, 1], [1, 0, 1, 1, 1, 1], [1, 1, 1, 0, 0, 1]])
    spread = trainer._by_token([[2.0, -3.0], [4.0, 5.0], [6.0]], written) * written
    assert spread.tolist() == [[2, 2, 0, 0, -3, -3], [4, 0, 5, 5, 5, 5], [6, 6, 6, 0, 0, 0]]


def test_a_run_by_turn_takes_other_steps_than_one_by_episode(config, tmp_path):
    runs = [Run(tmp_path / name) for name in ("episode", "turn")]
    for run, by_turn in zip(runs, (False, True), strict=True):
        worker.train(config.changed(steps=1, credit_by_turn=by_turn), run)
    assert runs[0].steps()[0]["reward"] == runs[1].steps()[0]["reward"]
    by_episode, by_turn = map(gradient, runs)
    assert by_turn.norm() > 0
    assert torch.cosine_similarity(by_episode, by_turn, dim=0) < 0.99
