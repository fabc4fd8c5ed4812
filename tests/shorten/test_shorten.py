"""`polymath shorten`, on a tiny random model that can learn to tell Yes from No."""

import json
import shutil

import pytest

from polymath import api
from polymath.runs.folder import Run
from polymath.runs.recipe import Recipe, nested
from polymath.runs.storage import read_lines
from polymath.runs.tasks import sides_in
from polymath.training.plan import Plan, create
from polymath.training.shorten.intake import take_in
from tests.support.command import jsonl, polymath


def parcels(numbers):
    return [
        {"Note": f"Box {n} is {'in' if n % 2 else 'out'}.", "Ask": "Is it in?"}
        | {"answer": "Yes" if n % 2 else "No", "category": "parcel"}
        for n in numbers
    ]


PLAYERS = {"base", "prompt", "tuned", "classifier", "commonest"}
COLUMNS = ["--column", "question=Ask", "--column", "context=Note"]


@pytest.fixture(scope="module")
def shortened(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shortened")
    (folder / "rows.jsonl").write_text(jsonl(*parcels(range(60)), {"Ask": "No answer?"}))
    flags = ["--model", tiny(), "--minutes", 0.25, "--out", folder / "run", "--json", *COLUMNS]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYMATH_HOME", str(folder / "home"))
        ran = polymath("shorten", folder / "rows.jsonl", *flags)
    assert ran.code == 0, ran.err
    return ran, Run(folder / "run")


def test_it_prints_one_object_with_its_players_and_warnings(shortened):
    ran, run = shortened
    (result,) = ran.lines
    assert (result["run"], result["env"], run.status()) == (str(run.path), "budget", "finished")
    assert result["decision"] == run.info()["decision"]["decision"]
    assert {name: player["n"] for name, player in result["players"].items()} == dict.fromkeys(
        PLAYERS, 12
    )
    simple = [result["players"][name]["accuracy"] for name in ("classifier", "commonest")]
    assert simple == [1, 0.5]
    assert " of 12 held-out rows" in result["summary"]
    assert result["handover"]["rows_needed"] > result["handover"]["validation_rows"] == 6
    assert [(row["class"], row["n"]) for row in result["by_class"]] == [
        ("No", 6),
        ("Yes", 6),
        ("parcel", 12),
    ]
    assert set(result["gains"]) >= {"warmup", "grpo"}
    assert any("skipped 1 of 61 rows" in warning for warning in result["warnings"])
    assert result["audit"]["passed"]


def test_progress_is_a_bar_and_the_steps_are_only_in_the_log(shortened):
    ran, run = shortened
    assert " left  validation " in ran.err
    assert ("warm-up 1/" in ran.err, "warm-up 1/" in run.log_file.read_text()) == (False, True)


def test_it_says_what_it_learned_from_and_where_the_minutes_went(shortened):
    ran, run = shortened
    told = ran.lines[0]["training"]
    assert (told["target"], told["rows_learned"], told["rows"]) == ("reference", 42, 42)
    assert sum(told["minutes"].values()) == pytest.approx(run.seconds() / 60, abs=0.08)
    assert "from 42 of 42 training rows" in " ".join(polymath("runs", run.path).out.split())


@pytest.mark.parametrize(
    ("warmup_steps", "decision", "accuracy"), [(60, "model", 1), (1, "none", 0)]
)
def test_the_tuned_model_is_recommended_only_once_it_has_learned(
    tiny, tmp_path, warmup_steps, decision, accuracy
):
    rows = [{"question": f"Box {n} is in. Is it in?", "answer": {"a": 1}} for n in range(30)]
    rows += [{"question": f"Where did parcel {n} go?", "answer": {"b": 2}} for n in range(30)]
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    flags = ["--env", "budget", "--preset", "smoke", "--model", tiny(), "--reply-format", "plain"]
    flags += ["--warmup", "reference", "--warmup-steps", warmup_steps, "--warmup-batch", 8]
    flags += ["--warmup-learning-rate", 0.01, "--steps", 0, "--token-limit", 8, "--test-tasks", 12]
    flags += ["--tasks", tmp_path / "rows.jsonl", "--out", tmp_path / "run"]
    (result,) = polymath("train", *flags, "--decide", "--json").lines
    assert (result["decision"], result["players"]["tuned"]["accuracy"]) == (decision, accuracy)


def test_the_prompt_is_chosen_on_validation_tasks_and_every_class_is_warmed_up_on(shortened):
    _, run = shortened
    tested = {record["task"] for record in run.evaluations()["prompt"]}
    tried = read_lines(run.prompt_file("examples"))
    assert tested.isdisjoint(record["task"] for record in tried)
    assert tried[0]["prompt_tokens"] > 2 * run.evaluations()["base"][0]["prompt_tokens"]
    assert {row["replies"][0] for row in read_lines(run.demonstrations_file)} == {"Yes", "No"}


def test_its_run_is_an_ordinary_one_that_shows_resumes_and_exports(shortened, tmp_path):
    ran, first = shortened
    run = Run(shutil.copytree(first.path, tmp_path / "run"))
    assert polymath("runs", run.path, "--json").lines[0]["summary"] == ran.lines[0]["summary"]
    assert "Accuracy by class" in polymath("runs", run.path).out
    steps = run.config().stage.steps
    assert steps == len(run.steps())
    (resumed,) = polymath("train", "--resume", run.path, "--steps", steps + 1, "--json").lines
    assert (len(run.steps()), set(resumed["players"])) == (steps + 1, PLAYERS)
    assert polymath("export", run.path, "--out", tmp_path / "out").code == 0


def test_rows_that_a_run_has_seen_are_never_held_out_for_it(shortened, tmp_path):
    _, run = shortened
    (tmp_path / "grown.jsonl").write_text(jsonl(*parcels(range(110))))
    command = ["eval", "--env", "budget", "--tasks", tmp_path / "grown.jsonl", "--json"]
    command += ["--token-limit", 2]
    was_tested = {record["context"] for record in run.evaluations()["final"]}
    seen = {row["Note"] for row in parcels(range(60))} - was_tested
    for policy in (f"run:{run.path}", f"hf:{run.adapter}"):
        polymath(*command, "--policy", policy, "--save", tmp_path / "played.jsonl")
        played = {record["context"] for record in read_lines(tmp_path / "played.jsonl")}
        assert was_tested < played
        assert played.isdisjoint(seen)
    (whole,) = polymath(*command, "--policy", f"run:{run.path}", "--split", "all").lines
    assert (whole["n"], whole["seen_by_run"]) == (110, len(seen))


@pytest.mark.parametrize("on_a_file", [True, False])
def test_an_adapter_that_is_trained_further_remembers_what_it_saw(shortened, tmp_path, on_a_file):
    _, first = shortened
    (tmp_path / "new.jsonl").write_text(jsonl(*sums(10)))
    tasks = str(tmp_path / "new.jsonl") if on_a_file else None
    config = api.configure("budget", "smoke", tasks=tasks, model=str(first.adapter))
    create(second := Run(tmp_path / "run"), Plan.new(config))
    assert sides_in([first]).items() < sides_in([second]).items()


def asked(**settings):
    return Recipe.from_json(nested(settings))


def sums(count):
    return [
        {"question": f"What is {n + 100} times 37?", "answer": (n + 100) * 37} for n in range(count)
    ]


def test_a_dry_run_ends_with_the_probe_and_writes_nothing(tiny, tmp_path, home):
    (tmp_path / "rows.jsonl").write_text(jsonl(*parcels(range(20))))
    columns = {"question": "Ask", "context": "Note"}
    result = api.shorten(tmp_path / "rows.jsonl", model=tiny(), columns=columns, dry_run=True)
    assert (result["run"], result["probe"]["learnable"], home.exists()) == (None, True, False)
    assert (result["probe"]["accuracy"], result["probe"]["hit_limit"]) == (0, 1)
    assert any("too small" in warning for warning in result["warnings"])
    json.dumps(result)


def test_it_stops_and_says_what_to_try_where_nothing_can_be_learned(tiny, tmp_path):
    (tmp_path / "rows.jsonl").write_text(jsonl(*sums(10)))
    ran = polymath("shorten", tmp_path / "rows.jsonl", "--model", tiny(), "--out", tmp_path / "run")
    assert (ran.code, (tmp_path / "run").exists()) == (0, False)
    assert "Nothing can be learned" in ran.out


@pytest.mark.parametrize(
    ("rows", "env", "needs_working"),
    [
        (sums(30), "math", True),
        (
            [
                {"question": f"{n + 20} less {n + 19 - n % 9}?", "answer": n % 9 + 1}
                for n in range(90)
            ],
            "math",
            True,
        ),
        ([{"question": f"Rate text {n}.", "answer": n % 5} for n in range(30)], "budget", False),
        (
            [{"question": f"It was {n}. When?", "answer": n} for n in range(1900, 1930)],
            "budget",
            False,
        ),
        (
            [{"question": f"Why {n}?", "keywords": ["moon", "pull"]} for n in range(30)],
            "budget",
            True,
        ),
    ],
    ids=["results", "small results", "ratings", "copied numbers", "explanations"],
)
def test_the_answers_choose_the_environment_and_the_warm_up(tmp_path, rows, env, needs_working):
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    intake = take_in(asked(tasks=tmp_path / "rows.jsonl"), print)
    assert (intake.env.name, intake.needs_working) == (env, needs_working)


def test_a_files_own_system_prompt_is_the_runs_unless_another_is_given(tmp_path):
    rows = ({**row, "system": "You are a clerk."} for row in sums(10))
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    path = str(tmp_path / "rows.jsonl")
    configs = (asked(tasks=path, system_prompt=own) for own in (None, "Add."))
    prompts = (take_in(config, print) for config in configs)
    assert [intake.opened.problem.system_prompt for intake in prompts] == [
        "You are a clerk.",
        "Add.",
    ]


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (sums(2), [], "too few"),
        (sums(30), ["--minutes", 0], "--minutes must be"),
        (sums(30), ["--model", "./none"], "no such folder"),
        (sums(30), ["--out", "."], "not an empty folder"),
    ],
)
def test_bad_input_is_refused_before_the_probe(tmp_path, rows, flags, cause):
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    ran = polymath("shorten", tmp_path / "rows.jsonl", *flags)
    assert (ran.code, cause in ran.err, "Probing" in ran.err) == (2, True, False)


def test_a_model_that_cannot_become_gguf_is_named_before_training(tiny, tmp_path):
    (tmp_path / "rows.jsonl").write_text(jsonl(*parcels(range(20))))
    flags = ["--model", tiny("gpt_neox"), "--dry-run", "--json", *COLUMNS]
    (result,) = polymath("shorten", tmp_path / "rows.jsonl", *flags).lines
    assert any("cannot be written as GGUF" in warning for warning in result["warnings"])
