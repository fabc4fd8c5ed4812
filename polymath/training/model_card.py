"""The README of an export: how it was trained, how to prompt it, and how well it did."""

import json
import re
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from polymath.analysis.run_results import result_blocks
from polymath.core.display import Block, Table, Text
from polymath.core.episode import Episode
from polymath.runs.folder import Run
from polymath.runs.storage import Row

_MARKUP = re.compile(r"[\\`*_\[\]<>|]")


def model_card(run: Run, base: str, example: Episode[Any], merged: bool, check: Row) -> str:
    info, env = run.info(), example.env
    on_hub = not Path(base).is_absolute()
    shown = base if on_hub else Path(base).name  # a card is published; a local path is private
    config = {**info["config"], "model": _without_path(info["config"]["model"])}
    data = ModelCardData(
        base_model=base if on_hub else None,
        library_name="transformers" if merged else "peft",
        pipeline_tag="text-generation",
        tags=["polymath", "grpo", "trl"],
    )
    messages = [{"role": m.role, "content": m.content} for m in example.messages[:2]]
    usage = (
        "from transformers import pipeline\n\n"
        'chat = pipeline("text-generation", model=FOLDER_OR_REPO, dtype="float32")\n'
        f"messages = {json.dumps(messages, indent=4)}\n"
        f"reply = chat(messages, max_new_tokens={example.limits.tokens + 1}, do_sample=False)\n"
        'print(reply[0]["generated_text"][-1]["content"])'
    )
    results = [_markdown(block) for block in result_blocks(run)]
    sections = [
        f"---\n{data.to_yaml()}\n---",
        f"# {_escaped(shown)}, tuned for {env.name}",
        f"A {'merged model' if merged else 'LoRA adapter'} trained with Polymath. {env.summary}",
        "## Prompt",
        "It was trained with this system prompt and needs it."
        + " Send each observation back as the next user message." * (example.limits.turns > 1)
        + " It was trained with thinking on, and its thinking counts as tokens." * example.thinking,
        _fenced(example.messages[0].content, "text"),
        _fenced(usage, "python"),
        "## Evaluation",
        f"Greedy, on the test split, under {config['rules']} rules (version "
        f"{info['rules_version']}) with the {config['judge']} judge.",
        *(results or ["The run has not reached its closing comparison."]),
        "The checkpoint was chosen by this validation:",
        _fenced(json.dumps(info["best"], indent=2), "json"),
        f"Reloaded with stock `transformers`, it matched the trained policy on "
        f"{check['tokens_checked']} tokens, to {check['largest_gap']:.1g} in log-probability.",
        "## Config",
        _fenced(json.dumps({"config": config, "versions": info["versions"]}, indent=2), "json"),
    ]
    return "\n\n".join(sections) + "\n"


def _without_path(model: str) -> str:
    return Path(model).name if Path(model).is_absolute() else model


def _markdown(block: Block) -> str:
    if isinstance(block, Table):
        rows = [block.columns, ["---"] * len(block.columns), *block.rows]
        body = "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows)
    else:
        lines = block.body.splitlines() if isinstance(block, Text) else []
        body = "\n".join(f"- {_escaped(line)}" for line in lines)
    return f"**{_escaped(block.title)}**\n\n{body}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
