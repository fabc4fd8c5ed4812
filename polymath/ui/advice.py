"""A message as the page shows it, with a control in place of the flag for its setting."""

from polymath.errors import Message, PolymathError, SettingError

# For a setting, the label of its control.
CONTROLS = {
    "column": "Columns",
    "env": "Environment",
    "example": "A reply that it pays for",
    "learning_rate": "Learning rate",
    "minutes": "Minutes",
    "model": "Model",
    "report_to": "Also report to",
    "sheet": "Sheet",
    "teacher": "Teacher",
    "seed": "Seed",
    "steps": "GRPO steps",
    "temperature": "Temperature",
    "token_limit": "Token limit",
    "warmup_steps": "Warm-up steps",
}


def for_the_page(said: str | PolymathError) -> str:
    if isinstance(said, SettingError) and said.setting in CONTROLS:
        return f"“{CONTROLS[said.setting]}” {said.reason}"
    message = said.message if isinstance(said, PolymathError) else said
    if not (isinstance(message, Message) and message.usage):
        return str(message)
    if message.setting in CONTROLS:
        return f"{message.statement} See “{CONTROLS[message.setting]}”."
    return f"{message.statement} {message.usage.removesuffix('.')} (on the command line)."
