"""Export a run's adapter, or a merged model, and prove that stock `transformers` plays the same."""

import copy
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import HfApi
from jinja2 import TemplateError
from peft import PeftModel

from polymath.analysis.evaluation import held_out
from polymath.core.environment import Result
from polymath.core.episode import Episode
from polymath.core.loop import play
from polymath.core.task import Settings
from polymath.engine.chat import ChatFormat, Transcript
from polymath.engine.loading import load_model
from polymath.engine.logprobs import stock_logprobs
from polymath.engine.model import Model
from polymath.engine.sources import ADAPTER_CONFIG, ADAPTER_WEIGHTS, BASE_MODEL_KEY
from polymath.envs.custom import own_reward
from polymath.errors import InputError, PolymathError, first_line
from polymath.policies.local import LocalPolicy
from polymath.runs.folder import Run
from polymath.runs.home import saved_adapter
from polymath.runs.storage import Row
from polymath.runs.tasks import open_environment
from polymath.training.gguf_file import TYPES, check_convertible, write_gguf
from polymath.training.model_card import CardOptions, model_card
from polymath.training.templates import TrainedTemplate

CHECKED_EPISODES = 4
# The largest gap in a token's log-probability that still counts as the same model.
TOLERANCE = {torch.float32: 0.005, torch.bfloat16: 0.25}


def export(
    run: Run,
    out: Path,
    merge: bool = False,
    gguf: str | None = None,
    quote_rows: bool = False,
    repo: str | None = None,
) -> Row:
    """Write `out`, which must be new or empty. Nothing is left there unless the check passes.

    `gguf` is a type of weights, for a GGUF file. `repo` is where the card says to load it from.
    """
    if gguf not in (None, *TYPES):
        raise InputError(f"--gguf-type must be one of: {', '.join(TYPES)}.")
    merge = merge or bool(gguf)
    saved_adapter(run, run.adapter)
    out = out.expanduser().resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        adapter = Path(scratch) / "adapter"
        adapter.mkdir()
        for name in (ADAPTER_CONFIG, ADAPTER_WEIGHTS):  # a live run may replace them at any time
            shutil.copyfile(run.adapter / name, adapter / name)
        model = load_model(str(adapter))
        chat, thinking = model.base.chat, run.config().thinking
        if gguf:
            check_convertible(model.base.network.config, chat)
        draft = _merged(model, adapter) if merge else adapter
        episodes = _play(run, model)
        _save_tokenizer(chat, episodes[0], draft)
        check = _compare(model, draft, [*map(chat.transcript, episodes)], thinking)
        file = f"polymath-{run.config().env}-{gguf.upper()}.gguf" if gguf else None
        if gguf and file:
            draft = _converted(draft, chat, episodes[0], gguf, file)
        options = CardOptions(repo or ".", sorted(chat.stop_ids), file, quote_rows)
        card = draft / "README.md"
        card.write_text(
            model_card(run, model.base.name, episodes[0], merge, check, options), encoding="utf-8"
        )
        for path in filter(Path.is_file, draft.iterdir()):
            shutil.copymode(card, path)  # safetensors writes for its owner alone
        if out.exists():
            out.rmdir()  # Windows renames nothing onto a folder
        draft.replace(out)
    made = {"path": str(out), "merged": merge, "base_model": model.base.name, "thinking": thinking}
    return made | {"gguf": file and str(out / file)} | check


def describe(report: Row) -> str:
    """What `export` checked, for a person."""
    matched = (
        "Exported. Stock transformers matches the trained model: over "
        f"{report['tokens_checked']} tokens, no log-probability differs by more than "
        f"{report['largest_gap']:.1g}."
    )
    untaught = " It plays just like its base model, so the run has taught it nothing."
    served = " That model is in the GGUF file, and its README says how to serve it."
    return matched + served * bool(report.get("gguf")) + untaught * bool(report["same_as_base"])


def push(folder: Path, repo: str, private: bool = True) -> str:
    """Upload an export, with the token that `huggingface_hub` finds, and return its address."""
    try:
        api = HfApi()
        url = api.create_repo(repo, private=private, exist_ok=True)
        api.upload_folder(
            repo_id=url.repo_id, folder_path=folder, commit_message="Upload the model"
        )
    except Exception as error:  # HTTP, connection and validation errors share no base
        raise PolymathError(
            f"The upload to {repo} failed ({first_line(error)}). The export is safe in {folder}: "
            f"check HF_TOKEN, then run `hf upload {repo} {folder}`."
        ) from error
    return str(url)


