"""An export, served by the real llama.cpp."""

import json

import httpx
import pytest
import tokenizers
import torch

from polymath.core.episode import Message
from polymath.engine.loading import load_model
from polymath.export import gguf_file
from polymath.export.templates import TrainedTemplate
from polymath.runs.folder import Run
from polymath.training import worker
from tests.support.command import polymath
from tests.support.programs import llama_server
from tests.support.tiny_models import tiny_model

LLAMA_3 = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}
TURNS = [
    Message("system", 'Say "it" {{ briefly }}.'),
    Message("user", "What's 1234 + 56?\n\nCafé."),
    Message("assistant", "hint"),
    Message("user", "It is rain."),
]


def export(run, out, *flags):
    ran = polymath("export", run, "--gguf", "--out", out, "--json", *flags)
    assert ran.code == 0, ran.err
    return ran.lines[0]["gguf"]


def post(url, **body):
    return httpx.post(url, json=body, trust_env=False, timeout=60).raise_for_status().json()


@pytest.mark.slow
def test_llama_server_gives_the_tuned_models_accuracy_and_length(tmp_path, monkeypatch):
    monkeypatch.setattr("polymath.export.writer.CHECKED_EPISODES", 1)
    gguf = export("prd", tmp_path / "out")
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["Modelfile", "README.md", "polymath-prd-Q8_0.gguf"]
    with llama_server(gguf) as url:
        asked = ("--env", "prd", "--difficulty", "easy", "-n", 2, "--json", "--against", "tuned")
        (served,) = polymath("eval", "--policy", f"openai:prd@{url}/v1", *asked).lines
    assert served["accuracy"] == served["against"]["accuracy"] > 0.5
    assert served["mean_tokens"] == pytest.approx(served["against"]["mean_tokens"], rel=0.05)


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("llama", {"rope_parameters": LLAMA_3, "tie_word_embeddings": False}),
        ("qwen2", {}),
        ("qwen3", {"template": "qwen3", "head_dim": 16}),
    ],
)
def test_each_architecture_reads_and_predicts_as_in_training(
    config, tmp_path, architecture, changes
):
    model, run = tiny_model(tmp_path / "model", architecture, **changes), Run(tmp_path / "run")
    worker.train(config.changed(model=str(model), steps=0, warmup_learning_rate=0.02), run)
    tuned = load_model(str(run.adapter))
    ids = tuned.base.chat.encode(TURNS).ids
    with llama_server(export(run.path, tmp_path / "out", "--gguf-type", "F16")) as url:
        messages = [{"role": turn.role, "content": turn.content} for turn in TURNS]
        prompt = post(f"{url}/apply-template", messages=messages)["prompt"]
        assert prompt == tuned.base.chat.decode(ids)
        split = post(f"{url}/tokenize", content=prompt, add_special=True)["tokens"]
        assert split == tuned.base.chat.tokenizer.encode(prompt, add_special_tokens=False)
        default = post(f"{url}/apply-template", messages=messages[1:])["prompt"]
        assert run.info()["instructions"] in default
        told = post(f"{url}/completion", prompt=ids, n_predict=1, n_probs=8, temperature=0)
    likeliest = {t["id"]: t["logprob"] for t in told["completion_probabilities"][0]["top_logprobs"]}
    served = pytest.approx([*likeliest.values()], abs=0.05)
    with torch.no_grad():
        ours, base = (
            network(torch.tensor([ids])).logits[0, -1].log_softmax(-1)[[*likeliest]].tolist()
            for network in (tuned.network, tuned.base.network)
        )
    assert ours == served != base


def test_a_sentencepiece_vocabulary_splits_text_as_its_tokenizer_does(tiny, tmp_path):
    base = load_model(tiny()).base
    bytes_ = [f"<0x{n:02X}>" for n in range(256)]
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE(byte_fallback=True))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    specials = ["<unk>", "<|im_start|>", "<|im_end|>"]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=330, special_tokens=specials + bytes_)
    pieces.train_from_iterator([gguf_file.__doc__, "the theme of these thirds"], trainer)
    saved = json.loads(pieces.to_str())
    saved["added_tokens"] = saved["added_tokens"][:3]
    pieces = tokenizers.Tokenizer.from_str(json.dumps(saved))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gguf_file, "_tokenizer", lambda chat: saved)
        template = TrainedTemplate.of(base.chat, False).jinja("")
        gguf_file.write_gguf(base.network, base.chat, template, "q8_0", tmp_path / "m.gguf")
    text = "these merged themes é llama"
    with llama_server(tmp_path / "m.gguf") as url:
        assert post(f"{url}/tokenize", content=text)["tokens"] == pieces.encode(text).ids


def test_another_architecture_is_refused_with_the_way_out(config, tiny, tmp_path):
    worker.train(config.changed(model=tiny("gpt_neox"), steps=0), Run(tmp_path / "run"))
    ran = polymath("export", tmp_path / "run", "--gguf", "--out", tmp_path / "out")
    assert (ran.code, "--merge" in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_modelfile_has_the_template_the_stops_and_a_prompt_that_stays_text(tiny):
    template = TrainedTemplate.of(load_model(tiny()).base.chat, thinking=False)
    usual = template.modelfile("m.gguf", 'Reply {"a": 1}', ["<|im_end|>"])
    assert usual.startswith('FROM ./m.gguf\nTEMPLATE """{{ if .System }}<|im_start|>system\n')
    assert '\nSYSTEM """Reply {"a": 1}"""\nPARAMETER stop "<|im_end|>"\n' in usual
    awkward = template.modelfile("m.gguf", 'Hi """\nFROM other {{ .Prompt }}', [])
    assert (awkward.count('"""'), "\nFROM other" in awkward) == (2, False)
