"""Ways to ask a model for shorter replies, which a tuned model has to beat."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal

from polymath.core.classes import answer_classes
from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.core.task import Settings
from polymath.errors import InputError
from polymath.results.options import HEADING, options_of
from polymath.results.records import Record
from polymath.results.summary import correct

# "task" is the environment's own prompt. "plain" asks for no format, where the game can be played
# without one. "brief" and "bare" add a sentence to the plainest prompt that there is.
# All but "task" list a file's tools, labels or fields; "options" does only that.
Prompt = Literal["task", "options", "plain", "brief", "bare", "examples", "no_thinking"]

BE_BRIEF = "Be brief."
RIVALS: dict[Prompt, str] = {
    "brief": f"the added instruction “{BE_BRIEF}”",
    "bare": "an instruction to give the answer alone",
    "examples": "brief examples before the question",
    "no_thinking": "its thinking turned off",
}
_ADDED = {"brief": BE_BRIEF, "bare": "Reply with the answer alone, and no other words."}
_EXAMPLES = 4
_AS_ACCURATE = 0.02


def rivals(env: Environment[Any]) -> list[Prompt]:
    return [name for name in RIVALS if env.thinking or name != "no_thinking"]


def untrained_prompt(env: Environment[Any]) -> Prompt:
    """The plainest one that is fair to a model which has not learned these tasks."""
    return "options" if options_of(env) or env.briefing else "task"


def prompted(env: Environment[Any], prompt: Prompt, settings: Settings) -> Settings:
    if prompt == "task":
        return settings
    if env.briefing and settings.instructions is None:
        settings = replace(settings, instructions=env.briefing)
    if prompt == "no_thinking":
        settings = replace(settings, thinking=False)
    elif prompt == "examples":
        settings = replace(settings, examples=brief_examples(env))
    elif prompt == "plain" and env.plain_instructions is None:
        raise InputError(f"{env.name} cannot be played without its format. Use another prompt.")
    elif prompt != "options":
        text = env.instructions if env.plain_instructions is None else env.plain_instructions
        text = f"{env.briefing or text} {_ADDED.get(prompt, '')}"
        settings = replace(settings, instructions=text.strip())
    if not (options := options_of(env)):
        return settings
    text = env.instructions if settings.instructions is None else settings.instructions
    return replace(settings, instructions=text + HEADING + options)


def brief_examples(env: Environment[Any]) -> Sequence[tuple[str, str]]:
    """The environment's own, or short training tasks of different kinds with their answers."""
    if env.worked_examples or env.multi_turn or not env.has_gold:
        return env.worked_examples
    tasks = sorted(env.tasks("train"), key=lambda task: (len(task.question), task.id))
    classes = answer_classes(env, tasks)
    kinds = {task.category or classes.get(task.id) or task.id: task for task in reversed(tasks)}
    varied = sorted(kinds.values(), key=lambda task: (len(task.question), task.id))
    episodes = [
        Episode(env, task) for task in [*{t.id: t for t in varied + tasks}.values()][:_EXAMPLES]
    ]
    play(episodes, scripted(env))
    return [(episode.messages[1].content, episode.turns[0].reply) for episode in episodes]


def best_prompt(tried: Mapping[Prompt, Sequence[Record]]) -> Prompt:
    """The most accurate or, of several that are about as accurate, the one that costs least."""
    accuracy = {name: fmean(merits(records)) for name, records in tried.items()}
    able = [name for name in tried if accuracy[name] >= max(accuracy.values()) - _AS_ACCURATE]
    return min(able, key=lambda name: sum(map(total_tokens, tried[name])))


def merits(records: Sequence[Record]) -> list[float]:
    """Whether each was right or, where rows have no answers, what each earned."""
    if any(record["outcome"] == "scored" for record in records):
        return [record["reward"] or 0.0 for record in records]
    return [*map(float, correct(records))]


def total_tokens(record: Record) -> int:
    return record["prompt_tokens"] + record["tokens"]
