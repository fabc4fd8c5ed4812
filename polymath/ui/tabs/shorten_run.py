"""A run of Shorten on the page: how it stands, and then its decision and its model."""

import gradio as gr

from polymath.errors import InputError
from polymath.results.decision import recommended_episodes
from polymath.results.run_report import run_report
from polymath.runs import control
from polymath.runs.folder import Run
from polymath.runs.home import EXAMPLE_RUN, find_run, is_bundled, preparing_runs
from polymath.serving.players import known_run, known_runs, linked_key, run_key, run_lines
from polymath.ui import controls, replies
from polymath.ui.advice import for_the_page
from polymath.ui.figures.curves import progress_curves, supervised_curve
from polymath.ui.markup import notice, render
from polymath.ui.report import charts, tables
from polymath.ui.result_area import ResultArea
from polymath.ui.run_status import run_status
from polymath.ui.site import Call, Site, Updates
from polymath.ui.tabs.export import Export
from polymath.ui.tabs.use_model import UseModel

_SECONDS_BETWEEN_LOOKS = 2


class ShortenRun:
    def __init__(self, site: Site, tab: gr.Tab, example: gr.Button) -> None:
        self._site = site
        self._drawn = gr.State(None)
        self._mine = site.remembered("shortened", "")  # the key of this browser's last run
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        self._lay_out()
        site.tie(self._area, [self._picker], [self._status, self._decision])
        self.reads = [site.run, self._mine, self._drawn, *self._export.reads]
        self.writes = [self._section, self._picker, self._status, self._stop, self._curve]
        self.writes += [self._ending, self._decision, self._replies, self._page, self._grounds]
        self.writes += [self._chart, self._timer, self._drawn, self._mine, site.run]
        self.writes += [*self._export.writes, *self._use.writes]
        on, reads, writes = site.on, self.reads, self.writes
        looks = [tab.select, self._timer.tick, site.admin_token.submit]
        on(looks, self.watch, reads, writes, newest_wins=True)
        on([tab.select], self._check_link, [site.run], [])
        on(
            [site.picked(self._picker)],
            self._pick,
            [*reads, self._picker],
            writes,
            newest_wins=True,
        )
        controls.reveal("shorten-decision", example)
        on([example.click], self._open_example, reads, writes, newest_wins=True)
        on([self._stop.click], self._stop_run, reads, writes, once=True)
        on([self._page.input], self._turn_page, [self._picker, self._page], [self._replies])

    def _lay_out(self) -> None:
        with gr.Column(visible=False) as self._section:
            controls.step("The run", "The Training tab has every curve, and Resume.")
            self._picker = gr.Dropdown(label="Run to show", interactive=True)
            self._area = ResultArea("shorten-area", "Opening that run…")
            with self._area.column:
                self._status = gr.HTML(elem_id="shorten-run")
                self._stop = gr.Button("Stop and save", visible=False)
                self._curve = controls.plot(visible=False)
                with gr.Column(visible=False) as self._ending:
                    self._lay_out_ending()

    def _lay_out_ending(self) -> None:
        self._decision = gr.HTML(elem_id="shorten-decision")
        self._use = UseModel(self._site, self._picker)
        self._use.lay_out_trial()
        controls.step("Read its replies", "On rows that it never trained on.")
        self._replies = gr.HTML(elem_id="shorten-replies")
        self._page = controls.page_slider("Page of replies")
        self._use.lay_out_delivery()
        controls.step(
            "Export it", "With the run's own threshold. GGUF is for llama.cpp and Ollama."
        )
        self._export = Export(self._site, self._picker, "shorten")
        with gr.Accordion("The evidence: rivals, classes and fields", open=False):
            self._chart = controls.plot(elem_id="shorten-chart")
            self._grounds = gr.HTML(elem_id="shorten-tables")

    def expect(self, run: Run) -> Updates:
        """Before it is launched, so that a page which is closed now comes back to no other."""
        return {
            self._mine: run_key(run),
            self._site.run: "",
            self._section: gr.update(visible=False),
            self._timer: gr.Timer(active=True),
        }

    def stop_expecting(self) -> Updates:
        return {self._section: gr.update(visible=False), self._timer: gr.Timer(active=False)}

    def follow(self, call: Call, run: Run) -> Updates:
        linked = {self._site.run: run_key(run)}
        return linked | self.watch(call.having(linked))

    def _check_link(self, call: Call) -> Updates:
        linked = linked_key(call.text(self._site.run))
        if linked and linked not in {*map(run_key, preparing_runs()), *run_lines()}:
            controls.warn_of_unknown_run()
        return {}

    def _open_example(self, call: Call) -> Updates:
        return self.follow(call, find_run(EXAMPLE_RUN))

    def _pick(self, call: Call) -> Updates:
        return self.follow(call, known_run(call[self._picker]))

    def _stop_run(self, call: Call) -> Updates:
        if run := self._run(call):
            self._site.access.check_control(call.caller, run)
            control.stop(run)
        return self.watch(call)

    def _run(self, call: Call) -> Run | None:
        """The linked run or, if that is of another kind, the one that this browser last showed."""
        # In this order, a run that saves itself between the two lists is in one of them.
        runs = {run_key(run): run for run in preparing_runs()}
        runs |= {key: run for key, run in known_runs().items() if run.config().evaluation.decide}
        keys = (linked_key(call.text(self._site.run)), call.text(self._mine))
        return next(filter(None, map(runs.get, keys)), None)

    def watch(self, call: Call) -> Updates:
        run = self._run(call)
        if not run:
            return {self._section: gr.update(visible=False), self._drawn: None}
        if not run.info_file.exists():
            last = run.log_tail().strip().rpartition("\n")[2] if call.caller.admin else ""
            return self._only(call, notice(f"Starting. {last}", "busy"), running=True)
        if not call.caller.may_read(run):
            return self._only(call, notice(call.caller.refusal(), "warn"))
        try:
            return self._draw(call, run)
        except InputError as error:
            return self._only(call, notice(call.caller.told(for_the_page(error)), "bad"), run)

    def _only(
        self, call: Call, said: str, run: Run | None = None, running: bool = False
    ) -> Updates:
        """A message in the place of a run."""
        return {
            **self._frame(call, run, running),
            self._status: said,
            self._drawn: None,
            self._curve: gr.update(visible=False),
            self._ending: gr.update(visible=False),
        }

    def _frame(self, call: Call, run: Run | None, running: bool) -> Updates:
        lines = run_lines()
        choices = [
            (lines[key]["label"], key)
            for key, one in known_runs().items()
            if one.config().evaluation.decide and call.caller.may_read(one)
        ]
        return {
            self._section: gr.update(visible=True),
            self._picker: gr.update(choices=choices, value=run and run_key(run)),
            self._stop: gr.update(visible=running),
            self._timer: gr.Timer(active=running),
        }

    def _draw(self, call: Call, run: Run) -> Updates:
        status, steps, validations = run.status(), run.steps(), run.validations()
        checks, finished = run.warmup_validations(), status == "finished"
        now = (run, run.name, status, len(steps), len(validations), len(checks))
        shown = "" if finished else run_status(run, call.caller, run.metrics(), validations)
        if now == call[self._drawn]:
            return {self._status: shown}
        curve = supervised_curve(checks, validations, run.config().warmup.steps) if checks else None
        curve = progress_curves(steps, validations, len(steps)) if steps else curve
        updates = {
            **self._frame(call, run, status == "running"),
            **({} if is_bundled(run) else {self._mine: run_key(run)}),
            **self._export.show(call, run),
            self._drawn: now,
            self._status: shown,
            self._curve: gr.update(visible=curve is not None and not finished, value=curve),
            self._ending: gr.update(visible=finished),
        }
        if finished:
            updates |= self._conclude(call.having({self._picker: run_key(run)}), run)
        return updates

    def _conclude(self, call: Call, run: Run) -> Updates:
        config, records = run.config(), recommended_episodes(run)
        report = run_report(run).reworded(call.caller.told)
        model = call.caller.told(str(config.model), config.model)
        terms = f"Run {run.name}: {model} on {config.problem.tasks}."
        return {
            self._decision: render("report", report=report, terms=terms, grounds=False),
            self._replies: replies.replies(records),
            self._page: controls.offer_pages(replies.pages(records)),
            self._grounds: render("grounds", report=report) + tables(report),
            self._chart: charts(report)[0],
            **self._use.show(call, run),
        }

    def _turn_page(self, call: Call) -> Updates:
        if (page := controls.page_number(call[self._page])) is None:
            return {}
        call.caller.require_reader(run := known_run(call[self._picker]))
        return {self._replies: replies.replies(recommended_episodes(run), page)}
