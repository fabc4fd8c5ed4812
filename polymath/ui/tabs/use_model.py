"""Use what a run recommends: choose how sure it must be, try it, answer a file, and serve it."""

import shlex
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import gradio as gr
from gradio.utils import get_upload_folder

from polymath.core.display import counted
from polymath.core.task_rows import with_context
from polymath.errors import InputError
from polymath.files.record import ColumnError
from polymath.inference.output import writing
from polymath.inference.predict import AT_ONCE, lines, read_rows
from polymath.inference.predictor import Predictor
from polymath.results import handover
from polymath.results.choice import NAMES
from polymath.results.decision import AGREEMENT, handover_at
from polymath.runs import shapes
from polymath.runs.folder import Run
from polymath.runs.storage import read_lines
from polymath.serving.access import VISITOR_PREDICTIONS
from polymath.serving.players import known_run
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.figures.results import accuracy_against_share
from polymath.ui.markup import notice, render
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates
from polymath.ui.uploads import PrivateFile

_ASKING = threading.Lock()  # a predictor takes one caller at a time
_LOADING = "Answering. A model's first load can take a minute."
_CHANGED = "The run or the accuracy has changed."
_ANY_ACCURACY = 0.01
_AT_THE_FLOOR = " Asking for less changes nothing: the least confident few are always handed on."
_MALFORMED = "the reply is cut off, or is not one of the run's tools, labels or forms"


