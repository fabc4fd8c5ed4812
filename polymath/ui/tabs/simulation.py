"""The learning curve of a scripted trainee."""

from statistics import fmean
from typing import Any

import gradio as gr

from polymath.audit import simulation
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.files.tasks import default_environment
from polymath.ui import controls
from polymath.ui.figures.play import simulated_curve
from polymath.ui.markup import notice, render
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates


class SimulationTab:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._env = controls.environment_picker(controls.environments())
                self._env.value = default_environment().name
                self._episodes = gr.Slider(
                    simulation.MIN_EPISODES,
                    simulation.MAX_EPISODES,
                    value=simulation.DEFAULT_EPISODES,
                    step=10,
                    label="Episodes",
                )
                self._rules = controls.rules_picker()
                self._seed = gr.Number(0, label="Seed")
                run = gr.Button("Run simulation", variant="primary")
            area = ResultArea("simulation-area", "Simulating…", scale=3, min_width=330)
            with area.column:
                self._summary = gr.HTML(notice(simulation.LABEL, "warn"), elem_id="simulation")
                self._chart = controls.plot(elem_id="simulation-chart")
        reads: list[Any] = [self._env, self._episodes, self._rules, self._seed]
        site.tie(area, reads, [self._summary])
        controls.reveal("simulation", run)
        changes = [box.change for box in reads]
        site.on(
            [run.click, tab.select, *changes], self._simulate, reads, [self._summary, self._chart]
        )

    def _simulate(self, call: Call) -> Updates:
        try:
            return self._play(call)
        except InputError as error:  # not a toast at every key, and no curve of other settings
            return {self._summary: notice(error, "bad"), self._chart: None}

    def _play(self, call: Call) -> Updates:
        env, window = get_environment(call[self._env]), simulation.ROLLING_WINDOW
        played = simulation.simulate(
            env,
            controls.whole_number(call[self._episodes], "The number of episodes"),
            seed=controls.whole_number(call[self._seed], "The seed"),
            rules=call[self._rules],
        )
        title = f"{env.title}, {call[self._rules]} rules"
        summary = render(
            "simulation",
            title=title,
            label=simulation.LABEL,
            window=window,
            first=fmean(played.rewards[:window]),
            last=fmean(played.rewards[-window:]),
            phase=played.phases[-1],
            phases=len(env.curriculum),
        )
        return {self._summary: summary, self._chart: simulated_curve(played, title)}
