"""Export a run's adapter, or a merged model, and prove that stock `transformers` plays the same."""

import contextlib
import copy
import json
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import HfApi
from jinja2 import TemplateError
from peft import PeftModel

from polymath.core.environment import Environment
from polymath.core.episode import Episode, Message
from polymath.core.loop import play
from polymath.core.task import Settings, has_key, key_of
from polymath.engine.chat import THINKING_TEMPERATURE, ChatFormat
from polymath.engine.loading import load_model
from polymath.engine.logprobs import stock_logprobs
from polymath.engine.model import Base, Model
from polymath.engine.sources import ADAPTER_CONFIG, ADAPTER_WEIGHTS, BASE_MODEL_KEY
from polymath.errors import InputError, PolymathError, first_line
from polymath.export.gguf_file import TYPES, check_convertible, write_gguf
from polymath.export.model_card import CardOptions, model_card
from polymath.export.portability import add_multimodal_names, add_older_rope_keys
from polymath.export.served import check_served, describe_served
from polymath.export.templates import Layout, TrainedTemplate
from polymath.policies.asking import UNSCORED
from polymath.policies.local import LocalPolicy
from polymath.problem import OpenProblem
from polymath.results.evaluation import held_out
from polymath.runs.folder import CLASSIFIER_FILE, Run
from polymath.runs.home import saved_adapter
from polymath.runs.hub import open_repo
from polymath.runs.origin import Origin
from polymath.runs.stopping import Stopped, StopSignal
from polymath.runs.storage import Row
from polymath.runs.tasks import open_saved

CHECKED_EPISODES = 4
# The largest gap in a token's log-probability that still counts as the same model.
TOLERANCE = 0.005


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
    with _scratch_for(out) as scratch:
        adapter = scratch / "adapter"
        adapter.mkdir()
        for name in (ADAPTER_CONFIG, ADAPTER_WEIGHTS):  # a live run may replace them at any time
            shutil.copyfile(run.adapter / name, adapter / name)
        model = load_model(str(adapter))
        chat, thinking = model.base.chat, run.config().problem.thinking
        if gguf:
            check_convertible(model.base.network.config, chat.tokenizer)
        opened = open_saved(run)
        episodes, layout = _play(run, opened.env, model), _layout(opened)
        model = _in_float32(model, adapter)
        if merge:
            draft = _merged(model, adapter, thinking)
        else:
            add_multimodal_names(draft := adapter, model.base.name)
        _save_tokenizer(chat, episodes[0], layout, draft)
        check = _compare(model, draft, episodes)
        file = f"polymath-{run.config().env}-{gguf.upper()}.gguf" if gguf else None
        if gguf and file:
            draft = _converted(draft, chat, episodes[0], layout, gguf, file)
        origin = Origin.of(run)
        origin.write(draft)
        if run.classifier_file.exists():
            shutil.copyfile(run.classifier_file, draft / CLASSIFIER_FILE)
        if file:
            check["served"] = check_served(run, opened, draft / file, origin.threshold)
        options = CardOptions(repo or ".", sorted(chat.stop_ids), file, quote_rows)
        card = draft / "README.md"
        card.write_text(
            model_card(run, model.base.name, episodes[0], merge, check, options), encoding="utf-8"
        )
        for path in filter(Path.is_file, draft.iterdir()):
            shutil.copymode(card, path)  # safetensors writes for its owner alone
        out.parent.mkdir(parents=True, exist_ok=True)
        if out.exists():
            out.rmdir()  # Windows renames nothing onto a folder
        draft.replace(out)
    made = {"path": str(out), "merged": merge, "base_model": model.base.name, "thinking": thinking}
    return made | {"gguf": file and str(out / file)} | check


