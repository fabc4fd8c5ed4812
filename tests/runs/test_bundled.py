import pytest

from polymath.analysis.rescoring import rescore
from polymath.analysis.run_results import run_results
from polymath.analysis.summary import summarise
from polymath.engine.sources import ADAPTER_WEIGHTS
from polymath.envs import get_environment
from polymath.policies.resolve import load_policy
from polymath.runs.home import bundled_run, bundled_runs
from polymath.training.plan import Plan
from tests.support.command import polymath


@pytest.mark.parametrize("run", bundled_runs(), ids=lambda run: run.name)
def test_a_bundled_run_still_fits_its_environment(run):
    now = Plan.of(run.config()).identity()
    del now["rules_version"]
    assert {key: run.info()[key] for key in now} == now, "Train it again and bundle that."
    saved = run.evaluations()["final"]
    then, today = (
        summarise(rows)["accuracy"] for rows in (saved, rescore(saved, saved[0]["rules"]))
    )
    assert today == pytest.approx(then, abs=0.03), "Its figures do not hold under today's rules."
    assert run_results(run)["paired"]["base"]["accuracy_ci"][0] > 0


@pytest.mark.parametrize("env", ["prd", "budget", "math", "sql"])
def test_each_environment_has_a_small_adapter(env):
    assert (bundled_run(env).adapter / ADAPTER_WEIGHTS).stat().st_size < 6_000_000


def test_the_tuned_agent_wins_the_standard_example():
    ran = polymath("play", "--env", "prd", "--policy", "tuned", "--json")
    assert (ran.lines[0]["task"], ran.lines[0]["outcome"]) == ("checkout", "correct")
    assert "SmolLM2-135M-Instruct" in ran.lines[0]["policy"]


def test_the_classic_run_shows_what_strict_rules_make_of_it():
    said = " ".join(polymath("runs", "prd-classic").out.replace("│", " ").split())
    assert "25 of 32 tasks under classic rules, and on 20 under strict ones" in said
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
