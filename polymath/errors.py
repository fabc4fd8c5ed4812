"""The failures that Polymath reports to a person as one line."""


class PolymathError(Exception):
    """A failure whose message names the cause and the way out."""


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
