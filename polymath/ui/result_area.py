"""A result is shown only while the controls still say what it was made from."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import gradio as gr


class ResultArea:
    """Lay the result out inside its `column`.

    A handler that draws it also sends, as its `stamp`, the values that it had of the inputs. The
    browser compares those with the controls, so even a result that arrives late is hidden.
    """

    def __init__(self, name: str, hint: str, **layout: Any) -> None:
        """`hint` stands in the place of an outdated result."""
        self._name, self._hint = name, hint
        self.column = gr.Column(elem_id=name, **layout)
        # Rendered outside the tabs, since one that has not been opened fires no events.
        self.stamp = gr.Textbox(visible="hidden", container=False, render=False)
        self.inputs: Sequence[Any] = ()
        self.drawn: Sequence[Any] = ()

    def stamped(self, values: Mapping[Any, Any]) -> str | None:
        """None if these values have no input, as when a result is only drawn another way."""
        known = {at: values[one] for at, one in enumerate(self.inputs) if one in values}
        return json.dumps(known) if known else None

    @property
    def script(self) -> str:
        name, hint = json.dumps(self._name), json.dumps(self._hint)
        return f"(stamp, ...values) => polymath.compare({name}, {hint}, stamp, values)"
