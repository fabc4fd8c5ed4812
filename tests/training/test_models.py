"""Whole runs on other kinds of model: reduced precision, thinking, and a mixture of experts."""

import json
from unittest import mock

import pytest
import transformers

from polymath.core.episode import Episode, Message
from polymath.core.prompting import THINKING_TOKENS, Prompting
from polymath.core.task import Settings
from polymath.engine.loading import load_model
from polymath.envs import get_environment
from polymath.policies.resolve import load_policy
from polymath.results.evaluation import evaluate
from polymath.results.records import to_record
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.runs.recipe import Recipe
from polymath.training import stages, worker
from polymath.training.trainer import LeanGRPOTrainer
from tests.engine.test_precision import needs_int8
from tests.support.command import jsonl, polymath
from tests.support.tiny_models import WIDE
from tests.training.test_recovery import assert_same, interrupt

TALK = [Message("system", "Be brief."), Message("user", "Is it late?")]


def trained(config, folder):
    worker.train(config, run := Run(folder))
    return run


def grpo_steps(run):
    return [row for row in run.metrics() if row["stage"] == "grpo"]


@needs_int8
def test_a_run_in_int8_records_it_and_resumes_to_the_same_adapter(
    config, tiny, tmp_path, monkeypatch
):
    config = config.changed(model=tiny(**WIDE), learning_rate=1e-3)
    unbroken = trained(config, tmp_path / "unbroken")
    assert unbroken.info()["kernels"]["sampling"] == "int8"
    assert all(0 < row["sampler_gap"] < 0.1 for row in grpo_steps(unbroken))
    with monkeypatch.context() as patch:
        interrupt(patch, LeanGRPOTrainer, "update", 4)
        run = trained(config, tmp_path / "run")
    assert run.status() == "stopped"
    worker.resume(run)
    assert_same(run, unbroken)
    assert not run.info()["notes"]


def test_a_run_that_moves_to_another_processor_goes_on_and_says_so(config, tiny, tmp_path):
    run = trained(config.changed(model=tiny(**WIDE), steps=1), tmp_path / "run")
    with mock.patch.object(stages, "processor", return_value="Other (arm64)"):
        worker.resume(run, steps=2)
    (note,) = run.info()["notes"]
    assert (run.status(), len(grpo_steps(run))) == ("finished", 2)
    assert "to Other (arm64)" in note


def test_a_run_saved_without_a_precision_is_exact_and_plays_so(config, tiny, tmp_path):
    saved = config.changed(model=tiny(**WIDE), steps=1).to_json()
    assert saved.pop("precision") == "auto"
    run = trained(Recipe.from_json(saved), tmp_path / "run")
    assert run.info()["kernels"]["sampling"] == "float32"
    assert "sampler_gap" not in grpo_steps(run)[0]
    played = ["eval", "--env", "lottery", "--policy", f"run:{run.path}", "-n", 1, "--json"]
    assert polymath(*played).lines[0]["precision"] == "exact"
    assert polymath(*played, "--precision", "auto").lines[0]["precision"] == "auto"


def test_a_mixture_of_experts_trains(config, tiny, tmp_path):
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    run = trained(config.changed(model=tiny("qwen3_moe", **experts), steps=2), tmp_path / "run")
    assert run.info()["path"] == "plain (the architecture is qwen3_moe)"
    assert any(row["rows_skipped"] < 1 for row in grpo_steps(run))


def test_a_template_that_writes_the_date_gets_the_same_one_every_day(tiny):
    chat = load_model(tiny(template="llama3_2")).base.chat
    assert "Today Date: 26 Jul 2024" in chat.decode(chat.encode(TALK).ids)


@pytest.mark.parametrize("template", ["qwen3", "qwen3_thinking_2507", "deepseek_r1_distill"])
@pytest.mark.parametrize("thinking", [False, True])
def test_the_switch_gives_the_prompt_of_the_real_template(tiny, template, thinking):
    chat = load_model(tiny("qwen3", template=template)).base.chat
    talk = [{"role": message.role, "content": message.content} for message in TALK]
    stock = chat.tokenizer.apply_chat_template(
        talk, add_generation_prompt=True, enable_thinking=thinking
    )
    no_switch = template != "qwen3" and not thinking
    closing = chat.tokenizer.encode("\n</think>\n\n") if no_switch else []
    assert chat.can_think
    assert chat.decode(chat.encode(TALK, thinking).ids) == chat.decode(stock["input_ids"] + closing)


