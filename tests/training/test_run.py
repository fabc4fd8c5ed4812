"""Whole runs of tiny random models."""

import json
import shutil
from dataclasses import replace
from statistics import stdev

import peft
import pytest
import transformers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from polymath.core.episode import Episode
from polymath.core.loop import play, replayed
from polymath.engine.loading import load_model
from polymath.envs import get_environment
from polymath.errors import InputError, ScoringError
from polymath.policies.resolve import load_policy, runs_behind
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.training import checkpoints, demonstrations, grpo, step_log, worker
from polymath.training.plan import Plan
from tests.support.chat_server import ChatServer
from tests.support.command import jsonl, polymath


def test_the_folder_says_how_it_was_made_and_keeps_every_step_once(unbroken, config):
    info = unbroken.info()
    assert (info["format_version"], info["status"], info["path"]) == (3, "finished", "fast")
    assert unbroken.config() == config
    assert {"torch", "trl", "peft", "transformers"} <= set(info["versions"])
    assert info["tokenizer"] == config.model
    stages = [(row["stage"], row["step"]) for row in unbroken.metrics()]
    assert stages == [("warmup", n) for n in (1, 2, 3)] + [("grpo", n) for n in range(1, 7)]
    assert [row["step"] for row in unbroken.validations()] == [0, 3, 6]
    assert set(unbroken.evaluations()) - {"last"} == {"base", "base_brief", "warmup", "final"}


def test_a_saved_group_has_its_rewards_less_their_mean_as_advantages(unbroken):
    episodes = unbroken.episodes(2)
    for group in (episodes[:8], episodes[8:]):
        assert len({episode["task"] for episode in group}) == 1
        mean = sum(episode["reward"] for episode in group) / 8
        expected = [episode["reward"] - mean for episode in group]
        assert [episode["advantage"] for episode in group] == pytest.approx(expected, abs=1e-4)


def test_a_long_wait_counts_what_is_done(config, tmp_path, monkeypatch):
    said, update = [], Run.update

    def recording(run, **changes):
        said.append(changes.get("activity"))
        update(run, **changes)

    monkeypatch.setattr(Run, "update", recording)
    worker.train(config.changed(steps=0), Run(tmp_path / "run"))
    tasks = config.evaluation.validation_tasks
    assert f"Validating on {tasks} held-out tasks ({tasks} of {tasks} done)" in said


def test_the_adapter_is_the_best_by_validation_not_the_last(config, tmp_path, monkeypatch):
    from polymath.training import validation

    rewards, summarise = iter([0.1, 0.9, 0.5]), validation.summarise
    monkeypatch.setattr(
        validation, "summarise", lambda rows: {**summarise(rows), "mean_reward": next(rewards)}
    )
    run = Run(tmp_path / "run")
    worker.train(config, run)
    assert run.info()["best"]["step"] == 3
    early = next(run.checkpoints.glob("step-000006*"))
    max(run.checkpoints.glob("step-*")).unlink()
    at_best = checkpoints.load_latest(early.parent)[0].weights
    stock = transformers.AutoModelForCausalLM.from_pretrained(config.model)
    loaded = dict(peft.PeftModel.from_pretrained(stock, str(run.adapter)).named_parameters())
    assert all(loaded[name].equal(weight) for name, weight in at_best.items())


def test_where_the_warm_up_stays_best_the_last_step_gets_a_row(config, tmp_path, monkeypatch):
    from polymath.training import validation

    rewards, summarise = iter([0.9, 0.1, 1.0]), validation.summarise
    monkeypatch.setattr(
        validation, "summarise", lambda rows: {**summarise(rows), "mean_reward": next(rewards)}
    )
    run = Run(tmp_path / "run")
    worker.train(config.changed(steps=3), run)
    replies = {row: [e["replies"] for e in played] for row, played in run.evaluations().items()}
    assert replies["final"] == replies["warmup"]
    assert run.evaluations()["last"][0]["policy"].endswith("after its last step")
    last = dict(load_model(str(run.last_adapter)).network.named_parameters())
    trained = checkpoints.load_latest(run.checkpoints)[0].weights
    assert all(last[name].equal(weight) for name, weight in trained.items())

    worker.resume(run, steps=4)
    assert "last" not in run.evaluations()


def test_scaled_advantages_have_unit_spread_in_their_group(config, tmp_path):
    run = Run(tmp_path / "run")
    worker.train(config.changed(steps=1, scale_advantages=True), run)
    assert stdev(e["advantage"] for e in run.episodes(1)[:8]) == pytest.approx(1, abs=0.01)


