import pytest

from polymath.engine.sources import ADAPTER_WEIGHTS
from polymath.envs import get_environment
from polymath.files.splits import side_of, with_tasks
from polymath.policies.resolve import load_policy, runs_behind
from polymath.results.rescoring import rescore
from polymath.results.run_report import run_report
from polymath.results.summary import summarise
from polymath.runs.home import BUNDLED, bundled_run, bundled_runs, find_run
from polymath.runs.storage import bytes_under, read_lines
from polymath.runs.tasks import open_saved, sides_in
from polymath.training.plan import Plan
from tests.support.command import polymath
from tests.support.reading import read_tasks


@pytest.mark.parametrize("run", bundled_runs(), ids=lambda run: run.name)
def test_a_bundled_run_still_fits_its_environment(run):
    now = Plan.of(run.config(), open_saved(run)).identity()
    for key in ("prompt_hash", "tasks_hash"):
        assert run.info()[key] == now[key], "Train it again and bundle that."
    saved = run.evaluations()["final"]
    then, today = (
        summarise(rows)["accuracy"] for rows in (saved, rescore(saved, saved[0]["rules"]))
    )
    assert today == pytest.approx(then, abs=0.03), "Its figures do not hold under today's rules."
    assert run_report(run).paired["Base"]["accuracy_ci"][0] > 0


def test_each_environment_has_an_adapter_and_all_fit_in_40_mb():
    for env in ("prd", "budget", "math", "sql"):
        assert (bundled_run(env).adapter / ADAPTER_WEIGHTS).exists()
    assert bytes_under(BUNDLED) < 40_000_000


@pytest.mark.parametrize("env", ["prd", "budget", "sql"])
def test_grpo_improved_on_the_warm_up(env):
    run = bundled_run(env)
    assert run.info()["best"]["step"] > 0
    assert run_report(run).paired["Warm-up only"]["mean_reward_ci"][0] > 0


def test_the_math_run_credits_its_data_and_holds_none_of_it():
    run, own = bundled_run("math"), {task.question for task in get_environment("math").all_tasks()}
    rows = [row for path in run.path.rglob("*.jsonl") for row in read_lines(path)]
    asked = {row["question"] for row in rows if "question" in row}
    assert asked and asked <= own
    assert "SVAMP (Patel et al. 2021)" in " ".join(run.info()["notes"])


def test_the_tuned_math_player_is_never_tested_on_a_problem_that_it_trained_on(public_data):
    tasks = read_tasks(get_environment("math"), public_data("svamp.json"))
    known = sides_in(runs_behind(["tuned"]), built_in=False)
    tested = with_tasks(get_environment("math"), tasks, known).tasks("test")
    assert {side_of(task, known) for task in tested} <= {"test", None}
    assert sum(side_of(task, known) == "train" for task in tasks) > len(tested) > 150


def test_the_classic_run_keeps_its_reward_while_its_strict_accuracy_goes():
    first, *_, last = find_run("prd-classic").validations()
    assert last["reward"] > 0.95 * first["reward"]
    assert (first["strict_accuracy"] > 0.75, last["strict_accuracy"]) == (True, 0)


@pytest.mark.parametrize("name", ["prd", "prd-sniper", "prd-classic", "prd-strict", "math"])
def test_a_bundled_run_replays_one_task_at_every_step(name):
    run = find_run(name)
    assert [row["step"] for row in run.replays()] == [*range(run.config().stage.steps + 1)]
    assert len({row["task"] for row in run.replays()}) == 1


def test_the_tuned_agent_wins_the_standard_example():
    ran = polymath("play", "--env", "prd", "--policy", "tuned", "--json")
    assert (ran.lines[0]["task"], ran.lines[0]["outcome"]) == ("checkout", "correct")
    assert "SmolLM2-135M-Instruct" in ran.lines[0]["policy"]


def test_the_classic_run_shows_what_strict_rules_make_of_it():
    said = " ".join(polymath("runs", "prd-classic").out.replace("│", " ").split())
    assert "20 of 24 tasks under classic rules, and on 12 under strict ones" in said
    assert "It was made by: polymath train --env prd --preset full" in said
    assert "under classic rules" not in polymath("runs", "prd").out


@pytest.mark.parametrize(
    "command", ["play --env prd --policy run:prd-classic", "export prd-classic --out unused"]
)
def test_nobody_is_told_to_wait_for_an_adapter_that_is_not_bundled(command):
    ran = polymath(*command.split())
    assert (ran.code, "bundled without that adapter" in ran.err) == (2, True)


def test_a_bundled_run_cannot_be_changed():
    ran = polymath("train", "--resume", bundled_runs()[0].path, "--steps", 999)
    assert (ran.code, "cannot be changed" in ran.err) == (2, True)


@pytest.mark.parametrize("variable", ["POLYMATH_MODEL", "POLYMATH_MODEL_PRD"])
def test_polymath_model_takes_the_bundled_checkpoints_place(tiny, monkeypatch, variable):
    monkeypatch.setenv("POLYMATH_MODEL", "for/every-other-environment")
    monkeypatch.setenv(variable, tiny("qwen2"))
    policy = load_policy("tuned", get_environment("prd"))
    assert (policy.name, policy.model.network.config.model_type) == (tiny("qwen2"), "qwen2")
