import contextlib
import copy
import json
import os
import re
import shlex
import signal

import gguf
import pytest
import torch
import transformers
from peft import PeftModel
from transformers import GenerationConfig

from polymath.core.episode import Message
from polymath.engine.loading import load_model
from polymath.engine.model import Model
from polymath.engine.sources import base_model_of
from polymath.errors import PolymathError
from polymath.export import writer as exporting
from polymath.export.gguf_file import why_not_convertible
from polymath.runs.folder import Run
from polymath.runs.presets import configure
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
    worker.train(config.changed(model=str(model), steps=0, warmup_learning_rate=1e-4), run)
    exporting.export(run, tmp_path / "out")
    names, seen = snippet_of(tmp_path / "out"), run.evaluations()["final"][0]
    assert names["reply"][0]["generated_text"][-1]["content"] == seen["replies"][0]

    chat = load_model(str(run.adapter)).base.chat
    turns = [*names["messages"], {"role": "assistant", "content": "hint"}]
    turns.append({"role": "user", "content": "It is rain."})
    asked = names["chat"].tokenizer.apply_chat_template(turns, add_generation_prompt=True)
    trained = chat.encode([Message(**turn) for turn in turns]).ids
    assert chat.decode(asked["input_ids"]) == chat.decode(trained)
    bare = names["chat"].tokenizer.apply_chat_template(turns[1:], add_generation_prompt=True)
    assert (turns[0]["role"], bare) == ("system", asked)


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
    assert "hf upload" not in ran.err  # it would make a public repository


def test_the_command_that_repeats_an_upload_survives_a_shell(tmp_path, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_good")
    with pytest.raises(PolymathError) as failure:
        exporting.push(missing := tmp_path / "my models", "me/terse")
    command = str(failure.value).split("`")[-2]
    assert shlex.split(command) == ["hf", "upload", "me/terse", str(missing), "."]


def test_a_public_repo_is_pushed_to_only_if_that_is_asked_for(unbroken, tmp_path, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_good")
    hub.private, out = False, tmp_path / "out"
    ran = polymath("export", unbroken.path, "--out", out, "--push", "me/terse")
    assert (ran.code, "--public" in ran.err, out.exists(), hub.seen) == (2, True, False, {})
    with pytest.raises(PolymathError, match="me/terse exists and is public"):
        exporting.push(unbroken.adapter, "terse")
    assert [*hub.seen] == ["/api/repos/create"]
    ran = polymath("export", unbroken.path, "--out", out, "--push", "me/terse", "--public")
    assert (ran.code, "/api/models/me/terse/commit/main" in hub.seen) == (0, True)


@pytest.mark.parametrize(
    ("flags", "room"), [([], 100), ([], 100_000), (["--merge"], 400_000)], ids=str
)
def test_a_disk_without_room_is_one_line_and_leaves_nothing(unbroken, tmp_path, flags, room):
    """The system refuses the adapter's copy, the tokenizer and the merged weights in turn."""
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        ran = polymath("export", unbroken.path, "--out", tmp_path / "new" / "out", *flags)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (ran.code, "has free space" in ran.err, [*tmp_path.iterdir()]) == (1, True, [])


def test_sigterm_leaves_nothing(unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_play", lambda *_: os.kill(os.getpid(), signal.SIGTERM))
    usual = signal.signal(signal.SIGTERM, lambda *_: pytest.fail("the export did not listen"))
    try:
        ran = polymath("export", unbroken.path, "--out", tmp_path / "out")
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert (ran.code, [*tmp_path.iterdir()]) == (130, [])


def warmed_up(config, model, folder):
    small = {"steps": 0, "test_tasks": 1, "validation_tasks": 1, "warmup_learning_rate": 0.02}
    worker.train(config.changed(model=str(model), **small), run := Run(folder))
    return run


def test_a_policy_that_plays_in_bfloat16_is_checked_in_float32(unbroken, tmp_path, monkeypatch):
    def as_on_cuda(source):
        model = load_model(source)
        base = copy.copy(model.base)
        base.network = copy.deepcopy(base.network).to(torch.bfloat16)
        return Model(base, PeftModel.from_pretrained(base.twin(), source), "the device is cuda")

    monkeypatch.setattr(exporting, "load_model", as_on_cuda)
    assert exporting.export(unbroken, tmp_path / "out")["largest_gap"] < 1e-3


@pytest.mark.parametrize(
    "scaling", [None, {"rope_type": "linear", "factor": 4.0}], ids=["plain", "scaled"]
)
def test_a_merged_model_has_its_positions_under_their_older_keys(config, tmp_path, scaling):
    rope = {"rope_type": "default", "rope_theta": 500.0, **(scaling or {})}
    run = warmed_up(config, tiny_model(tmp_path / "model", rope_parameters=rope), tmp_path / "run")
    exporting.export(run, out := tmp_path / "out", merge=True)
    saved = json.loads((out / "config.json").read_text())
    assert (saved["rope_theta"], saved["rope_scaling"]) == (500.0, scaling)
    assert transformers.AutoConfig.from_pretrained(out).rope_parameters == rope
    assert json.loads((out / "generation_config.json").read_text())["top_k"] == 1


def test_a_gguf_export_is_greedy_where_a_request_does_not_say(unbroken, tmp_path):
    file = exporting.export(unbroken, tmp_path / "out", gguf="f16")["gguf"]
    assert gguf.GGUFReader(file).fields["general.sampling.temp"].contents() == 0
    assert "\nPARAMETER top_k 1\n" in (tmp_path / "out" / "Modelfile").read_text()


def test_a_model_that_gguf_refuses_is_known_without_its_weights(tiny):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny())
    llama, other = map(transformers.AutoConfig.for_model, ("llama", "qwen3_5"))
    assert why_not_convertible(llama, tokenizer) is None
    assert "qwen3_5" in why_not_convertible(other, tokenizer)


@pytest.mark.filterwarnings("ignore:.*adapter keys")
def test_a_qwen3_5_adapter_tunes_both_the_text_model_and_the_whole_one(config, tmp_path):
    model = tiny_model(tmp_path / "model", template="qwen3_5_nothink")  # for its tokenizer
    text = {"vocab_size": 4096, "hidden_size": 32, "intermediate_size": 48, "head_dim": 16}
    text |= {"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]}
    text |= {"num_attention_heads": 4, "num_key_value_heads": 2, "eos_token_id": 2}
    text |= {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
    text |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    shapes = transformers.AutoConfig.for_model("qwen3_5", text_config=text, vision_config=vision)
    whole = transformers.AutoModelForImageTextToText
    whole.from_config(shapes).save_pretrained(model)
    run = warmed_up(config, model, tmp_path / "run")
    exporting.export(run, out := tmp_path / "out")

    ids, policy = torch.tensor([[1, 500, 600, 700]]), load_model(str(run.adapter))
    tuned = policy.network(ids).logits
    assert not torch.allclose(tuned, policy.base.network(ids).logits, atol=1e-2)
    for network in (
        transformers.AutoModelForCausalLM.from_pretrained(out),
        PeftModel.from_pretrained(whole.from_pretrained(model), out),
        load_model(str(out)).network,
    ):
        assert torch.allclose(network(ids).logits, tuned, atol=1e-4)