def test_the_token_limit_tightens_as_the_policy_succeeds(config, tmp_path, monkeypatch):
    monkeypatch.setattr(step_log, "TIGHTENING", ((2.0, 0.2), (1.0, None)))
    run = Run(tmp_path / "run")
    worker.train(config, run)
    assert [row["token_limit"] for row in run.metrics()[3:]] == [14, 14, 14, 14, 7, 7]


def test_the_limit_tightens_below_the_tasks_own_in_sampling_alone(config, tmp_path, monkeypatch):
    monkeypatch.setattr(step_log, "TIGHTENING", ((2.0, 0.2), (1.0, None)))
    run = Run(tmp_path / "run")
    worker.train(config.changed(tighten=False, tighten_to=5, rules="classic"), run)
    limits = [row["token_limit"] for row in run.steps()]
    assert (limits[0], limits[-1], set(limits)) == (7, 5, {5, 7})
    assert run.evaluations()["final"][0].get("token_limit") in (None, 7)
    assert all(0 <= row["strict_accuracy"] <= row["accuracy"] for row in run.steps())
    assert all("strict" in row for row in run.replays())


def test_one_validation_task_is_replayed_after_every_step(unbroken, config, tmp_path):
    replays = unbroken.replays()
    assert [row["step"] for row in replays] == list(range(7))
    (task,) = {row["task"] for row in replays}
    assert task in {task.id for task in Plan.new(config).validation}

    rarely = Run(tmp_path / "run")
    worker.train(config.changed(replay_every=4), rarely)
    assert [row["replies"] for row in rarely.replays()] == [
        replays[n]["replies"] for n in (0, 4, 6)
    ]
    assert rarely.episodes(6) == unbroken.episodes(6)


def test_an_installed_run_plays_as_tuned_while_it_exists(tiny, tmp_path):
    def tuned():
        return load_policy("tuned", get_environment("budget")).name

    ran = polymath(
        *("train", "--env", "budget", "--preset", "smoke", "--model", tiny("qwen2"), "--steps", 0),
        *("--warmup", "reference", "--test-tasks", 1, "--out", tmp_path / "run", "--install"),
    )
    assert (ran.code, tuned()) == (0, f"{tiny('qwen2')} tuned for budget"), ran.err
    assert tmp_path / "run" in [run.path for run in runs_behind(["tuned"])]
    shutil.rmtree(tmp_path / "run")
    assert "SmolLM2" in tuned()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--env", "math", "--warmup", "protocol"), "has no novice"),
        (("--env", "math", "--warmup", "drills"), "has no drills"),
        (("--env", "prd", "--tighten", "--tighten-to", 20), "cannot also end"),
        (("--env", "math", "--thinking", "--install"), "Leave --install out"),
    ],
)
def test_flags_that_cannot_work_are_refused(flags, cause, tmp_path):
    ran = polymath("train", *flags, "--out", tmp_path / "run")
    assert (ran.code, cause in ran.err) == (2, True), ran.err


@pytest.mark.parametrize(("architecture", "path"), [("qwen2", "fast"), ("gemma", "plain")])
@pytest.mark.slow
def test_another_model_trains_on_several_turns_and_reloads(tiny, tmp_path, architecture, path):
    model = tiny(architecture)
    ran = polymath(
        *("train", "--env", "prd", "--preset", "smoke", "--model", model),
        *("--steps", 1, "--turn-limit", 4, "--group-size", 2, "--test-tasks", 1),
        *("--validation-tasks", 1, "--replay-every", 0),
        *("--token-limit", 64),  # a small vocabulary takes more tokens
        *("--warmup-learning-rate", 0.05, "--out", tmp_path / "run", "--json"),
    )
    assert ran.code == 0, ran.err
    assert set(ran.lines[0]["results"]["rows"]) >= {"base", "warmup", "final"}
    run = Run(tmp_path / "run")
    assert run.info()["path"].startswith(path)
    assert all(len(episode["replies"]) == 4 for episode in run.episodes(1))
    env = get_environment("prd")
    replies = []
    for spec in (f"run:{run.path}", f"hf:{run.adapter}", f"hf:{model}"):
        episode = Episode(env, env.examples[0])
        episode.limits = replace(episode.limits, turns=1)
        play([episode], load_policy(spec, env))
        replies.append(episode.turns[0].reply)
    assert replies[0] == replies[1] != replies[2]


def test_an_adapter_can_be_trained_further(unbroken, config, tmp_path):
    run = Run(tmp_path / "run")
    worker.train(config.changed(model=str(unbroken.adapter), warmup_steps=0, steps=0), run)
    ours, theirs = (dict(load_model(str(r.adapter)).network.state_dict()) for r in (run, unbroken))
    assert all(ours[name].equal(weight) for name, weight in theirs.items())


