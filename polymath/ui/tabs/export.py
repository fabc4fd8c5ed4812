"""Export a run, and keep its download under that run."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from polymath.errors import PolymathError, first_line
from polymath.runs.folder import Run
from polymath.serving.players import known_run, linked_key, run_key
from polymath.ui.markup import notice
from polymath.ui.site import Call, Site, Updates
from polymath.ui.uploads import PrivateFile


@dataclass
class _Latest:
    """A page's last export. It is changed in place, since the run may be switched during one."""

    viewing: str = ""
    of: str = ""
    told: str = ""
    archive: PrivateFile | None = None


class Export:
    def __init__(self, site: Site, picked: Any, name: str) -> None:
        """`picked` holds the run's key, or its name as a link gives it."""
        self._site, self._picked = site, picked
        self._latest = gr.State(_Latest())
        with gr.Row():
            self._buttons = [
                gr.Button(label, interactive=False, min_width=130)
                for label in ("Export adapter", "Export GGUF")
            ]
        self._told = gr.HTML(elem_id=f"{name}-export")
        self._download = gr.DownloadButton("Download the export", variant="primary", visible=False)
        self.reads = [self._latest]
        self.writes = [*self._buttons, self._told, self._download]
        reads, writes = [picked, self._latest], [self._told, self._download]
        for button, handler in zip(self._buttons, (self._adapter, self._gguf), strict=True):
            site.on([button.click], handler, reads, writes, lane="long", once=True, prefix=name)

    def show(self, call: Call, run: Run | None) -> Updates:
        latest, key = call[self._latest], run_key(run) if run else ""
        trained = bool(run and run.adapter.is_dir())
        updates: Updates = {button: gr.update(interactive=trained) for button in self._buttons}
        if latest.viewing == key:
            return updates
        latest.viewing = key
        return updates | self._draw(latest)

    def _gguf(self, call: Call) -> Iterator[Updates]:
        yield from self._adapter(call, "q8_0")

    def _adapter(self, call: Call, gguf: str | None = None) -> Iterator[Updates]:
        run, latest = known_run(linked_key(call.text(self._picked))), call[self._latest]
        call.caller.require_reader(run)
        self._site.access.check_download(call.caller, Path(get_upload_folder()))
        latest.viewing = latest.of = run_key(run)
        latest.told = notice("Exporting, and checking it with stock transformers…", "busy")
        latest.archive = None
        yield self._draw(latest)
        from polymath.export.writer import describe, export  # brings PyTorch

        try:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch) / (f"{run.name}-gguf" if gguf else run.name)
                report = export(run, folder, gguf=gguf)
                archive = PrivateFile(f"{folder.name}.zip")
                shutil.make_archive(str(archive.path.with_name(folder.name)), "zip", folder)
        except Exception as error:
            latest.told = ""
            yield self._draw(latest)
            if isinstance(error, OSError):
                raise PolymathError(
                    f"The download could not be written ({first_line(error)}). "
                    "Check that the server's disk has free space."
                ) from error
            raise
        latest.archive = archive
        latest.told = notice(describe(report), "warn" if report["same_as_base"] else "good")
        yield self._draw(latest)

    def _draw(self, latest: _Latest) -> Updates:
        here = latest.of == latest.viewing
        download = gr.update(visible=False)
        if here and latest.archive:
            path = latest.archive.path
            download = gr.update(value=str(path), visible=True, label=f"Download {path.name}")
        return {self._told: latest.told * here, self._download: download}
