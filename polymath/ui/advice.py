"""A message as the page shows it: its flags and commands become the names of controls."""

import re

from polymath.errors import PolymathError, SettingError, flag

# Each is the label of a control or a tab.
CONTROLS = {
    "--column": "Columns",
    "--env": "Environment",
    "--example": "A reply that it pays for",
    "--minutes": "Minutes",
    "--model": "Model",
    "--report-to": "Also report to",
    "--seed": "Seed",
    "--steps": "GRPO steps",
    "--token-limit": "Token limit",
    "--temperature": "Temperature",
    "--learning-rate": "Learning rate",
    "--warmup-steps": "Warm-up steps",
    "train --resume": "Resume",
    "audit": "Reward Audit",
    "runs": "Training",
    "stop": "Stop and save",
    "tasks": "Shorten",
    "train": "Training",
}
_COMMAND = re.compile(r"`polymath (train --resume|\w+)[^`]*`")
_FLAG = re.compile(r"(?<![\w“'\"-])--[a-z][a-z-]+(?: \w+=[^\s,.]+)?")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_WHOLE_COMMAND = re.compile(r"(?<!`)\bpolymath \w+ ")


def for_the_page(message: str | PolymathError) -> str:
    """A flag that has no control is said to be the command line's."""
    if isinstance(message, SettingError) and flag(message.setting) in CONTROLS:
        return f"“{CONTROLS[flag(message.setting)]}” {message.reason}"
    return " ".join(map(_sentence, _SENTENCE_END.split(str(message))))


def _sentence(text: str) -> str:
    if _WHOLE_COMMAND.search(text):  # it is there to be copied
        return text

    def named(key: str, found: re.Match[str]) -> str:
        return f"“{CONTROLS[key]}”" if key in CONTROLS else found[0]

    text = _COMMAND.sub(lambda found: named(found[1], found), text)
    text = _FLAG.sub(lambda found: named(found[0].split()[0], found), text)
    left = _COMMAND.search(text) or _FLAG.search(text)
    return f"{text.removesuffix('.')} (on the command line)." if left else text
