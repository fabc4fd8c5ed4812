"""Turn a conversation into token ids, marking the ones that the model wrote."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from polymath.core.episode import Episode, Message
from polymath.errors import InputError
from polymath.grading.text import composed

# Greedy thinking falls into loops, which would make a model look long and wrong.
THINKING_TEMPERATURE = 0.6

_REPLY_MARK = "\x00reply\x00"
_THINK, _END_THINK = "<think>", "</think>"
# Some templates write today's date into the prompt, which would change as a run resumed.
_TODAY = date(2024, 7, 26)
_CLOCK = re.compile(r"""strftime_now\((['"])(.*?)\1\)""")


@dataclass(frozen=True)
class Transcript:
    ids: Sequence[int]
    mask: Sequence[int]  # 1 on the model's own tokens
    # The sampler's log-probability of each id, where it was sampled.
    logprobs: Sequence[float | None] = field(default=(), compare=False)
    messages: Sequence[Message] = field(default=(), compare=False)  # that it was encoded from

    @property
    def prompt_length(self) -> int:
        return self.mask.index(1)


class ChatFormat:
    """A model's chat template, applied so that each turn's ids extend the turn before.

    Sampled ids are kept as they were: encoding their text again can give other ids, and the loss
    would then be on tokens that the model never chose.

    `continues` says whether the model's reply to a prompt's ids begins with some other ids.
    """

    def __init__(
        self,
        tokenizer: Any,
        stop_ids: Iterable[int],
        continues: Callable[[Sequence[int], Sequence[int]], bool] | None = None,
    ) -> None:
        if not tokenizer.chat_template:
            raise InputError(
                f"{tokenizer.name_or_path} has no chat template. Use its chat or instruct version."
            )
        self.tokenizer = tokenizer
        self.template = _CLOCK.sub(
            lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template()
        )
        self._backend = tokenizer.backend_tokenizer
        special = {i: t.content for i, t in tokenizer.added_tokens_decoder.items() if t.special}
        marks = [text for text in special.values() if text not in (_THINK, _END_THINK)]
        self._special_text = re.compile("|".join(map(re.escape, marks)) or "(?!)")
        self._opening = lru_cache(maxsize=256)(self._encode_opening)
        self._bridge = lru_cache(maxsize=256)(self._encode_bridge)
        on, off = (self._apply([("user", "What is 17 times 23?")], way) for way in (True, False))
        # What ends the thinking of a model that has no switch for it, before it has begun.
        self._no_thinking = ""
        if off.rstrip().endswith(_THINK):
            self._no_thinking = f"\n{_END_THINK}\n\n"
        elif on == off and _END_THINK in self.template and continues:
            # Some families give one template to models that always think and that never do.
            always = continues(self._ids(on), self._ids(_THINK))
            self._no_thinking = f"{_THINK}\n\n{_END_THINK}\n\n" if always else ""
        self.can_think = on != off + self._no_thinking
        self._opens_thinking = on.rstrip().endswith(_THINK)
        closer = self._bridge("?", False)[0]
        self.end_id: int = closer if closer in special else tokenizer.eos_token_id
        self.stop_ids = frozenset({*stop_ids, self.end_id})

    def check_thinking(self, asked: bool) -> None:
        if asked and not self.can_think:
            raise InputError(
                f"{self.tokenizer.name_or_path} is not a thinking model. "
                "Leave --thinking out, or use one such as Qwen/Qwen3-0.6B."
            )

    def transcript(self, episode: Episode[Any]) -> Transcript:
        return self.encode(episode.messages, episode.thinking)

    def encode(self, messages: Sequence[Message], thinking: bool = False) -> Transcript:
        """A system and a user message, then replies and observations by turns."""
        system, opening, *rest = messages
        ids = list(self._opening(system.content, opening.content, thinking))
        mask = [0] * len(ids)
        logprobs: list[float | None] = [None] * len(ids)
        for message in rest:
            if message.role == "assistant":
                part = message.token_ids or self._encode_reply(message.content, thinking)
            else:
                part = self._bridge(message.content, thinking)
                if part[0] == self.end_id and ids[-1] in self.stop_ids:
                    part = part[1:]
            ids += part
            mask += [int(message.role == "assistant")] * len(part)
            logprobs += message.logprobs or [None] * len(part)
        return Transcript(ids, mask, logprobs, tuple(messages))

    def begun(self, messages: Sequence[Message], thinking: bool = False) -> Transcript:
        """With the last reply left open, for the model to go on from."""
        whole = self.encode(messages, thinking)
        return Transcript(whole.ids[:-1], whole.mask[:-1])

    def decode(self, ids: Sequence[int]) -> str:
        """A reply's text. Special tokens inside it stay, so that none is free of charge."""
        body = ids[:-1] if ids and ids[-1] in self.stop_ids else ids
        text: str = self._backend.decode(body, skip_special_tokens=False)
        return text

    def reply(self, ids: Sequence[int], thinking: bool) -> str:
        """Thinking that the template opened and the model never closed is marked as thinking."""
        text = self.decode(ids)
        return _THINK + text if self._still_thinking(text, thinking) else text

    def _still_thinking(self, text: str, thinking: bool) -> bool:
        return thinking and self._opens_thinking and _END_THINK not in text

    def _encode_reply(self, text: str, thinking: bool) -> tuple[int, ...]:
        if self._still_thinking(text, thinking):
            text = f"\n{_END_THINK}\n\n{text}"
        return (*self._ids(self._inert(composed(text))), self.end_id)

    def _encode_opening(self, system: str, user: str, thinking: bool) -> tuple[int, ...]:
        system, user = self._inert(composed(system)), self._inert(composed(user))
        if system:
            try:
                return self._ids(self.render([("system", system), ("user", user)], thinking))
            except TemplateError:  # some templates have no system role
                user = f"{system}\n\n{user}"
        return self._ids(self.render([("user", user)], thinking))

    def _encode_bridge(self, observation: str, thinking: bool) -> tuple[int, ...]:
        """What stands between one reply and the next."""
        user = self._inert(observation)
        text = self.render([("user", "?"), ("assistant", _REPLY_MARK), ("user", user)], thinking)
        return self._ids(text.partition(_REPLY_MARK)[2])

    def render(self, turns: Sequence[tuple[str, str]], thinking: bool) -> str:
        prompt = self._apply(turns, thinking)
        return prompt if thinking else prompt + self._no_thinking

    def _apply(self, turns: Sequence[tuple[str, str]], thinking: bool) -> str:
        chat = [{"role": role, "content": content} for role, content in turns]
        return str(
            self.tokenizer.apply_chat_template(
                chat,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=thinking,
                chat_template=self.template,
            )
        )

    def _inert(self, text: str) -> str:
        """Break up any special token that text spells, so that it cannot end or forge a turn."""
        return self._special_text.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def _ids(self, text: str) -> tuple[int, ...]:
        return tuple(self._backend.encode(text, add_special_tokens=False).ids)
