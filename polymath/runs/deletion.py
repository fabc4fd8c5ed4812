"""Delete a run whole, or not at all."""

import os
import shutil
from pathlib import Path

from polymath.errors import InputError
from polymath.runs.control import claim
from polymath.runs.folder import Run
from polymath.runs.home import check_is_run, check_not_bundled, is_run, links_to


def deletable(run: Run) -> Run:
    """The run in its real folder, or an error that says what stands in the way of deleting it."""
    run = Run(run.path.resolve())
    check_not_bundled(run)
    check_is_run(run)
    if run.worker():
        raise InputError(f"Run {run.name} is training. Stop it before you delete it.")
    _check_writable(run.path.parent)
    folders = [run.path]
    for folder in folders:
        _check_writable(folder)
        if folder.is_mount():
            raise InputError(f"Nothing was deleted: {folder} is a mounted disk. Unmount it first.")
        inner = Run(folder)
        if inner != run and (inner.worker() or (inner.info_file.exists() and is_run(inner))):
            raise InputError(
                f"Nothing was deleted: run {run.name} holds another run, {folder}. "
                "Move or delete that one first."
            )
        folders += [path for path in folder.iterdir() if path.is_dir() and not path.is_symlink()]
    return run


def delete(run: Run) -> None:
    """Remove its folder and the links to it. Runs that went on from it have their own copies."""
    run = deletable(run)
    with claim(run, alone=False):
        for link in links_to(run):
            link.unlink()
        run.info_file.unlink()  # before the rest, so that no worker can resume what is left
    shutil.rmtree(run.path)


def _check_writable(folder: Path) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(
            f"Nothing was deleted: you may not change {folder}. Fix its permissions first."
        )
