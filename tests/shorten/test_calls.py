"""From the bundled log of tool calls to an export, on a tiny random model."""

import json
import shutil

import pytest

from polymath import api
from polymath.policies.resolve import load_policy
from polymath.results.run_report import NO_STEP
from polymath.runs.folder import Run
from polymath.runs.storage import read_lines
from tests.support.app import ROOT
from tests.support.command import jsonl, polymath

LOG = read_lines(ROOT / "examples" / "calls.jsonl")[:60]
TOOLS = [tool["function"]["name"] for tool in LOG[0]["tools"]]


@pytest.fixture(scope="module")
def shortened(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    (folder / "log.jsonl").write_text(jsonl(*LOG))
    flags = ["--model", tiny(), "--minutes", 0.01, "--out", folder / "run", "--json"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYMATH_HOME", str(folder / "home"))
        patch.setattr("polymath.training.shorten.probe._BASE_LIMIT", 8)
        ran = polymath("shorten", folder / "log.jsonl", *flags)
    assert ran.code == 0, ran.err
    return ran.lines[0], Run(folder / "run")


@pytest.fixture(scope="module")
def exported(shortened, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported") / "out"
    assert polymath("export", shortened[1].path, "--out", out).code == 0
    return out


def test_the_rivals_are_told_the_tools_and_the_saving_is_counted(shortened):
    result, _ = shortened
    asked = {name: player["mean_prompt_tokens"] for name, player in result["players"].items()}
    assert asked["tuned"] + 100 < asked["base"] <= asked["prompt"]
    assert result["prompt_tokens_saved"] == round(asked["base"] - asked["tuned"])
    assert all(name in result["best_prompt"]["system_prompt"] for name in TOOLS)


def test_the_warm_up_learns_compact_calls(shortened):
    replies = [row["replies"][0] for row in read_lines(shortened[1].demonstrations_file)]
    assert replies == [json.dumps(json.loads(reply), separators=(",", ":")) for reply in replies]
    assert {json.loads(reply)["name"] for reply in replies} <= set(TOOLS)


def test_a_run_without_a_grpo_step_claims_nothing_for_grpo(shortened, exported):
    result, run = shortened
    assert (run.steps(), result["gains"]["grpo"]["verdict"]) == ([], NO_STEP)
    header = (exported / "README.md").read_text().split("---")[1]
    assert ("sft" in header, "grpo" in header) == (True, False)


def test_an_export_alone_is_asked_and_tested_as_its_run_was(shortened, exported, tmp_path):
    _, run = shortened
    moved = shutil.copytree(exported, tmp_path / "moved")
    (tmp_path / "grown.jsonl").write_text(
        jsonl(*read_lines(ROOT / "examples" / "calls.jsonl")[:90])
    )
    command = ["eval", "--env", "budget", "--tasks", tmp_path / "grown.jsonl", "--token-limit", 1]
    polymath(*command, "--policy", f"hf:{moved}", "--save", tmp_path / "played.jsonl")
    played = {r["question"]: r["prompt_tokens"] for r in read_lines(tmp_path / "played.jsonl")}
    tested = {r["question"]: r["prompt_tokens"] for r in run.evaluations()["final"]}
    seen = {row["messages"][0]["content"] for row in LOG} - set(tested)
    assert tested.items() < played.items()
    assert seen.isdisjoint(played)


def test_base_beside_a_run_is_that_runs_own_base(shortened, tiny):
    env, spec = api.get_environment("budget"), f"run:{shortened[1].path}"
    assert load_policy("base", env, beside=[spec]).name == f"{tiny()} (base)"


def test_a_loaded_run_brings_its_prompt_to_any_episode(shortened):
    _, run = shortened
    env = api.get_environment("budget")
    episode = api.Episode(env, env.tasks("test")[0], api.Settings(token_limit=1))
    api.play([episode], api.load_policy(f"run:{run.path}", env))
    assert episode.messages[0].content == run.config().problem.system_prompt != env.instructions
