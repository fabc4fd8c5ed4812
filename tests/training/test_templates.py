"""A log's own requests, sent to the real llama.cpp, make the prompts that training made."""

import json

import httpx
import pytest
import transformers

from polymath.core.episode import Episode
from polymath.core.task import Settings
from polymath.engine.loading import load_model
from polymath.export.gguf_file import write_gguf
from polymath.export.templates import TrainedTemplate
from polymath.results.prompts import prompted
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.runs.tasks import open_saved
from polymath.training import worker
from tests.support.command import jsonl, polymath
from tests.support.programs import llama_server
from tests.training.test_gguf import export, post


def chat(number, tool, written=json.dumps):
    call = {"name": tool, "arguments": written({"item": f"Café {number}", "days": [7, 1.5]})}
    parameters = {"type": "object", "properties": {"item": {"type": "string"}}}
    declared = {"name": tool, "description": "Keep <it> & more.", "parameters": parameters}
    messages = [
        {"role": "user", "content": f"Keep Café {number} for me."},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": call}]},
        {"role": "tool", "tool_call_id": "1", "content": f'{{"due": {number}}}'},
        {"role": "assistant", "content": f"Day {number}"},
        {"role": "user", "content": f"And its shelf, after {number}?"},
        {"role": "assistant", "content": f"Shelf {number}"},
    ]
    return {"messages": messages, "tools": [{"type": "function", "function": declared}]}


@pytest.mark.parametrize("tools", [["renew"], ["renew", "hold"]], ids=["shared", "by row"])
def test_each_turn_of_a_log_is_asked_as_in_training(tiny, tmp_path, tools):
    log = [chat(number, tools[number % len(tools)]) for number in range(10, 22)]
    (tmp_path / "log.jsonl").write_text(jsonl(*log))
    asked = {"tasks": str(tmp_path / "log.jsonl"), "reply_format": "plain", "token_limit": 8}
    config = configure("budget", "smoke", model=tiny(), system_prompt="Help.", **asked)
    worker.train(config.changed(steps=0), run := Run(tmp_path / "run"))
    env, written = open_saved(run).env, load_model(tiny()).base.chat
    tasks = sorted(
        (t for t in env.all_tasks() if "Café 10" in t.question), key=lambda t: len(t.question)
    )
    trained = [written.decode(written.encode(Episode(env, t).messages).ids) for t in tasks]
    requests = [{**log[0], "messages": log[0]["messages"][:turns]} for turns in (1, 3, 5)]
    assert ("Keep <it>" in trained[0]) == (len(tools) > 1)

    polymath("export", run.path, "--out", tmp_path / "adapter")
    render = transformers.AutoTokenizer.from_pretrained(tmp_path / "adapter").apply_chat_template
    messages, offered = chat(10, tools[0], dict).values()  # transformers takes arguments as values
    assert [render(messages[:turns], offered, tokenize=False) for turns in (1, 3, 5)] == trained

    as_a_rival = Episode(env, tasks[0], prompted(env, "options", Settings())).messages
    with llama_server(export(run.path, tmp_path / "served")) as url:
        assert [post(f"{url}/apply-template", **r)["prompt"] for r in requests] == trained
        assert httpx.get(f"{url}/props", trust_env=False).json()["chat_template_caps"][
            "supports_string_content"
        ]
        told = [{"role": turn.role, "content": turn.content} for turn in as_a_rival]
        assert post(f"{url}/apply-template", messages=told)["prompt"] == trained[0]


def test_the_server_keeps_a_models_thinking_out_of_its_reply(tiny, tmp_path):
    base = load_model(tiny("qwen3", template="qwen3", head_dim=16)).base
    template = TrainedTemplate.of(base.chat, thinking=True).jinja("")
    write_gguf(base.network, base.chat, template, "f16", tmp_path / "m.gguf")
    forced = r'root ::= "<think>\nIt is even.\n</think>\n\nYes"'
    with llama_server(tmp_path / "m.gguf") as url:
        asked = [{"role": "user", "content": "Is 4 even?"}]
        (told,) = post(f"{url}/v1/chat/completions", messages=asked, grammar=forced)["choices"]
    said = told["message"]
    assert (said["content"], said["reasoning_content"].strip()) == ("Yes", "It is even.")