def _stock(folder: Path | str) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
    ).eval()


def _merged(model: Model, adapter: Path) -> Path:
    """In float32: an adapter's changes are so small that 16 bits would round much of them away."""
    network = PeftModel.from_pretrained(_stock(model.base.name), str(adapter)).merge_and_unload()
    setattr(network.config, BASE_MODEL_KEY, model.base.name)
    network.generation_config = transformers.GenerationConfig(
        eos_token_id=sorted(model.base.chat.stop_ids), pad_token_id=model.base.chat.end_id
    )  # greedy and with no penalty, as it was evaluated
    folder = adapter.with_name("merged")
    network.save_pretrained(folder)
    return folder


def _converted(merged: Path, chat: ChatFormat, example: Episode[Any], kind: str, file: str) -> Path:
    folder, system = merged.with_name("gguf"), example.messages[0].content
    folder.mkdir()
    template = TrainedTemplate.of(chat, example.thinking)
    write_gguf(_stock(merged), chat, template.jinja(system), kind, folder / file)
    stops = chat.tokenizer.convert_ids_to_tokens(sorted(chat.stop_ids))
    (folder / "Modelfile").write_bytes(template.modelfile(file, system, stops).encode())
    return folder


def _save_tokenizer(chat: ChatFormat, example: Episode[Any], folder: Path) -> None:
    """With the model's own template and the run's thinking, if that writes what training did."""
    tokenizer, thinking = copy.copy(chat.tokenizer), example.thinking
    default = f"{{%- set enable_thinking = enable_thinking | default({thinking}) %}}"
    tokenizer.chat_template = default * ("enable_thinking" in chat.template) + chat.template
    roles = ("system", "user", *("assistant", "user") * (example.limits.turns > 1))
    probe = [{"role": role, "content": "?"} for role in roles]
    render = partial(
        tokenizer.apply_chat_template, probe, tokenize=False, add_generation_prompt=True
    )
    trained = TrainedTemplate.of(chat, thinking).jinja(system="")
    try:
        same = render() == render(chat_template=trained)
    except TemplateError:  # it has no system role
        same = False
    if not same:
        tokenizer.chat_template = trained
    tokenizer.save_pretrained(folder)


def _play(run: Run, model: Model) -> list[Episode[Any]]:
    """The closing comparison played the first too, so the card's reply can be checked."""
    config = run.config()
    env = open_environment(config, run)
    if own_reward(env):  # only the replies are needed, so the person's code is not run
        env = replace(env, reward=lambda *_: Result(reward=0.0, outcome="scored", why=""))
    tasks = held_out(env, "test", CHECKED_EPISODES, 0, config.difficulty)
    settings = Settings(token_limit=config.token_limit, turn_limit=config.turn_limit)
    episodes = [Episode(env, task, settings) for task in tasks]
    play(episodes, LocalPolicy(run.name, model))
    return episodes


@torch.no_grad()
def _compare(model: Model, folder: Path, transcripts: Sequence[Transcript], thinking: bool) -> Row:
    """Token by token on the policy's own episodes: the export against it, and against the base."""
    stock, tokenizer = _stock(folder), transformers.AutoTokenizer.from_pretrained(folder)
    probe = [{"role": "user", "content": "Is 2 + 2 four?"}]
    trained = model.base.chat.render([("user", probe[0]["content"])], thinking)
    asked = tokenizer.apply_chat_template(probe, add_generation_prompt=True, return_dict=False)
    if asked != model.base.chat.tokenizer.encode(trained, add_special_tokens=False):
        raise PolymathError("The exported tokenizer reads prompts differently. Nothing was kept.")
    gap = moved = 0.0
    for transcript in transcripts:
        exported = stock_logprobs(stock, [transcript], 1.0)
        gap = max(gap, float((exported - model.logprobs([transcript]).cpu()).abs().max()))
        base = Model.of(model.base).logprobs([transcript]).cpu()
        moved = max(moved, float((exported - base).abs().max()))
    tolerance = TOLERANCE[model.base.network.dtype]
    if not gap <= tolerance:
        raise PolymathError(
            f"Reloaded with transformers, the export differs from the trained policy by {gap:.3g} "
            f"in a log-probability (the limit is {tolerance}). Nothing was kept."
        )
    return {
        "tokens_checked": sum(sum(transcript.mask) for transcript in transcripts),
        "largest_gap": gap,
        "largest_gap_from_base": moved,
        "same_as_base": moved <= tolerance,
    }
