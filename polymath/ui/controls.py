"""Controls that several tabs have, and the reading of their values."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gradio as gr

from polymath.core.display import Field
from polymath.core.environment import Environment
from polymath.core.task import RULES, Task
from polymath.envs import all_environments
from polymath.errors import InputError
from polymath.serving.load import MAX_BODY_BYTES
from polymath.ui.markup import render
from polymath.ui.site import Call, Updates

Choices = list[tuple[str, str]]  # a label, and the value that it stands for

FORM_FIELDS = 4  # the most that an environment's form may have
_LABEL_CHARACTERS = 90


def environments(
    keep: Callable[[Environment[Any]], object] = lambda env: True,
) -> list[Environment[Any]]:
    return [env for env in all_environments() if keep(env)]


def environment_picker(among: Sequence[Environment[Any]], **more: Any) -> gr.Radio:
    choices = [(env.title, env.name) for env in among]
    shown = {"label": "Environment", "visible": len(among) > 1, "value": among[0].name, **more}
    return gr.Radio(choices, **shown)


def rules_picker() -> gr.Radio:
    choices = [(rules.capitalize(), rules) for rules in RULES]
    return gr.Radio(choices, value=RULES[0], label="Rules")


def player_picker(label: str, choices: Choices | None = None) -> gr.Dropdown:
    """An admin may also type any policy of the command line into it."""
    return gr.Dropdown(choices, label=label, allow_custom_value=True, min_width=140)


def task_choices(tasks: Iterable[Task]) -> Choices:
    """Numbered, since tasks may read alike. A passage above a question is left out."""
    asked = ((task, task.question.rpartition("\n\n")[2]) for task in tasks)
    return [
        (f"{number}. {task.difficulty} · {question}"[:_LABEL_CHARACTERS], task.id)
        for number, (task, question) in enumerate(asked, start=1)
    ]


def held_out_choices(env: Environment[Any]) -> Choices:
    return task_choices([*env.examples, *env.tasks("test")])


def offer(choices: Choices, current: object = None) -> Any:
    """New choices for a picker, which keeps `current` if it is among them."""
    values = [value for _, value in choices]
    return gr.update(
        choices=choices, value=current if current in values else next(iter(values), None)
    )


def offer_players(choices: Choices, current: object) -> Any:
    """What was typed stays, but a run that has left the list does not."""
    if re.fullmatch(r"run:[0-9a-f]{12}", str(current)) and current not in dict(choices).values():
        return offer(choices)
    return gr.update(choices=choices)


def reveal(elem_id: str, *buttons: gr.Button) -> None:
    """On a phone a button's result lands below the controls, out of sight. Scroll to it.

    Call it before a button's handler is wired: Gradio runs a click's listeners one after another.
    """
    script = f"() => {{ polymath.reveal('{elem_id}'); }}"
    gr.on([button.click for button in buttons], None, js=script, api_visibility="private")


def warn_of_unknown_run() -> None:
    gr.Warning("The run that the link names is not in the list.", title="")


def step(title: str, hint: str) -> None:
    gr.HTML(render("step", title=title, hint=hint))


def page_slider(label: str) -> gr.Slider:
    # Without its reset button, which would move it and tell no handler.
    return gr.Slider(1, 2, 1, step=1, label=label, visible=False, interactive=True, buttons=[])


def offer_pages(count: int) -> Any:
    return gr.update(visible=count > 1, maximum=max(2, count), value=1)


def page_number(value: object) -> int | None:
    """From 0. None while its box is being retyped."""
    return None if value is None else max(1, whole_number(value, "The page")) - 1


def command_box(name: str) -> gr.Textbox:
    label = "The same from a terminal"
    return gr.Textbox(label=label, interactive=False, lines=2, buttons=["copy"], elem_id=name)


def whole_number(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1:
        raise InputError(f"{name} must be a whole number.")
    return int(value)


def plot(**more: Any) -> gr.Plot:
    return gr.Plot(show_label=False, min_width=320, **more)


def upload(label: str, **more: Any) -> gr.File:
    return gr.File(label=f"{label}, up to {MAX_BODY_BYTES >> 20} MB", **more)


class ReplyForm:
    """An environment's form. Its inputs are made once and relabelled, so typing is never lost."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._slots = []
        for choice, text in self._settings(fields):
            self._slots.append((gr.Radio(**choice), gr.Textbox(**text)))
        self.inputs = [component for slot in self._slots for component in slot]

    def show(self, fields: Sequence[Field]) -> Updates:
        settings = (one for pair in self._settings(fields) for one in pair)
        return {c: gr.update(**one) for c, one in zip(self.inputs, settings, strict=True)}

    def reply(self, call: Call, env: Environment[Any], task: Task) -> str:
        values = {
            field.name: call.text(choice if field.kind == "choice" else text)
            for field, (choice, text) in zip(env.form(task), self._slots, strict=False)
        }
        return env.compose(values)

    @staticmethod
    def _settings(fields: Sequence[Field]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        if len(fields) > FORM_FIELDS:
            raise InputError(f"A form may have {FORM_FIELDS} fields. Play this one in raw mode.")
        hidden: dict[str, Any] = {"visible": False, "value": None, "interactive": True}
        settings = [(hidden, hidden)] * FORM_FIELDS
        for place, field in enumerate(fields):
            shown = {**hidden, "visible": True, "label": field.label, "value": field.default}
            lines = 3 if field.kind == "paragraph" else 1
            text = {
                **shown,
                "placeholder": field.placeholder,
                "lines": lines,
                "max_lines": 3 * lines - 2,
            }
            choice = {**shown, "choices": list(field.choices)}
            settings[place] = (choice, hidden) if field.kind == "choice" else (hidden, text)
        return settings