class UseModel:
    def __init__(self, site: Site, picker: gr.Dropdown) -> None:
        self._site, self._picker = site, picker

    def lay_out_trial(self) -> None:
        with gr.Row():
            with gr.Column(min_width=330) as self._choosing:
                controls.step("Choose what to trust", "The rest go to your larger model.")
                self._accuracy = gr.Slider(
                    50, 99.9, 95, step=0.1, label="Accuracy wanted, %", interactive=True, buttons=[]
                )
                self._curve_area = ResultArea("handover-area", _CHANGED)
                with self._curve_area.column:
                    self._sure = gr.HTML(elem_id="shorten-sure")
                    self._curve = controls.plot(elem_id="shorten-handover")
            with gr.Column(min_width=330):
                controls.step("Try it", "Its confidence holds for requests like the file's.")
                self._request = gr.Textbox(label="Request", lines=2, max_lines=8, interactive=True)
                self._answer = gr.Button("Get the reply", variant="primary")
                self._reply_area = ResultArea("prediction-area", "Press Get the reply.")
                with self._reply_area.column:
                    self._reply = gr.HTML(elem_id="prediction")

    def lay_out_delivery(self) -> None:
        with gr.Row():
            with gr.Column(min_width=330):
                controls.step("Answer a file", "Its rows need no answers.")
                self._file = controls.upload("Requests to answer", height=130, elem_id="requests")
                self._file_area = ResultArea("predictions-area", f"{_CHANGED} Upload it again.")
                with self._file_area.column:
                    self._told = gr.HTML(elem_id="predictions")
                    self._download = gr.DownloadButton(variant="primary", visible=False)
            with gr.Column(min_width=330):
                controls.step("Serve it", "As an OpenAI-compatible endpoint.")
                self._serve = gr.Textbox(
                    label="The line that serves it",
                    info="The fallback answers what is handed on. It may be left out.",
                    interactive=False,
                    lines=2,
                    buttons=["copy"],
                    elem_id="serve-command",
                )
        self._wire()

    def _wire(self) -> None:
        site, terms = self._site, [self._picker, self._accuracy]
        site.tie(self._curve_area, terms, [self._sure])
        site.tie(self._reply_area, [*terms, self._request], [self._reply])
        site.tie(self._file_area, terms, [self._told])
        chosen, made = [self._sure, self._curve, self._serve], [self._told, self._download]
        self.writes = [self._choosing, self._accuracy, self._request, self._reply, *chosen, *made]
        site.on([self._accuracy.change], self._choose, terms, chosen)
        asks = [self._answer.click, self._request.submit]
        site.on(asks, self._try, [*terms, self._request], [self._reply], lane="model", once=True)
        reads, writes = [*terms, self._file], [self._file, *made]
        site.on([self._file.upload], self._predict, reads, writes, lane="long")

    def show(self, call: Call, run: Run) -> Updates:
        """For a finished run. The box opens with a test row, so that it can be tried at once."""
        first = read_lines(run.evaluation_file("final"), shapes.episode)[0]
        accuracy = {self._accuracy: round(100 * run.config().evaluation.accuracy, 1)}
        return {
            **accuracy,
            **self._choose(call.having(accuracy)),
            self._choosing: gr.update(visible=bool(run.info()["decision"].get("handover"))),
            self._request: gr.update(
                value=with_context(first["question"], first.get("context")),
                info="Put its context above it." if first.get("context") else "",
            ),
            self._reply: "",
            self._told: "",
            self._download: gr.update(visible=False),
        }

    def _run(self, call: Call) -> Run:
        run = known_run(call[self._picker])
        call.caller.require_reader(run)
        if run.status() != "finished" or not run.info().get("decision"):
            raise InputError("Pick a finished run of Shorten first.")
        return run

    def _wanted(self, call: Call, run: Run) -> float | None:
        """None where the control stands at the run's own."""
        given, own = call[self._accuracy], run.config().evaluation.accuracy
        if not isinstance(given, int | float) or not 0 < given < 100:
            raise InputError("The accuracy wanted must be above 0% and below 100%.")
        return None if given == round(100 * own, 1) else round(given / 100, 4)

    def _choose(self, call: Call) -> Updates:
        try:
            run = self._run(call)
            wanted = self._wanted(call, run)
        except InputError as error:  # not a message of its own at every key
            return {self._sure: notice(error, "bad"), self._curve: None, self._serve: ""}
        flag = ["--accuracy", f"{wanted:g}"] if wanted else []
        line = ["polymath", "serve", run.name, *flag, "--fallback", "openai:MODEL@URL"]
        found = handover_at(run, wanted)
        if not found:
            return {self._serve: shlex.join(line), self._sure: "", self._curve: None}
        taught = run.info()["decision"].get("accuracy_is") == AGREEMENT
        said = handover.sentence(found, "agrees with the teacher" if taught else "right")
        loosest = handover_at(run, _ANY_ACCURACY)
        if found["threshold"] and loosest and found["threshold"] == loosest["threshold"]:
            said += _AT_THE_FLOOR
        return {
            self._serve: shlex.join(line),
            self._sure: notice(f"Asked for {100 * found['target']:g}%. {said}"),
            self._curve: accuracy_against_share(found),
        }

    def _predictor(self, call: Call) -> Predictor:
        run = self._run(call)
        with _ASKING:
            loaded = _loaded(run, run.info_file.stat().st_mtime_ns)
        return loaded.wanting(self._wanted(call, run))

    def _try(self, call: Call) -> Iterator[Updates]:
        asked = call.text(self._request).strip()
        if not asked:
            raise InputError("Type a request first.")
        yield {self._reply: notice(_LOADING, "busy")}
        try:
            predictor = self._predictor(call)
            with _ASKING:
                (found,) = predictor.answer([request := predictor.request({"question": asked})])
            if found.error:
                raise InputError(found.error)
        except InputError as error:
            yield {self._reply: notice(call.caller.told(for_the_page(error)), "bad")}
            return
        named = {"player": NAMES[predictor.player], "run": predictor.run.name, "request": asked}
        named["cause"] = "" if found.confidence else _MALFORMED
        if request.unfamiliar:
            named["cause"] = f"the request has {request.unfamiliar}"
        yield {
            self._reply: render("prediction", found=found, threshold=predictor.threshold, **named)
        }

    def _predict(self, call: Call) -> Iterator[Updates]:
        hidden = {self._file: None, self._download: gr.update(visible=False)}
        yield {**hidden, self._told: notice(_LOADING, "busy")}
        try:
            yield from self._answer_file(call, PrivateFile.uploaded(call.text(self._file)))
        except ColumnError as error:  # the pickers above are for the file that is trained on
            said = f"{error.message.statement} Name its columns as in the run's own file."
            yield {self._told: notice(call.caller.told(said), "bad")}
        except InputError as error:
            yield {self._told: notice(call.caller.told(for_the_page(error)), "bad")}

    def _answer_file(self, call: Call, file: PrivateFile) -> Iterator[Updates]:
        predictor, notes = self._predictor(call), list[str]()
        rows = read_rows(predictor, file.path, None, notes.append)
        if len(rows) > VISITOR_PREDICTIONS:
            call.caller.require_admin(f"have over {VISITOR_PREDICTIONS} rows answered")
        self._site.access.check_download(call.caller, Path(get_upload_folder()))
        suffix = "jsonl" if file.path.suffix.lower().startswith(".json") else "csv"
        out = PrivateFile(f"{file.path.stem[:100]}-predictions.{suffix}")
        made, sure, failed = lines(predictor, rows, None), 0, 0
        with writing(out.path, rows) as write:
            for done in range(0, len(rows), AT_ONCE):
                bar = render(
                    "progress", activity=file.path.name, done=done, total=len(rows), unit="rows"
                )
                yield {self._told: bar}
                with _ASKING:
                    for line in islice(made, AT_ONCE):
                        write(line)
                        sure, failed = sure + line["sure"], failed + bool(line["error"])
        said = (
            f"The run “{predictor.run.name}” answered {counted(len(rows), 'row')} of "
            f"{file.path.name}: {sure:,} sure, and {failed:,} with an error."
        )
        notices = [(said, "warn" if failed else "good"), *((note, "plain") for note in notes)]
        label = f"Download {out.path.name}"
        yield {
            self._told: render("blocks", notices=notices, blocks=()),
            self._download: gr.update(value=str(out.path), visible=True, label=label),
        }


@lru_cache(maxsize=2)
def _loaded(run: Run, version: int) -> Predictor:
    predictor = Predictor(run)
    _ = predictor.policy  # loaded now, so that its copies share it
    return predictor
