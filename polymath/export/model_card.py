"""The README of an export: how it was trained, how to prompt it, and how well it did."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from polymath.core.display import Table, Text
from polymath.core.episode import Episode
from polymath.engine.chat import THINKING_TEMPERATURE
from polymath.export.served import describe_served
from polymath.results.run_report import run_report
from polymath.runs.folder import CLASSIFIER_FILE, Run
from polymath.runs.origin import ORIGIN_FILE, Origin
from polymath.runs.privacy import without_paths
from polymath.runs.recipe import Recipe
from polymath.runs.storage import Row

_MARKUP = re.compile(r"[\\`*_\[\]<>|]")


@dataclass(frozen=True)
class CardOptions:
    source: str = "."  # what its snippet loads
    stop_ids: Sequence[int] = ()
    gguf: str | None = None  # the file's name
    quote_rows: bool = False


_USUAL = CardOptions()


def model_card(
    run: Run,
    base: str,
    example: Episode[Any],
    merged: bool,
    check: Row,
    options: CardOptions = _USUAL,
) -> str:
    info, env = run.info(), example.env
    private = bool(run.config().problem.tasks) and not options.quote_rows
    on_hub = not Path(base).is_absolute()
    data = ModelCardData(
        base_model=base if on_hub else None,
        library_name="gguf" if options.gguf else "transformers" if merged else "peft",
        pipeline_tag="text-generation",
        tags=["polymath", *_methods(run)],
    )
    system, question = (message.content for message in example.messages[:2])
    question = "Your question goes here." if private else question
    config = _config(run, private)
    report = run_report(run).reworded(lambda text: without_paths(text, run.config().model))
    if private:
        report = report.without_rows()
    results = [_markdown(table) for table in report.tables()]
    converted = " before its conversion" if options.gguf else ""
    played = f"Sampled at {THINKING_TEMPERATURE}" if example.thinking else "Greedy"
    sections = [
        f"---\n{data.to_yaml()}\n---",
        f"# {_escaped(without_paths(base, base))}, tuned for {env.name}",
        f"A {'merged model' if merged else 'LoRA adapter'} trained with Polymath. {env.summary}",
        *map(_markdown, report.conclusion()),
        "## Prompt",
        *_prompt(system, example),
        *(
            _serving(options.gguf, example.thinking)
            if options.gguf
            else _usage(system, question, example, options)
        ),
        *_trust(run, example),
        "## Evaluation",
        f"{played}, on the test split, under {config.problem.rules} rules (version "
        f"{info['rules_version']}) with the {config.problem.judge} judge.",
        *(results or ["The run has not reached its closing comparison."]),
        "The checkpoint was chosen by this validation:",
        _fenced(json.dumps(info["best"], indent=2), "json"),
        f"Reloaded with stock `transformers`{converted}, it "
        f"matched the trained policy on {check['tokens_checked']} tokens, to "
        f"{check['largest_gap']:.1g} in log-probability.",
        *([describe_served(check["served"])] if check.get("served") else []),
        "## Config",
        _fenced(
            json.dumps({"config": config.to_json(), "versions": info["versions"]}, indent=2), "json"
        ),
    ]
    return "\n\n".join(sections) + "\n"


def _methods(run: Run) -> list[str]:
    """Those whose steps the adapter holds."""
    config = run.config()
    if not (run.info()["best"] or {}).get("step"):
        return ["sft"]
    return {"grpo": ["grpo", "trl"], "seal": ["seal"], "shortest": ["sft"]}[config.stage.kind]


def _prompt(system: str, example: Episode[Any]) -> list[str]:
    told = "It was trained with this system prompt and needs it." if system else "It has none."
    if example.limits.turns > 1:
        told += " Send each observation back as the next user message."
    if example.thinking:
        told += " It was trained with thinking on, and its thinking counts as tokens."
    return [told, _fenced(system, "text")] if system else [told]


def _usage(system: str, question: str, example: Episode[Any], options: CardOptions) -> list[str]:
    turns = [("system", system), ("user", question)] if system else [("user", question)]
    messages = "".join(f"    {{'role': {r!r}, 'content': {text!r}}},\n" for r, text in turns)
    stops = f"    eos_token_id={sorted(options.stop_ids)},\n" if options.stop_ids else ""
    decoding = "    do_sample=False,\n"
    if example.thinking:
        decoding = f"    do_sample=True, temperature={THINKING_TEMPERATURE}, top_k=0,\n"
    snippet = (
        "from transformers import pipeline\n\n"
        f"source = {options.source!r}\n"
        # Or an adapter would get its base model's template.
        'chat = pipeline("text-generation", model=source, tokenizer=source, dtype="float32")\n'
        f"messages = [\n{messages}]\n"
        "reply = chat(\n"
        "    messages,\n"
        f"    max_new_tokens={example.limits.tokens + 1},\n"
        f"{decoding}"
        "    repetition_penalty=1.0,\n"
        f"{stops}"
        "    clean_up_tokenization_spaces=False,\n"
        ")\n"
        'print(reply[0]["generated_text"][-1]["content"])'
    )
    where = "Run this in the model's folder. " if options.source == "." else ""
    same = "It gives the replies of `polymath eval --precision exact` on a CPU."
    if example.thinking:
        same = "It samples, since greedy thinking falls into loops."
    return [where + same, _fenced(snippet, "python")]


def _serving(file: str, thinking: bool) -> list[str]:
    lines = (
        f"llama-server --model {file} --temp {THINKING_TEMPERATURE if thinking else 0}\n"
        "ollama create polymath --file Modelfile && ollama run polymath"
    )
    return ["Either server adds that prompt to a request that has none.", _fenced(lines, "sh")]


def _trust(run: Run, example: Episode[Any]) -> list[str]:
    origin, said = Origin.of(run), []
    if origin.threshold is not None:
        snippet = (
            "import math\n"
            "from openai import OpenAI\n\n"
            'client = OpenAI(base_url="http://127.0.0.1:8080/v1", api_key="none")\n'
            "choice = client.chat.completions.create(\n"
            '    model="polymath",\n'
            '    messages=[{"role": "user", "content": "Your question goes here."}],\n'
            f"    max_tokens={example.limits.tokens + 1},\n"
            "    logprobs=True,\n"
            "    top_logprobs=1,\n"
            ").choices[0]\n"
            "confidence = math.exp(sum(token.logprob for token in choice.logprobs.content))\n"
            f'sure = choice.finish_reason == "stop" and confidence >= {origin.threshold!r}'
        )
        said += [
            "A reply's confidence is the probability of all its tokens. It is sure from the "
            f"`threshold` in `{ORIGIN_FILE}` up, unless it does not parse or names an unknown "
            "label or tool. With llama-server and the GGUF export:",
            _fenced(snippet, "python"),
        ]
    if run.classifier_file.exists():
        said.append(
            f"`{CLASSIFIER_FILE}` is a linear classifier of the same rows. Polymath plays it as "
            "`classifier:FOLDER`. Where it is the one to use, its threshold is "
            f"`classifier_threshold` in `{ORIGIN_FILE}`."
        )
    return ["## Which replies to trust", *said] if said else []


def _config(run: Run, private: bool) -> Recipe:
    """A card is published, and a local path is private."""
    config = run.config()
    problem, model = config.problem, config.model
    return config.changed(
        model=model and without_paths(model, model),
        database=problem.database and Path(problem.database).name,
        reward=[Path(source).name for source in problem.reward],
        example=None if private else problem.example,
        teacher=None if private else problem.teacher,
        earlier=() if private else problem.earlier,
    )


def _markdown(block: Table | Text) -> str:
    if isinstance(block, Table):
        rows = [block.columns, ["---"] * len(block.columns), *block.rows]
        body = "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows)
    else:
        body = "\n".join(f"- {_escaped(line)}" for line in block.body.splitlines())
    return f"**{_escaped(block.title)}**\n\n{body}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
