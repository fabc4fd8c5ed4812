"""Visitors' files: kept where no other visitor can fetch them, and within a share of the disk."""

import shutil
import tempfile
from functools import cache
from http import HTTPStatus
from pathlib import Path

from gradio.utils import get_upload_folder
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from polymath.errors import InputError
from polymath.runs.storage import bytes_under
from polymath.serving.access import UPLOAD_DISK_BYTES, WAY_OUT


@cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="polymath-")


class PrivateFile:
    """Its folder is deleted by `discard`, or when nothing refers to it any more."""

    def __init__(self, name: str) -> None:
        self._folder = tempfile.TemporaryDirectory(dir=_private_folder().name)
        self.path = Path(self._folder.name, name)

    @classmethod
    def uploaded(cls, cached: str) -> "PrivateFile":
        upload = Path(cached)
        if not upload.is_file():
            raise InputError("The upload did not arrive. Choose the file again.")
        private = cls(upload.name)
        # Gradio serves whatever is in its cache to anyone who has the address.
        shutil.move(upload, private.path)
        return private

    @classmethod
    def copy_of(cls, path: Path) -> "PrivateFile":
        copy = cls(path.name)
        shutil.copyfile(path, copy.path)
        return copy

    def discard(self) -> None:
        self._folder.cleanup()


def refusing_uploads_when_full(app: ASGIApp, most: int = UPLOAD_DISK_BYTES) -> ASGIApp:
    """Gradio stores an upload before any handler hears of it, so the check must come first."""

    def used() -> int:
        return bytes_under(Path(get_upload_folder())) + bytes_under(Path(_private_folder().name))

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        uploading = scope.get("method") == "POST" and scope["path"].rstrip("/").endswith("/upload")
        if uploading and await run_in_threadpool(used) > most:
            message = f"The room for uploads is full. Try again in an hour. {WAY_OUT}"
            await PlainTextResponse(message, HTTPStatus.INSUFFICIENT_STORAGE)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return serve
