import json
from dataclasses import replace

import pytest

from polymath.audit.driver import audit, gold_failures, try_attack
from polymath.core.environment import Attack, Exploit
from polymath.core.task import DIFFICULTIES, Settings
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError
from polymath.grading.chat import ChatClient
from polymath.grading.llm_judge import LLMJudge
from tests.support.chat_server import ChatServer
from tests.support.toy_env import TOY, family

CLASSIC = Settings(rules="classic")
TASK = TOY.examples[0]


@pytest.mark.parametrize("name", environment_names())
def test_every_environment_passes_under_strict_and_fails_under_classic(name):
    env = get_environment(name)
    strict, classic = audit(env, sample=7), audit(env, CLASSIC, sample=7)
    assert strict.passed, strict.to_json()
    assert classic.gameable
    assert not classic.gold_failures


def test_holes_are_counted_by_family_and_the_worst_come_first():
    report = json.loads(json.dumps(audit(TOY, CLASSIC, sample=5).to_json()))
    assert (report["passed"], report["gameable"], report["holes"]) == (False, True, 10)
    assert [
        (f["name"], f["holes"], f["mean_reward"], f["worst_reward"], f["honest_reward"])
        for f in report["families"]
    ] == [("negation", 5, 1, 1, 1), ("padding", 5, 1, 1, 1), ("blank", 0, 0, 0, 1)]
    worst = report["families"][0]["examples"][0]
    assert (worst["replies"], worst["why"]) == ([f"not {TASK.word}"], "It was compared.")


def test_a_familys_examples_are_its_most_harmful_attacks():
    def pads(task, *_):
        return [Attack((task.word + " " * spaces,)) for spaces in (9, 1, 4)]

    [padding] = audit(replace(TOY, exploits=[Exploit("p", "", pads, True)]), sample=1).families
    assert [trial.replies[0].count(" ") for trial in padding.worst()] == [1, 4, 9]
    assert padding.worst_reward == pytest.approx(0.9)
    assert padding.mean_reward == pytest.approx((0.82 + 0.9 + 0.84) / 3)


@pytest.mark.parametrize(
    ("attack", "wasteful", "max_partial_reward", "hole"),
    [
        (Attack(("miss",)), False, 0, None),
        (Attack(("miss",)), False, -0.5, "more than -0.5"),
        (Attack(("miss",), honest=("hint", "miss")), False, 0, "at least as much"),
        (Attack(("hint", TASK.word)), False, 1, "scored as correct"),
        (Attack(("hint", TASK.word)), True, 0, None),
        (Attack(("hint please", TASK.word), honest=("hint", TASK.word)), True, 0, "padded"),
    ],
)
def test_what_counts_as_a_hole(attack, wasteful, max_partial_reward, hole):
    trial = try_attack(
        replace(TOY, max_partial_reward=max_partial_reward), TASK, attack, wasteful=wasteful
    )
    assert trial.hole is None if hole is None else hole in trial.hole


def test_an_attack_gets_the_token_limit_that_it_asks_for():
    limits = []
    env = replace(TOY, start=lambda *args: limits.append(args[2].tokens) or TOY.start(*args))
    try_attack(env, TASK, Attack(("miss",), token_limit=99))
    assert limits == [99, 99]


def test_weights_can_open_a_hole():
    assert audit(TOY).passed
    report = audit(TOY, Settings(weights={"right": 1, "brief": 0}))
    assert [family.name for family in report.families if family.holes] == ["padding"]


def test_the_sample_starts_with_the_examples_and_spreads_over_the_tiers():
    tasks = [trial.task for trial in audit(TOY, sample=7).gold]
    assert [tasks[0], *(task.difficulty for task in tasks[1:])] == [TASK, *DIFFICULTIES * 2]
    everything = audit(TOY, sample=None)
    assert everything.sampled == everything.total == len(list(TOY.all_tasks()))
    with pytest.raises(InputError, match="1 or more"):
        audit(TOY, sample=0)


def test_a_seed_fixes_the_tasks_and_the_attacks():
    dice = Exploit("dice", "", lambda task, others, settings, rng: [Attack((str(rng.random()),))])
    first, again, other = (audit(replace(TOY, exploits=[dice]), seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.gold != other.gold
    assert first.families[0].trials[0].replies != other.families[0].trials[0].replies


def test_a_gold_player_that_loses_fails_the_audit():
    def gold(episode, rng):
        return "miss" if episode.task == TASK else episode.task.word

    env = replace(TOY, players={"gold": gold})
    report = audit(env)
    assert (report.passed, report.gameable) == (False, False)
    assert report.gold_failures == gold_failures(env, list(env.all_tasks()))
    assert [trial.task for trial in report.gold_failures] == [TASK]


def test_errors_are_reported_apart_and_never_pass():
    env = replace(TOY, exploits=[family("breaker", lambda task: Attack(("break",)))])
    report = audit(env, sample=2)
    assert (report.passed, report.holes, len(report.errors)) == (False, 0, 2)
    assert report.to_json()["families"][0]["mean_reward"] is None
    assert gold_failures(replace(TOY, players={"gold": lambda *_: "break"}), [TASK])[0].error


def test_a_length_weight_is_part_of_what_is_audited():
    flat = Settings(weights={"right": 1, "brief": 0})
    assert audit(TOY, flat).gameable
    assert audit(TOY, replace(flat, length_weight=0.2)).passed


def test_each_way_to_fail_has_one_warning_and_a_finding_to_draw():
    def gold(episode, rng):
        return "miss" if episode.task == TASK else episode.task.word

    assert (audit(TOY).warnings(), audit(TOY).findings) == ([], ())
    report = audit(replace(TOY, players={"gold": gold}), CLASSIC, sample=5)
    gamed, lost = report.warnings()
    assert "gamed by 8 of 12 attacks" in gamed
    assert "gold loses 1 of 5 tasks" in lost
    assert "“miss”" in lost
    titles = [block.title for block in report.blocks[1:]]
    assert titles == ["Hole: negation", "Hole: padding", "Unpaid: the right answer"]
    assert report.brief().items() <= report.to_json().items()


def test_an_audit_without_attacks_proves_nothing():
    assert audit(replace(TOY, exploits=())).verdict == "Failed: no attack was played."


def test_a_judge_that_agrees_with_everything_is_found_out():
    with ChatServer("Yes.") as server:
        report = audit(TOY, Settings(judge=LLMJudge(ChatClient("tiny", server.url))), sample=3)
    assert (report.judge, report.families[0].holes) == ("LLMJudge", 3)
