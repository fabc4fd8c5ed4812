"""A file's system prompt and its tools: once for all rows or, if they differ, above each."""

from collections.abc import Mapping, Sequence
from typing import Any

from polymath.core.display import counted
from polymath.core.tools import HOW_TO_CALL, in_any_order, read_tools
from polymath.files.chat_tasks import texts
from polymath.files.record import Note, Row


def settle_system_prompts(
    rows: Sequence[Row], source: str, note: Note
) -> tuple[list[Row], str | None]:
    """With the prompt that they share, if they do."""
    prompts = {row.values.get("system") or None for row in rows if not row.fault}
    if len(prompts) < 2:
        return list(rows), next(iter(prompts), None)
    note(f"{source}: the rows' system prompts differ, so each is put above its own question.")
    return [row.having(_above(row.values, row.values.get("system"))) for row in rows], None


def settle_tools(rows: Sequence[Row], source: str, note: Note) -> list[Row]:
    """A model can learn tools that every row shares from the rows' answers, if they have any."""
    offered = [read_tools(row.values.get("tools")) for row in rows]
    sets = {tools for row, tools in zip(rows, offered, strict=True) if not row.fault}
    if not any(tools.names for tools in sets):
        return list(rows)
    distinct = {in_any_order(tools.text) for tools in sets}
    if len(distinct) == 1 and any(row.values.get("answer") for row in rows):
        shared = min(sets)
        note(
            f"{source}: every row offers the same {counted(len(shared.names), 'tool')}. A tuned "
            "model learns them, so its prompt leaves them out. Other players are given them."
        )
        return [row.having({**row.values, "tools": shared.text}) for row in rows]
    note(f"{source}: each row's tools are put above its own question.")
    return [
        row.having(
            _above(row.values, tools.text and HOW_TO_CALL + tools.text)
            | {"tools": None, "labels": tools.names}
        )
        for row, tools in zip(rows, offered, strict=True)
    ]


def _above(values: Mapping[str, Any], text: Any) -> dict[str, Any]:
    return {**values, "context": [*texts(text), *texts(values.get("context"))]}