@contextlib.contextmanager
def _scratch_for(out: Path) -> Iterator[Path]:
    """A folder on the disk of `out`, which is removed however the export ends."""
    parent, stop = next(folder for folder in out.parents if folder.exists()), StopSignal()
    try:
        with stop.listening(), tempfile.TemporaryDirectory(None, f".{out.name}-", parent) as folder:
            try:
                stop.release()
                yield Path(folder)
            finally:
                stop.hold()
    except Stopped:
        raise KeyboardInterrupt from None
    except Exception as error:
        # safetensors and tokenizers pass on the system's errors as text, in kinds of their own.
        if not (isinstance(error, OSError) or "(os error " in str(error)):
            raise
        raise PolymathError(
            f"The export could not be written ({first_line(error)}). Nothing was kept. "
            f"Check that {parent} has free space and may be written to."
        ) from error


def describe(report: Row) -> str:
    """What `export` checked, for a person."""
    matched = (
        "Exported. Stock transformers matches the trained model: over "
        f"{report['tokens_checked']} tokens, no log-probability differs by more than "
        f"{report['largest_gap']:.1g}."
    )
    if report.get("gguf"):
        matched += " That model is in the GGUF file, and its README says how to serve it."
    if report.get("served"):
        matched += f" {describe_served(report['served'])}"
    if report["same_as_base"]:
        matched += " It plays just like its base model, so the run has taught it nothing."
    return matched


def push(folder: Path, repo: str, public: bool = False) -> str:
    """Upload an export, with the token that `huggingface_hub` finds, and return its address."""
    way_out = "push it again with another --out"
    try:
        url = open_repo(repo, public)
        # Only now is that command safe: it would create a public repository, or upload to one.
        way_out = f"run `{shlex.join(['hf', 'upload', url.repo_id, str(folder), '.'])}`"
        HfApi().upload_folder(
            repo_id=url.repo_id, folder_path=folder, commit_message="Upload the model"
        )
    except PolymathError:
        raise
    except Exception as error:  # HTTP, connection and validation errors share no base
        raise PolymathError(
            f"The upload to {repo} failed ({first_line(error)}). The export is safe in {folder}: "
            f"check HF_TOKEN, then {way_out}."
        ) from error
    return str(url)


def _stock(folder: Path | str) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
    ).eval()


def _in_float32(model: Model, adapter: Path) -> Model:
    """A GPU plays in bfloat16, whose rounding alone can look like another model."""
    played = model.base
    if (played.network.dtype, played.network.device.type) == (torch.float32, "cpu"):
        return model
    base = Base(played.name, _stock(played.name).requires_grad_(False), played.chat, played.counter)
    return Model.of(base, PeftModel.from_pretrained(base.twin(), str(adapter)).eval())


def _merged(model: Model, adapter: Path, thinking: bool) -> Path:
    """In float32: an adapter's changes are so small that 16 bits would round much of them away."""
    network = PeftModel.from_pretrained(_stock(model.base.name), str(adapter)).merge_and_unload()
    setattr(network.config, BASE_MODEL_KEY, model.base.name)
    network.generation_config = transformers.GenerationConfig(
        eos_token_id=sorted(model.base.chat.stop_ids), pad_token_id=model.base.chat.end_id
    )  # with no penalty, as it was evaluated
    if thinking:
        network.generation_config.update(do_sample=True, temperature=THINKING_TEMPERATURE, top_k=0)
    else:  # greedy, in words that vLLM reads too: it ignores `do_sample`
        network.generation_config.update(do_sample=True, top_k=1)
    folder = adapter.with_name("merged")
    network.save_pretrained(folder)
    add_older_rope_keys(folder, model.base.name)
    return folder


def _converted(
    merged: Path,
    chat: ChatFormat,
    example: Episode[Any],
    layout: Layout | None,
    kind: str,
    file: str,
) -> Path:
    folder, system = merged.with_name("gguf"), example.messages[0].content
    folder.mkdir()
    template = TrainedTemplate.of(chat, example.thinking)
    greedy = not example.thinking  # greedy thinking falls into loops
    write_gguf(_stock(merged), chat, template.jinja(system, layout), kind, folder / file, greedy)
    stops = chat.tokenizer.convert_ids_to_tokens(sorted(chat.stop_ids))
    (folder / "Modelfile").write_bytes(template.modelfile(file, system, stops).encode())
    return folder


