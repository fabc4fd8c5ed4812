"""The one place to check a reward: a game's own, or a function."""

import gradio as gr

from polymath.ui.site import Site
from polymath.ui.tabs.reward_audit import RewardAudit
from polymath.ui.tabs.reward_function import RewardFunction

GAME, _FUNCTION = "game", "function"
_FOLLOW_THE_ADDRESS = (
    f"""(kind) => polymath.linked("reward") === "{_FUNCTION}" ? "{_FUNCTION}" : kind"""
)
_SWITCH = f"""(kind) => {{
    polymath.link("reward", kind === "{GAME}" ? "" : kind);
    polymath.redrawCharts();
    return ["{GAME}", "{_FUNCTION}"].map((one) => ({{__type__: "update", visible: one === kind}}));
}}"""


class Rewards:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        kinds = [("A game's reward", GAME), ("A reward function", _FUNCTION)]
        self.kind = gr.Radio(kinds, value=GAME, label="Reward to check")
        with gr.Column() as game:
            self.game = RewardAudit(site, tab)
        with gr.Column(visible=False) as function:
            RewardFunction(site)
        site.in_browser([tab.select], _FOLLOW_THE_ADDRESS, [self.kind], [self.kind])
        site.in_browser([self.kind.change], _SWITCH, [self.kind], [game, function])
