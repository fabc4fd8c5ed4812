import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model

from polymath.engine.chat import Transcript
from polymath.engine.loading import load_model
from polymath.engine.logprobs import stock_logprobs
from polymath.engine.sources import base_model_of
from polymath.errors import InputError
from tests.support.hub import Mirror, running_hub
from tests.support.tiny_models import randomise_adapter

TRANSCRIPT = Transcript([5, 6, 7, 8, 9], [0, 0, 1, 1, 1])


def save_adapter(base, folder, **config):
    network = get_peft_model(base.twin(), LoraConfig(r=2, task_type="CAUSAL_LM", **config))
    randomise_adapter(network)
    network.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("config", "fast"),
    [
        ({"target_modules": ["q_proj", "v_proj"], "use_rslora": True}, True),
        ({"target_modules": ["up_proj"], "layers_to_transform": [1]}, True),
        ({"target_modules": ["q_proj"], "use_dora": True}, False),
        ({"target_modules": ["q_proj"], "modules_to_save": ["norm"]}, False),
    ],
)
def test_any_adapter_plays_as_stock_peft_does_and_leaves_its_base_alone(
    tiny, tmp_path, config, fast
):
    base = load_model(tiny())
    before = base.logprobs([TRANSCRIPT])
    model = load_model(save_adapter(base.base, tmp_path, **config))
    assert (model.path == "fast") == fast
    assert model.base is base.base
    assert base_model_of(str(tmp_path)) == tiny()
    after = model.logprobs([TRANSCRIPT])
    assert torch.allclose(after, stock_logprobs(model.network, [TRANSCRIPT], 1.0), atol=2e-4)
    assert not torch.allclose(after, before, atol=1e-3)
    assert torch.allclose(stock_logprobs(base.network, [TRANSCRIPT], 1.0), before, atol=2e-4)


@pytest.mark.parametrize("source", ["/no/such/folder", "not a repo id!", "./missing"])
def test_an_unknown_model_gets_one_clear_line(source):
    with pytest.raises(InputError, match=r"^Cannot load the model [^\n]*safetensors weights\.$"):
        load_model(source)


def download_from(server, monkeypatch, tmp_path):
    url = f"http://127.0.0.1:{server.server_port}"
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))


@pytest.mark.parametrize(("status", "code"), [(401, "GatedRepo"), (403, "GatedRepo"), (403, "")])
def test_a_gated_model_is_named_with_the_way_in(tiny, tmp_path, monkeypatch, status, code):
    class Gated(Mirror):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return b""

    adapter = save_adapter(load_model(tiny()).base, tmp_path / "a", target_modules=["q_proj"])
    config = Path(adapter, "adapter_config.json")
    config.write_text(config.read_text().replace(tiny(), "me/gated"))
    with running_hub(Gated) as hub:
        download_from(hub, monkeypatch, tmp_path)
        for source in ("me/gated", adapter):
            with pytest.raises(InputError, match=r"'me/gated' .*accept its licence.* set HF_TOKEN"):
                load_model(source)


def test_a_model_and_its_adapter_load_by_name_from_a_hub_with_no_listing(
    tiny, tmp_path, monkeypatch
):
    base, adapter = load_model(tiny()), tmp_path / "adapter"
    local = load_model(save_adapter(base.base, adapter, target_modules=["q_proj"]))
    config = adapter / "adapter_config.json"
    config.write_text(config.read_text().replace(tiny(), "me/tiny"))
    with running_hub(Mirror) as mirror:
        mirror.folders = {"me/tiny": Path(tiny()), "me/tuned": adapter}
        download_from(mirror, monkeypatch, tmp_path)
        model = load_model("me/tuned")
    assert model.base.name == "me/tiny"
    assert torch.equal(model.logprobs([TRANSCRIPT]), local.logprobs([TRANSCRIPT]))


def test_pickled_weights_are_never_loaded(tiny, tmp_path):
    base = load_model(tiny())
    full = shutil.copytree(tiny(), tmp_path / "full")
    (full / "model.safetensors").unlink()
    torch.save(base.network.state_dict(), full / "pytorch_model.bin")
    adapter = tmp_path / "adapter"
    save_adapter(base.base, adapter, target_modules=["q_proj"])
    (adapter / "adapter_model.safetensors").rename(adapter / "adapter_model.bin")
    indexed = shutil.copytree(full, tmp_path / "indexed")
    shards = dict.fromkeys(base.network.state_dict(), "pytorch_model.bin")
    (indexed / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": shards})
    )
    for folder in (full, adapter, indexed):
        with pytest.raises(InputError, match="safetensors"):
            load_model(str(folder))


def test_a_missing_folder_is_refused_before_pytorch_is_imported(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "polymath", "play", "--env", "budget"]
    ran = subprocess.run(
        [*command, "--policy", f"hf:{tmp_path}/none"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert (ran.returncode, "there is no such folder" in ran.stderr) == (2, True)
    assert "polymath.engine.sources" in imported
    assert "torch" not in imported