def _save_tokenizer(
    chat: ChatFormat, example: Episode[Any], layout: Layout | None, folder: Path
) -> None:
    """With the model's own template, if that writes what training did.

    Either way, the run's thinking and system prompt are used where a request does not say.
    """
    tokenizer, thinking = copy.copy(chat.tokenizer), example.thinking
    system, defaults = example.messages[0].content, ""
    if "enable_thinking" in chat.template:
        defaults += f"{{%- set enable_thinking = enable_thinking | default({thinking}) %}}"
    if system:
        first = json.dumps([{"role": "system", "content": system}], ensure_ascii=False)
        defaults += (
            "{%- if messages[0]['role'] != 'system' %}"
            f"{{%- set messages = {first} + messages %}}{{%- endif %}}"
        )
    tokenizer.chat_template = defaults + chat.template
    roles = ["system", "user"]
    if example.limits.turns > 1:
        roles += ["assistant", "user"]
    probe = [{"role": role, "content": "?"} for role in roles]
    render = partial(
        tokenizer.apply_chat_template, probe, tokenize=False, add_generation_prompt=True
    )
    trained = TrainedTemplate.of(chat, thinking).jinja(system, layout)
    try:
        same = render() == render(chat_template=trained)
    except TemplateError:  # it has no system role
        same = False
    if layout or not same:
        tokenizer.chat_template = trained
    tokenizer.save_pretrained(folder)


def _layout(opened: OpenProblem) -> Layout | None:
    """For a run on chats or tools, whose clients will send those as they are."""
    chats = (task.chat or (has_key(task) and key_of(task).tools) for task in opened.tasks)
    if not (opened.shows_tools or any(chats)):
        return None
    return Layout(opened.shows_tools, opened.shows_system)


def _play(run: Run, env: Environment[Any], model: Model) -> list[Episode[Any]]:
    """The closing comparison played the first too, so the card's reply can be checked."""
    config = run.config()
    if env.reward:  # only the replies are needed, so a person's code is not run
        env = replace(env, reward=UNSCORED.reward)
    tasks = held_out(env, "test", CHECKED_EPISODES, 0, config.problem.difficulty)
    settings = Settings(
        token_limit=config.problem.token_limit, turn_limit=config.problem.turn_limit
    )
    episodes = [Episode(env, task, settings) for task in tasks]
    play(episodes, LocalPolicy(run.name, model))
    return episodes


@torch.no_grad()
def _compare(model: Model, folder: Path, episodes: Sequence[Episode[Any]]) -> Row:
    """Token by token on the policy's own episodes: the export against it, and against the base."""
    stock, tokenizer = _stock(folder), transformers.AutoTokenizer.from_pretrained(folder)
    chat, example = model.base.chat, episodes[0]
    probe = [Message("system", example.messages[0].content)]
    probe.append(Message("user", "Is 2 + 2 four?"))
    turns = [{"role": turn.role, "content": turn.content} for turn in probe if turn.content]
    asked = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
    if asked != chat.encode(probe, example.thinking).ids:
        raise PolymathError("The exported tokenizer reads prompts differently. Nothing was kept.")
    transcripts = [chat.transcript(episode) for episode in episodes]
    gap = moved = 0.0
    for transcript in transcripts:
        exported = stock_logprobs(stock, [transcript], 1.0)
        gap = max(gap, float((exported - model.logprobs([transcript])).abs().max()))
        base = Model.of(model.base).logprobs([transcript])
        moved = max(moved, float((exported - base).abs().max()))
    if not gap <= TOLERANCE:
        raise PolymathError(
            f"Reloaded with transformers, the export differs from the trained policy by {gap:.3g} "
            f"in a log-probability (the limit is {TOLERANCE}). Nothing was kept."
        )
    return {
        "tokens_checked": sum(sum(transcript.mask) for transcript in transcripts),
        "largest_gap": gap,
        "largest_gap_from_base": moved,
        "same_as_base": moved <= TOLERANCE,
    }
