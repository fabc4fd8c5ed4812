"""Turn a conversation into token ids, marking the ones that the model wrote."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from polymath.core.episode import Message
from polymath.errors import InputError

_REPLY_MARK = "\x00reply\x00"


@dataclass(frozen=True)
class Transcript:
    ids: Sequence[int]
    mask: Sequence[int]  # 1 on the model's own tokens

    @property
    def prompt_length(self) -> int:
        return self.mask.index(1)


class ChatFormat:
    """A model's chat template, applied so that each turn's ids extend the turn before.

    Sampled ids are kept as they were: encoding their text again can give other ids, and the loss
    would then be on tokens that the model never chose.
    """

    def __init__(self, tokenizer: Any, stop_ids: Iterable[int]) -> None:
        if not tokenizer.chat_template:
            raise InputError(
                f"{tokenizer.name_or_path} has no chat template. Use its chat or instruct version."
            )
        self.tokenizer = tokenizer
        self._backend = tokenizer.backend_tokenizer
        special = {i: t.content for i, t in tokenizer.added_tokens_decoder.items() if t.special}
        self._special_text = re.compile("|".join(map(re.escape, special.values())) or "(?!)")
        self._opening = lru_cache(maxsize=256)(self._encode_opening)
        self._bridge = lru_cache(maxsize=256)(self._encode_bridge)
        closer = self._bridge("?")[0]
        self._end_id: int = closer if closer in special else tokenizer.eos_token_id
        self.stop_ids = frozenset({*stop_ids, self._end_id})

    def encode(self, messages: Sequence[Message]) -> Transcript:
        """A system and a user message, then replies and observations by turns."""
        system, opening, *rest = messages
        ids = list(self._opening(system.content, opening.content))
        mask = [0] * len(ids)
        for message in rest:
            if message.role == "assistant":
                part = message.token_ids or (*self._ids(self._inert(message.content)), self._end_id)
            else:
                part = self._bridge(message.content)
                if part[0] == self._end_id and ids[-1] in self.stop_ids:
                    part = part[1:]
            ids += part
            mask += [int(message.role == "assistant")] * len(part)
        return Transcript(ids, mask)

    def decode(self, ids: Sequence[int]) -> str:
        """A reply's text. Special tokens inside it stay, so that none is free of charge."""
        body = ids[:-1] if ids and ids[-1] in self.stop_ids else ids
        text: str = self._backend.decode(body, skip_special_tokens=False)
        return text

    def _encode_opening(self, system: str, user: str) -> tuple[int, ...]:
        system, user = self._inert(system), self._inert(user)
        if system:
            try:
                return self._ids(self._render(("system", system), ("user", user)))
            except TemplateError:  # some templates have no system role
                user = f"{system}\n\n{user}"
        return self._ids(self._render(("user", user)))

    def _encode_bridge(self, observation: str) -> tuple[int, ...]:
        """What stands between one reply and the next."""
        user = self._inert(observation)
        text = self._render(("user", "?"), ("assistant", _REPLY_MARK), ("user", user))
        return self._ids(text.partition(_REPLY_MARK)[2])

    def _render(self, *turns: tuple[str, str]) -> str:
        chat = [{"role": role, "content": content} for role, content in turns]
        return str(
            self.tokenizer.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )

    def _inert(self, text: str) -> str:
        """Break up any special token that text spells, so that it cannot end or forge a turn."""
        return self._special_text.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def _ids(self, text: str) -> tuple[int, ...]:
        return tuple(self._backend.encode(text, add_special_tokens=False).ids)
