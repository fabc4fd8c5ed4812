"""Take what is private out of the product's own messages, before strangers read them."""

import re
from pathlib import Path

_FOLDERS = re.compile(r"(?<![\w:/.])(?:/|[A-Z]:\\)(?:[^\s/\\]+[/\\])+")
_QUOTATIONS = re.compile("“.*”", re.DOTALL)  # from first to last, since a row may hold the marks
_FROM_A_QUOTATION = re.compile(r"""(?<!\w)[“'"].*""", re.DOTALL)


def without_paths(text: str, *known: str | Path | None) -> str:
    """Each local path cut to its last part. A path with spaces is found whole only if `known`."""
    for path in (Path(path) for path in known if path):
        if path.is_absolute():
            text = text.replace(str(path), path.name)
    return _FOLDERS.sub("", text)


def without_quotations(text: str) -> str:
    """Messages put whatever they take from a row in quotation marks."""
    return _QUOTATIONS.sub("“…”", text)


def before_quotations(text: str) -> str:
    """A warning about a row may go on to tell its answer."""
    return _FROM_A_QUOTATION.sub("…", text)
