"""The length term, redrawn groups, the choice of a checkpoint and the kinds of warm-up."""

from itertools import chain
from types import SimpleNamespace

import pytest
import torch
import transformers

from polymath.results.run_report import about_warmup
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.runs.stopping import StopSignal
from polymath.runs.storage import read_lines
from polymath.training import learner, worker
from polymath.training.demonstrations import demonstrations
from polymath.training.plan import Plan, create
from polymath.training.seal.writer import edit_demonstrations
from polymath.training.stages import open_job
from polymath.training.validation import is_best
from tests.support.command import jsonl, polymath


def test_the_reward_that_trains_is_the_one_that_validates_and_is_saved(redrawn):
    sampled = [redrawn.episodes(step) for step in (1, 2, 3)]
    played = [*chain(*sampled), *redrawn.evaluations()["final"], *redrawn.replays()]
    assert {episode["length_weight"] for episode in played} == {0.2}
    costs = {(e["outcome"], e["components"].get("length", 0) < 0) for e in played if e["tokens"]}
    assert {("correct", True), ("wrong", False)} <= costs
    assert costs.isdisjoint({("correct", False), ("wrong", True)})
    groups = [[e for e in step if e["group"] == n] for step in sampled for n in range(12)]
    taught = [group for group in groups if group and group[0]["advantage"]]
    assert taught
    for group in taught:
        wrong = sum(e["outcome"] != "correct" for e in group) / 2
        first, second = (e["reward"] - wrong * e["components"].get("length", 0) for e in group)
        assert group[0]["advantage"] == pytest.approx((first - second) / 2, abs=1e-4)


def test_a_checkpoint_does_not_win_by_tokens_once_it_has_given_up_accuracy():
    first, near, far = (
        {"accuracy": a, "reward": r} for a, r in ((0.5, 0.4), (0.49, 0.42), (0.475, 0.44))
    )
    assert is_best(near, first, [first], 0.02)
    assert not is_best(far, near, [first, near], 0.02)  # two small losses are a large one
    assert is_best({"accuracy": 0.6, "reward": 0.3}, near, [first, near], 0.02)


@pytest.fixture(scope="module")
def redrawn(config, tiny, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("redrawn") / "run")
    changes = {"length_weight": 0.2, "redraws": 3, "group_size": 2, "groups": 3, "steps": 3}
    changes |= {"temperature": 0.1}  # so that the replies of a group are often the same
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYMATH_HOME", str(run.path.parent / "home"))
        worker.train(config.changed(model=tiny(ending=8), **changes), run)
    return run


def test_uniform_groups_are_replaced_and_still_counted(redrawn):
    sizes = []
    for line in redrawn.steps():
        episodes = redrawn.episodes(line["step"])
        taught = {episode["group"] for episode in episodes if episode["advantage"]}
        sizes.append(len(episodes))
        assert len(taught) <= 3
        assert line["groups_flat"] == pytest.approx(1 - 2 * len(taught) / len(episodes), abs=1e-4)
        assert all((e["advantage"] > 0) <= (e["outcome"] == "correct") for e in episodes)
    assert max(sizes) > 6
    assert min(line["groups_flat"] for line in redrawn.steps()) < 1


@pytest.mark.parametrize(
    ("architecture", "shape", "rate"),
    [
        ("qwen2", (151936, 896, 4864, 24, 14, 2), 5e-4),  # Qwen2.5-0.5B
        ("llama", (49152, 960, 2560, 32, 15, 5), 1e-3),  # SmolLM2-360M
    ],
)
def test_the_warm_up_rate_is_lower_from_qwens_size_up(architecture, shape, rate):
    names = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers")
    sizes = dict(zip((*names, "num_attention_heads", "num_key_value_heads"), shape, strict=True))
    config = transformers.AutoConfig.for_model(architecture, **sizes, tie_word_embeddings=True)
    with torch.device("meta"):
        network = transformers.AutoModelForCausalLM.from_config(config)
    model = SimpleNamespace(base=SimpleNamespace(network=network))
    assert [learner.warmup_rate(model, given) for given in (1e-3, 1e-4)] == [rate, 1e-4]


