"""A person's own way of asking: a system prompt, and replies with or without the game's format."""

from dataclasses import dataclass, replace

from polymath.core.environment import Environment, T
from polymath.core.task import MAX_TOKEN_LIMIT, REPLY_FORMATS, Limits, ReplyFormat
from polymath.core.task_rows import MAX_TEXT_CHARACTERS
from polymath.errors import InputError
from polymath.grading.text import encodable

THINKING_TOKENS = 1024  # added to a task's own limit


@dataclass(frozen=True)
class Prompting:
    reply_format: ReplyFormat = "task"
    system_prompt: str | None = None
    thinking: bool = False

    def __post_init__(self) -> None:
        if self.reply_format not in REPLY_FORMATS:
            raise InputError(f"Unknown reply format {self.reply_format!r:.40}. Use task or plain.")
        prompt = self.system_prompt or ""
        if len(prompt) > MAX_TEXT_CHARACTERS or "\0" in prompt:
            raise InputError(
                f"A system prompt is text of up to {MAX_TEXT_CHARACTERS:,} characters."
            )

    def overridden(
        self, reply_format: ReplyFormat | None, prompt: str | None, thinking: bool | None = None
    ) -> "Prompting":
        kept = self.system_prompt if prompt is None else prompt
        thinking = self.thinking if thinking is None else thinking
        return Prompting(reply_format or self.reply_format, kept, thinking)

    def applied_to(self, env: Environment[T]) -> Environment[T]:
        """The system prompt stands alone with plain replies, and else above the game's rules."""
        if self.reply_format == "plain" and env.reply_format != "plain":
            if env.plain is None:
                raise InputError(f"{env.name} has no plain reply format. Leave that option out.")
            env = env.plain(env)
        env = with_thinking(env, self.thinking)
        if not (own := encodable(self.system_prompt or "").strip()):
            return env
        return replace(
            env,
            instructions=own if env.reply_format == "plain" else f"{own}\n\n{env.instructions}",
            plain_instructions=env.plain_instructions and own,
        )


def with_thinking(env: Environment[T], thinking: bool) -> Environment[T]:
    if env.thinking or not thinking:
        return env

    def limits(task: T) -> Limits:
        own = env.limits(task)
        return replace(own, tokens=min(MAX_TOKEN_LIMIT, own.tokens + THINKING_TOKENS))

    return replace(env, thinking=True, limits=limits)