def test_a_run_keeps_its_own_copy_of_a_task_file_and_its_weights(tiny, tmp_path):
    tasks, run = tmp_path / "mine.jsonl", Run(tmp_path / "run")
    tasks.write_text(jsonl(*({"question": f"What is {n} + 1?", "answer": n + 1} for n in range(9))))
    weights = dict.fromkeys(get_environment("budget").weights, 1)
    arguments = ("--env", "budget", "--preset", "smoke", "--model", tiny(), "--token-limit", 40)
    own = ("--tasks", tasks, "--weights", json.dumps(weights), "--steps", 0, "--out", run.path)
    assert polymath("train", *arguments, *own).code == 0
    tasks.unlink()
    assert polymath("train", "--resume", run.path, "--steps", 1).code == 0
    assert run.episodes(1)[0]["question"].endswith("+ 1?")
    assert run.episodes(1)[0]["weights"]["efficiency"] == pytest.approx(1 / 6)


def test_a_run_whose_gold_cannot_win_never_starts(tmp_path):
    with pytest.raises(InputError, match=r"gold reply loses .* such as train-\d+: The turn limit"):
        worker.train(configure("prd", token_limit=10), Run(tmp_path / "run"))
    assert not (tmp_path / "run").exists()


def test_a_limit_that_no_example_fits_is_named_as_the_cause(config, tmp_path):
    with pytest.raises(InputError, match="higher token limit"):
        worker.train(config.changed(token_limit=1), Run(tmp_path / "run"))


def test_the_warm_up_learns_from_the_first_right_sentences_of_the_models_own_answer():
    env = get_environment("budget")
    task = env.read_task({"question": "Who wrote Emma?", "answer": "Jane Austen"})
    said = "Emma is a novel. Jane Austen wrote it. She was born in 1775. She lived in"
    shortened = demonstrations._first_correct_start(replayed(env, task, [said]))
    reply = "<budget>60</budget><answer>Emma is a novel. Jane Austen wrote it.</answer>"
    assert (shortened.turns[0].reply, shortened.turns[0].tokens) == (reply, 24)


def test_a_folder_with_other_files_is_left_alone(config, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        worker.train(config, Run(tmp_path))


def test_a_judge_that_keeps_failing_stops_the_run_and_scores_nothing(config, tmp_path, monkeypatch):
    run = Run(tmp_path / "run")

    def verdict(_):
        return 401 if run.validation_file.exists() and run.validations() else "Yes, it is."

    with ChatServer(verdict) as judge:
        monkeypatch.setenv("POLYMATH_JUDGE_URL", judge.url)
        with pytest.raises(ScoringError, match=r"kept failing.*401"):
            worker.train(config.changed(judge="llm"), run)
    assert run.status() == "failed"
    assert len(run.metrics()) == config.warmup.steps + grpo.FAILING_STEPS - 1
    errors = [episode for episode in run.episodes(1) if episode["outcome"] == "error"]
    assert errors
    assert all(episode["reward"] is None and episode["advantage"] == 0 for episode in errors)


@pytest.mark.parametrize("env", ["math", "sql"])
@pytest.mark.slow
def test_separate_outages_of_a_tool_do_not_end_a_run(env, tiny, tmp_path, monkeypatch):
    sample = grpo.sample_groups

    def flaky(job, stage, pool):
        rollout = sample(job, stage, pool)
        if job.state.steps % 2:
            return rollout
        lost = [replace(score, reward=None) for score in rollout.scores[1:]]
        return replace(rollout, scores=[rollout.scores[0], *lost])

    monkeypatch.setattr(grpo, "sample_groups", flaky)
    run = Run(tmp_path / "run")
    small = {"group_size": 2, "validation_tasks": 1, "test_tasks": 1, "replay_every": 0}
    worker.train(configure(env, "smoke", model=tiny(), steps=2 * grpo.FAILING_STEPS, **small), run)
    assert run.status() == "finished"
    assert sum(line.get("errors", 0) >= 0.5 for line in run.metrics()) == grpo.FAILING_STEPS


def test_figures_reach_tensorboard(config, tmp_path):
    run = Run(tmp_path / "run")
    worker.train(config.changed(steps=3, report_to=("tensorboard",)), run)
    events = EventAccumulator(str(next(run.path.rglob("events.out.*")))).Reload()
    logged = [event.value for event in events.Scalars("train/accuracy")]
    assert logged == pytest.approx([row["accuracy"] for row in run.metrics()[3:]])
    assert events.Scalars("train/validation/strict_accuracy")