@pytest.mark.parametrize(
    ("flags", "rate"), [((), 5e-4), (("--warmup-learning-rate", 1.5e-3), 1.5e-3)]
)
def test_a_large_model_that_is_named_gets_its_rate_unless_one_is_given(
    tiny, tmp_path, monkeypatch, flags, rate
):
    monkeypatch.setattr(learner, "_LARGE_MODEL", 1000)
    small = ("--env", "lottery", "--preset", "smoke", "--steps", 0, "--model", tiny())
    ran = polymath("train", *small, *flags, "--token-limit", 14, "--out", tmp_path / "run")
    assert ran.code == 0, ran.err
    assert Run(tmp_path / "run").config().warmup.learning_rate == rate


def test_a_flag_that_another_would_void_is_refused_but_a_saved_run_resumes(config, tmp_path):
    config = config.changed(steps=1, credit_by_turn=True, scale_advantages=True)
    run = Run(tmp_path / "run")
    ran = polymath(*arguments(config), "--out", run.path)
    assert (ran.code, "adds nothing" in ran.err, run.path.exists()) == (2, True, False)
    create(run, Plan.new(config))
    worker.resume(run)
    assert run.status() == "finished"


def warm_up_examples(config, folder):
    run, plan = Run(folder / "run"), Plan.new(config)
    create(run, plan)
    job = open_job(run, plan, StopSignal())
    chat = job.model.base.chat
    return job, [chat.decode(one.ids[one.prompt_length :]) for one in demonstrations(job)]


@pytest.mark.slow
def test_a_format_only_warm_up_keeps_the_real_models_wrong_and_overlong_replies(tmp_path):
    config = configure("budget", "smoke", warmup="protocol", warmup_tasks=12, token_limit=24)
    job, taught = warm_up_examples(config, tmp_path)
    assert len(taught) == 12
    assert all(reply.startswith("<budget>") and "</answer>" in reply for reply in taught)
    assert max(map(job.settings.counter.count, taught)) > 24
    assert not all(row["correct"] for row in read_lines(job.run.demonstrations_file))
    assert "taught only the format" in about_warmup(job.run)[0]


def test_on_sums_with_no_working_the_warm_up_and_seal_use_the_models_own(tiny, tmp_path):
    rows = [{"question": f"What is {n} plus {n + 1}?", "answer": 2 * n + 1} for n in range(2, 22)]
    (tmp_path / "sums.jsonl").write_text(jsonl(*rows))
    own = {"tasks": str(tmp_path / "sums.jsonl"), "model": tiny(), "token_limit": 12}
    job, _ = warm_up_examples(configure("math", "smoke", **own), tmp_path)
    assert {row["source"] for row in read_lines(job.run.demonstrations_file)} == {"own"}

    job.run.demonstrations_file.unlink()
    job.config = job.config.changed(method="seal")
    lessons = [job.model.base.chat.decode(one.ids) for one in edit_demonstrations(job)]
    written = [row["replies"][0].strip() for row in read_lines(job.run.demonstrations_file)]
    assert all(any(reply and reply in lesson for reply in written) for lesson in lessons)
    assert "edits of phase 1's solutions" in job.run.info()["notes"][-1]


@pytest.mark.parametrize("warmup", ["usual", "sampled"])
def test_reference_answers_fill_in_the_class_that_a_real_model_misses(tmp_path, warmup):
    # Nothing in a question tells the classes apart, so examples in the prompt cannot give one away.
    answers = ["Paris"] * 14 + ["Zorblat"] * 7
    rows = [
        {"question": f"{n}. What is the capital of France?", "answer": answer}
        for n, answer in enumerate(answers)
    ]
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    own = {"tasks": str(tmp_path / "rows.jsonl"), "reply_format": "plain", "token_limit": 10}
    config = configure("budget", "smoke", warmup=warmup, warmup_tasks=21, **own)
    job, taught = warm_up_examples(config, tmp_path)
    plan, sampled = job.plan, read_lines(job.run.demonstrations_file)
    assert {row["source"] for row in sampled} == {"own"}
    assert not all(row["correct"] for row in sampled)
    keys = [plan.env.answer_key(task) for task in plan.train]
    common, rare = keys.count("Paris"), keys.count("Zorblat")
    assert 0 < rare < common
    counts = [sum(word in reply for reply in taught) for word in ("Paris", "Zorblat")]
    assert counts == [common, rare * min(3, round(common / rare))]  # the rarer one is repeated
