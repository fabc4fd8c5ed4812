"""The failures that Polymath reports to a person as one line."""

from typing import Self


class Message(str):
    """A `statement` for any front end, then `usage`: how the command line changes `setting`."""

    statement: str
    setting: str | None
    usage: str

    def __new__(cls, statement: str, setting: str | None = None, usage: str = "") -> Self:
        message = super().__new__(cls, f"{statement} {usage}" if usage else statement)
        message.statement, message.setting, message.usage = statement, setting, usage
        return message

    @classmethod
    def after(cls, lead: str, text: str) -> Self:
        """`text` behind `lead`, with the setting that it names, if it is a message."""
        said = text if isinstance(text, Message) else Message(text)
        return cls(lead + said.statement, said.setting, said.usage)


class PolymathError(Exception):
    """A failure whose message names the cause and the way out."""

    @property
    def message(self) -> Message:
        given = self.args[0] if self.args else ""
        return given if isinstance(given, Message) else Message(str(self))


class InputError(PolymathError, ValueError):
    """What was asked for cannot be done as it was given."""


class SettingError(InputError):
    """One setting is at fault. Each front end names it in its own way, before the `reason`."""

    def __init__(self, setting: str, reason: str) -> None:
        super().__init__(setting, reason)
        self.setting, self.reason = setting, reason

    def __str__(self) -> str:
        return f"{flag(self.setting)} {self.reason}"


class ScoringError(PolymathError):
    """A judge or a tool broke, so the reply has no reward. It is never a wrong answer."""


class PolicyError(PolymathError):
    """A player could not be loaded or could not reply."""


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def first_line(error: BaseException, most: int = 300) -> str:
    """Another library's exception, short enough to stand inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:most] if lines else type(error).__name__
