"""HTML for the page. It all comes from templates that escape every value put into them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from polymath.core.display import Checklist, Table, counted
from polymath.core.episode import OUTCOMES
from polymath.errors import PolymathError
from polymath.ui.advice import for_the_page

_MOST_CHARACTERS = 2000
_NARROW_CHARACTERS = 42  # across a phone
_JUDGES = {"KeywordJudge": "offline", "LocalJudge": "local model", "LLMJudge": "LLM"}


def _is_wide(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> bool:
    widths = [max(len(str(cell)) for cell in cells) for cells in zip(columns, *rows, strict=False)]
    return len(widths) > 2 and sum(widths) + 2 * len(widths) > _NARROW_CHARACTERS


def _signed(value: float | None, decimals: int = 3) -> str:
    return "none" if value is None else f"{value:+z.{decimals}f}"


def rounded_parts(parts: Sequence[float | None], decimals: int = 3) -> list[float | None]:
    """Rounded so that they add up to their rounded total, by the largest remainders."""
    scaled = {at: round(p * 10**decimals, 6) for at, p in enumerate(parts) if p is not None}
    units = {at: math.floor(value) for at, value in scaled.items()}
    total = round(round(sum(filter(None, parts)), decimals) * 10**decimals)
    for at in sorted(scaled, key=lambda at: units[at] - scaled[at])[: total - sum(units.values())]:
        units[at] += 1
    return [units[at] / 10**decimals if at in units else None for at in range(len(parts))]


def _clipped(text: str, most: int = _MOST_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def _tone(outcome: str) -> str:
    plain = dict.fromkeys(("unfinished", "scored", "skipped"), "plain")
    return {"correct": "good", "partial": "warn", **plain}.get(outcome, "bad")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("polymath.ui"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        signed=_signed,
        rounded_parts=rounded_parts,
        advice=for_the_page,
        clipped=_clipped,
        counted=counted,
        duration=_duration,
        judge=lambda name: _JUDGES.get(name, name),
        tone=_tone,
        words=lambda name: name.replace("_", " "),
    )
    templates.globals["is_wide"] = _is_wide
    templates.tests.update(
        table=lambda block: isinstance(block, Table),
        checklist=lambda block: isinstance(block, Checklist),
        cliff=lambda outcome: outcome not in OUTCOMES,
    )
    return templates


def render(template: str, /, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def notice(text: str | PolymathError, tone: str = "plain") -> str:
    """`tone` is plain, good, warn, bad or busy."""
    return render("notice", text=text, tone=tone)
