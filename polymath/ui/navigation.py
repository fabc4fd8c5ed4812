"""The tabs, grouped by what people came to do. The address names the tab and the run."""

import json

import gradio as gr

from polymath.ui.markup import render
from polymath.ui.site import Site

GROUPS = {
    "Watch and play": {"play": "Command Center", "playground": "Playground", "ask": "Ask"},
    "Check a reward": {"audit": "Reward Audit", "simulation": "Simulation"},
    "Train and read results": {"shorten": "Shorten", "train": "Training", "results": "Results"},
}
_TITLES = {name: title for tabs in GROUPS.values() for name, title in tabs.items()}

_ON_LINK = """
element.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    polymath.link("tab", link.dataset.tab, "pushState");
    trigger("click");
});
addEventListener("popstate", () => trigger("click"));
"""
_FOLLOW_THE_ADDRESS = f"""() => {{
    const names = {json.dumps(list(_TITLES))};
    const selected = names.find((name) => name === polymath.linked("tab")) ?? names[0];
    polymath.link("tab", selected);
    if (selected === names[0]) polymath.showTab(selected);
    return [polymath.linked("run"), {{__type__: "update", selected}}];
}}"""


class Navigation:
    """Gradio's own bar is hidden: it cannot group tabs, and on a phone it hides most of them."""

    def __init__(self, site: Site) -> None:
        links = render("navigation", groups=GROUPS)
        self._links = gr.HTML(links, elem_id="navigation", js_on_load=_ON_LINK)
        self._site, self.tabs = site, gr.Tabs(elem_id="tabs")

    def tab(self, name: str) -> gr.Tab:
        return gr.Tab(_TITLES[name], id=name)

    def wire(self) -> None:
        site = self._site
        opened = [site.page.load, self._links.click]
        site.in_browser(opened, _FOLLOW_THE_ADDRESS, outputs=[site.run, self.tabs])
        site.in_browser([site.run.change], "(run) => polymath.link('run', run)", [site.run])
        for place, tab in enumerate(self.tabs.children):
            assert isinstance(tab, gr.Tab)
            site.in_browser([tab.select], f"() => polymath.selected('{tab.id}', {place} === 0)")
