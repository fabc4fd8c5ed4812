import contextlib
import json
import re
from dataclasses import replace

import pytest
import torch
import transformers
from transformers import GenerationConfig

from polymath.core.episode import Message
from polymath.engine.loading import load_model
from polymath.engine.sources import base_model_of
from polymath.errors import PolymathError
from polymath.runs.config import configure
from polymath.runs.folder import Run
from polymath.training import export as exporting
from polymath.training import worker
from tests.support.command import polymath
from tests.support.tiny_models import tiny_model


@pytest.mark.parametrize("merge", [[], ["--merge"]])
def test_an_export_plays_as_the_policy_does_in_stock_transformers(unbroken, tmp_path, merge):
    out = tmp_path / "out"
    ran = polymath("export", unbroken.path, "--out", out, "--json", *merge)
    assert ran.code == 0, ran.err
    assert not ran.lines[0]["same_as_base"]
    assert (out / "model.safetensors").exists() == bool(merge)
    ids, policy = torch.tensor([[1, 500, 600, 700]]), load_model(str(unbroken.adapter))
    stock = transformers.AutoModelForCausalLM.from_pretrained(out, dtype=torch.float32)
    assert torch.allclose(stock(ids).logits, policy.network(ids).logits, atol=1e-3)
    assert not torch.allclose(stock(ids).logits, policy.base.network(ids).logits, atol=1e-2)
    assert base_model_of(str(out)) == unbroken.config().model

    card = (out / "README.md").read_text()
    assert all(part in card for part in ("Answer the riddle.", "Warm-up only", '"learning_rate"'))
    assert str(tmp_path.parent) not in card
    assert len({path.stat().st_mode for path in (*out.iterdir(), unbroken.info_file)}) == 1


def snippet_of(out):
    """What the card's code leaves, once it has run as written."""
    names = {}
    with contextlib.chdir(out):
        exec(re.search(r"```python\n(.*?)```", (out / "README.md").read_text(), re.S)[1], names)
    return names


@pytest.mark.parametrize(("architecture", "template"), [("qwen2", None), ("qwen3", "qwen3")])
def test_the_cards_snippet_gives_each_reply_that_eval_saw(config, tmp_path, architecture, template):
    model = tiny_model(tmp_path / "model", architecture, template=template)
    GenerationConfig(repetition_penalty=3.0, do_sample=True).save_pretrained(model)
    run = Run(tmp_path / "run")
    worker.train(replace(config, model=str(model), steps=0, warmup_learning_rate=1e-4), run)
    exporting.export(run, tmp_path / "out")
    names, seen = snippet_of(tmp_path / "out"), run.evaluations()["final"][0]
    assert names["reply"][0]["generated_text"][-1]["content"] == seen["replies"][0]

    chat = load_model(str(run.adapter)).base.chat
    turns = [*names["messages"], {"role": "assistant", "content": "hint"}]
    turns.append({"role": "user", "content": "It is rain."})
    asked = names["chat"].tokenizer.apply_chat_template(turns, add_generation_prompt=True)
    trained = chat.encode([Message(**turn) for turn in turns]).ids
    assert chat.decode(asked["input_ids"]) == chat.decode(trained)


def test_a_card_has_the_decision_and_a_failed_audit_and_quotes_rows_only_if_asked(tiny, tmp_path):
    rows = "".join(f"Where is zebra {n}?,{'Kiosk' if n % 2 else 'Wharf'}\n" for n in range(60))
    (tmp_path / "mine.csv").write_text(f"question,answer\n{rows}")
    own = {"tasks": str(tmp_path / "mine.csv"), "reply_format": "plain", "token_limit": 8}
    config = configure("budget", "smoke", model=tiny(), steps=0, decide=True, test_tasks=12, **own)
    audit = {"passed": False, "verdict": "3 of 90 attacks were paid."}
    warnings = ["The audit failed, such as on “Where is zebra 7?”. The answer is Kiosk."]
    run = Run(tmp_path / "run")
    worker.train(config, run, prepared={"preparation": {"audit": audit, "warnings": warnings}})
    cards = []
    for out, flags in ((tmp_path / "quiet", []), (tmp_path / "quoting", ["--quote-rows"])):
        assert polymath("export", run.path, "--out", out, *flags).code == 0
        cards.append((out / "README.md").read_text())
        assert run.info()["decision"]["summary"][:20] in cards[-1]
        assert all(text in cards[-1] for text in (audit["verdict"], "The audit failed, such"))
    assert [bool(re.search("zebra|Kiosk|Wharf", card)) for card in cards] == [False, True]


def test_an_export_that_behaves_like_the_base_model_is_not_kept(unbroken, tmp_path, monkeypatch):
    from peft.tuners.lora import LoraModel

    monkeypatch.setattr(LoraModel, "merge_and_unload", LoraModel.unload)
    with pytest.raises(PolymathError, match="differs from the trained policy"):
        exporting.export(unbroken, tmp_path / "out", merge=True)
    assert not list(tmp_path.glob("*out*"))


def test_a_folder_with_files_is_not_overwritten(unbroken, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    ran = polymath("export", unbroken.path, "--out", tmp_path)
    assert (ran.code, "not an empty folder" in ran.err) == (2, True)


def test_a_push_uploads_the_checked_folder_to_a_private_repo(unbroken, tmp_path, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_good")
    ran = polymath("export", unbroken.path, "--out", tmp_path / "out", "--push", "me/terse")
    assert ran.code == 0, ran.err
    created = json.loads(hub.seen["/api/repos/create"][1])
    assert created.get("private") or created["visibility"] == "private"
    lines = map(json.loads, hub.seen["/api/models/me/terse/commit/main"][1].splitlines())
    uploaded = {line["value"]["path"] for line in lines if line["key"] == "file"}
    assert uploaded == {path.name for path in (tmp_path / "out").iterdir()}


def test_a_refused_push_keeps_the_export(unbroken, tmp_path, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_stale")
    ran = polymath("export", unbroken.path, "--out", tmp_path / "out", "--push", "me/terse")
    assert (ran.code, "401" in ran.err, "hf_stale" in ran.err) == (1, True, False)
    assert (tmp_path / "out" / "adapter_model.safetensors").exists()
