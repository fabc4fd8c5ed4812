"""A run's recommended player, asked as it was tested."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from polymath.core.episode import Episode, Reply
from polymath.core.loop import Policy
from polymath.core.question import lettered
from polymath.core.task import Settings, Task, has_key, key_of
from polymath.core.task_rows import read_question, with_context
from polymath.core.tools import HOW_TO_CALL, in_any_order, read_tools
from polymath.errors import InputError, PolicyError, SettingError
from polymath.files.chat_tasks import texts
from polymath.grading.extract import without_thinking
from polymath.grading.key import Kind
from polymath.grading.whole import json_value
from polymath.policies import asking
from polymath.policies.resolve import load_policy
from polymath.results.choice import player_for
from polymath.results.decision import handover_at
from polymath.results.handover import Handover, is_sure
from polymath.results.options import HEADING
from polymath.results.prompts import Prompt, prompted, untrained_prompt
from polymath.runs.folder import Run
from polymath.runs.tasks import open_saved

_MOST_PROMPTS = 20  # a file with more has one for each row, so a new one is nothing new


@dataclass(frozen=True)
class Request:
    question: str  # with what stood above it in training
    system: str = ""  # its own, where that is not above it
    tools: str = ""  # likewise
    options: tuple[str, ...] = ()  # its own choices or tools, if the run's differed by row
    unfamiliar: str = ""  # what it has that the run was not tested on


@dataclass(frozen=True)
class Prediction:
    reply: str
    confidence: float = 0.0
    sure: bool = False
    tokens: int = 0
    error: str | None = None


class Predictor:
    """One caller at a time. A person's own reward is never run."""

    def __init__(self, run: Run) -> None:
        self.run, self.opened = run, open_saved(run)
        env, saved = self.opened.env, run.info().get("decision") or {}
        if env.multi_turn:
            raise InputError(
                f"Run {run.name} plays {env.name}, which has turns. Use `polymath play`."
            )
        saved = saved if run.status() == "finished" else {}
        self.player = player_for(saved.get("decision"))
        self._handover: Handover | None = saved.get("handover")
        prompts: dict[str, Prompt] = {"base": untrained_prompt(env)}
        prompts["prompt"] = saved.get("best_prompt", {}).get("name", "task")
        limit = run.config().problem.token_limit or env.limits(next(env.all_tasks())).tokens
        terms = Settings(token_limit=limit, thinking=env.thinking)
        settings = prompted(env, prompts.get(self.player, "task"), terms)
        system = env.instructions if settings.instructions is None else settings.instructions
        self._settings = replace(settings, instructions=system)
        self._briefing = prompted(env, "options", Settings()).instructions or env.instructions
        self._prompts = {
            *self.opened.system_prompts,
            env.instructions.strip(),
            env.briefing.strip(),
        }
        keys = [key_of(task) for task in env.tasks("train") if has_key(task)]
        self._tools = {in_any_order(text) for text in {key.tools for key in keys} if text}
        self._has_choices = any(key.kind is Kind.CHOICE for key in keys)
        self._has_history = any("\nAssistant: " in task.question for task in env.tasks("train"))
        self.calls_tools = any(
            k.kind is Kind.JSON and json_value.tools_in(k.answer[0]) for k in keys
        )
        # A task of each kind, to tell by its key whether a reply is well formed.
        kinds = {(key_of(t).kind, key_of(t).options): t for t in env.tasks("train") if has_key(t)}
        by_row = self._has_choices or self.opened.shows_tools
        self._forms = [*({k[0]: t for k, t in kinds.items()} if by_row else kinds).values()]

    @property
    def threshold(self) -> float | None:
        return self._handover["threshold"] if self._handover else None

    def wanting(self, accuracy: float | None) -> "Predictor":
        """With the threshold for that accuracy. None keeps the run's own."""
        if accuracy is not None and not 0 < accuracy < 1:
            raise SettingError("accuracy", "must be above 0 and below 1, such as 0.9.")
        other = copy.copy(self)
        other._handover = self._handover and handover_at(self.run, accuracy)
        return other

    @cached_property
    def policy(self) -> Policy:
        specs = {"tuned": f"run:{self.run.path}", "classifier": f"classifier:{self.run.path}"}
        spec = specs.get(self.player, f"hf:{self.run.start_model()}")
        precision = self.run.config().precision
        return load_policy(spec, self.opened.env, precision=precision, own_prompt=False)

    def request(self, row: Mapping[str, Any]) -> Request:
        """From a row's `question`, and its `context`, `choices`, `system` and `tools` if any."""
        opened, tools = self.opened, read_tools(row.get("tools"))
        system = str(row.get("system") or "").partition(HEADING)[0].strip()
        above = [system] if opened.shows_system else []
        above += [HOW_TO_CALL + tools.text] if opened.shows_tools and tools.text else []
        question = with_context(read_question(row), [*above, *texts(row.get("context"))])
        choices = tuple(row.get("choices") or ()) if self._has_choices else ()
        return Request(
            question + lettered(choices),
            "" if opened.shows_system else system,
            "" if opened.shows_tools else tools.text,
            choices or (tools.names if opened.shows_tools else ()),
            self._unfamiliar(system, tools.text, question),
        )

    def _unfamiliar(self, system: str, tools: str, question: str) -> str:
        if system and system not in self._prompts and len(self._prompts) <= _MOST_PROMPTS:
            return "a system prompt other than the run's"
        if tools and not self.opened.shows_tools and in_any_order(tools) not in self._tools:
            return "tools other than the run's"
        if "\nAssistant: " in question and not self._has_history:
            return "earlier turns, which the run's rows lack"
        return ""

    def answer(self, requests: Sequence[Request]) -> list[Prediction]:
        tasks = (Task(id="request", question=one.question) for one in requests)
        episodes = [Episode(asking.UNSCORED, task, self._settings) for task in tasks]
        found: dict[int, Prediction] = {}

        def keep(place: int, reply: Reply | PolicyError) -> None:
            found[place] = self._judged(requests[place], reply)

        if episodes:
            asking.ask_each(self.policy, episodes, keep)
        return [found[place] for place in range(len(requests))]

    def for_another_model(self, request: Request) -> Episode[Task]:
        """With its own prompt and tools or, failing those, what the run's rivals were told."""
        tools = request.tools and HOW_TO_CALL + request.tools
        own = request.system or self.opened.env.briefing or self.opened.env.instructions
        system = f"{own}\n\n{tools}".strip() if tools or request.unfamiliar else self._briefing
        return asking.request(system, request.question)

    def _judged(self, request: Request, reply: Reply | PolicyError) -> Prediction:
        if isinstance(reply, PolicyError):
            return Prediction("", error=str(reply))
        text = without_thinking(reply.text).strip()
        usable = not reply.cut_off and self._is_well_formed(request, text)
        confidence = math.exp(sum(reply.logprobs)) if usable else 0.0
        sure = not request.unfamiliar and is_sure(confidence, self.threshold)
        return Prediction(text, confidence, sure, max(0, len(reply.token_ids or ()) - 1))

    def _is_well_formed(self, request: Request, text: str) -> bool:
        """By a key of any kind that the file has. What opens as JSON must be JSON."""
        as_json = [task for task in self._forms if key_of(task).kind is Kind.JSON]
        forms = as_json if as_json and text.startswith(("{", "[")) else self._forms

        def fits(task: Any) -> bool:
            if request.options:
                task = replace(task, key=replace(key_of(task), options=request.options))
            return self.opened.checked(task, text)[1]

        return bool(text) and (not forms or any(map(fits, forms)))
