"""The pipeline's table and plots, as one HTML file that needs no server and no network."""

from collections.abc import Sequence

from markupsafe import Markup
from plotly.offline import get_plotlyjs

from polymath.core.display import Block
from polymath.runs.storage import Row
from polymath.ui.figures.curves import acceptance
from polymath.ui.figures.results import accuracy_against_tokens, tokens_by_difficulty
from polymath.ui.markup import render
from polymath.ui.theme import STYLE


def study_page(seeds: Sequence[Row], blocks: Sequence[Block]) -> str:
    charts = {
        f"Seed {seed['seed']}": [
            Markup(figure.to_html(full_html=False, include_plotlyjs=False))
            for figure in (
                accuracy_against_tokens(seed["rows"]),
                tokens_by_difficulty(seed["rows"]),
                acceptance(seed["acceptance_by_round"]),
            )
        ]
        for seed in seeds
    }
    own = {"style": Markup(STYLE.read_text()), "script": Markup(get_plotlyjs())}
    return render("study", blocks=blocks, charts=charts, **own)
