import json
import re

import pytest
import torch
import transformers

from polymath.engine.loading import load_model
from polymath.engine.sources import base_model_of
from polymath.errors import PolymathError
from polymath.training import export as exporting
from tests.support.command import polymath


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
    usage = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    names = {"FOLDER_OR_REPO": str(out)}
    exec(usage, names)
    assert names["reply"][0]["generated_text"][-1]["role"] == "assistant"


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