@pytest.mark.parametrize(
    ("template", "written", "outcome", "thought"),
    [
        ("qwen3", "<think>\nRome? No.\n</think>\n\n{}", "correct", True),
        ("qwen3", "<think>\n{}", "empty", True),
        ("qwen3", "{}", "correct", False),
        ("qwen3_thinking_2507", "Rome? No.\n</think>\n\n{}", "correct", True),
        ("qwen3_thinking_2507", "{}", "empty", True),
    ],
)
def test_thinking_is_counted_and_is_never_the_answer(tiny, template, written, outcome, thought):
    chat = load_model(tiny("qwen3", template=template)).base.chat
    env = Prompting("plain", thinking=True).applied_to(get_environment("budget"))
    episode = Episode(env, task := env.tasks("train")[0])
    answer = task.key.answer[0]
    episode.step(chat.reply(chat.tokenizer.encode(written.format(answer)), thinking=True))
    record = to_record(episode, "tiny")
    assert record["outcome"] == outcome
    assert record["token_limit"] > THINKING_TOKENS
    assert (record["thinking_tokens"] > 0) == thought
    said = episode.settings.counter.count(answer) * (outcome == "correct")
    assert record["tokens"] == record["thinking_tokens"] + said


def test_a_written_reply_closes_the_thinking_that_the_template_opened(tiny):
    chat = load_model(tiny("qwen3", template="qwen3_thinking_2507")).base.chat
    text = chat.decode(chat.encode([*TALK, Message("assistant", "No.")], True).ids)
    assert text.endswith("<think>\n\n</think>\n\nNo.")


@pytest.mark.parametrize("thinking", [False, True])
def test_the_switch_is_kept_by_the_run_its_player_and_its_export(config, tiny, tmp_path, thinking):
    changes = {"model": tiny("qwen3", template="qwen3"), "token_limit": 7, "steps": 1}
    run = trained(config.changed(thinking=thinking, **changes), tmp_path / "run")
    assert (run.info()["path"], run.config().problem.thinking) == ("fast", thinking)
    assert run.episodes(1)[0].get("thinking", False) == thinking
    played = ["--policy", f"run:{run.path}", "-n", 1, "--token-limit", 7, "--json"]
    (line,) = polymath("eval", "--env", "lottery", *played).lines
    assert (line["thinking"], "mean_thinking_tokens" in line) == (thinking, thinking)

    (report,) = polymath("export", run.path, "--out", tmp_path / "out", "--json").lines
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    asked = [{"role": "user", "content": "Hi"}]
    prompt = tokenizer.apply_chat_template(asked, add_generation_prompt=True, tokenize=False)
    assert (report["thinking"], "</think>" not in prompt) == (thinking, thinking)
    assert f'"thinking": {json.dumps(thinking)}' in (tmp_path / "out" / "README.md").read_text()


def test_a_model_that_cannot_think_is_refused(tiny, tmp_path):
    ran = polymath(
        "train", "--env", "math", "--thinking", "--model", tiny(), "--out", tmp_path / "a"
    )
    assert (ran.code, "is not a thinking model" in ran.err) == (2, True)


def test_a_rival_that_cannot_think_plays_without(tiny, caplog):
    env = Prompting(thinking=True).applied_to(get_environment("budget"))
    episode = Episode(env, env.tasks("test")[0], Settings(token_limit=2))
    assert load_policy(f"hf:{tiny()}", env).reply([episode])[0].token_ids
    assert "plays without thinking" in caplog.text


@needs_int8
def test_each_batch_of_an_evaluation_starts_from_an_empty_cache(tiny):
    env = get_environment("budget")

    def computed(tasks):
        policy = load_policy(f"hf:{tiny(**WIDE)}", env)
        list(evaluate(env, policy, tasks, Settings(token_limit=2), batch=1))
        return policy._sampler.cache.computed

    first, second = env.tasks("test")[:2]
    assert computed([first, second]) == computed([first]) + computed([second])


def test_a_runs_command_names_exact_precision_whatever_the_default(monkeypatch):
    monkeypatch.setenv("POLYMATH_PRECISION", "exact")
    assert arguments(configure("math"))[-2:] == ["--precision", "exact"]


def test_a_thinking_run_warms_up_on_its_own_replies_and_its_command_repeats_it():
    config = configure("math", thinking=True)
    assert (config.warmup.source, "--thinking" in arguments(config)) == ("sampled", True)
    assert "usual" in arguments(config.changed(warmup="usual"))


def test_a_decision_on_a_thinking_model_tries_it_with_thinking_off(tiny, tmp_path):
    rows = ({"question": f"Is {n} odd?", "answer": ("No", "Yes")[n % 2]} for n in range(60))
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    changes = {"model": tiny("qwen3", template="qwen3"), "tasks": str(tmp_path / "rows.jsonl")}
    changes |= {"reply_format": "plain", "token_limit": 6, "steps": 0, "warmup_tasks": 2}
    run = trained(
        configure("budget", "smoke", thinking=True, decide=True, **changes), tmp_path / "r"
    )
    tried = [
        json.loads(run.prompt_file(name).read_text().split("\n")[0])
        for name in ("brief", "no_thinking")
    ]
    assert [record.get("thinking") for record in tried] == [True, None]
