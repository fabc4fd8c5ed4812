"""A data set on the Hugging Face Hub, named `hf:OWNER/NAME[:CONFIG[:SPLIT]]`, as JSON Lines."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from polymath.errors import InputError, first_line
from polymath.files.class_names import class_names, with_class_names

_PREFIX = "hf:"
_SOURCE = re.compile(rf"{_PREFIX}(\w[\w.-]*(?:/\w[\w.-]*)?)(?::([\w.-]*))?(?::([\w.-]+))?")
_USUAL_CONFIGS = ("main", "default")
_USUAL_SPLIT = "train"


def hub_source(path: str | Path) -> str | None:
    """The name in full, if `path` names a data set and not a file."""
    return Path(path).as_posix() if str(path).startswith(_PREFIX) else None


@lru_cache(maxsize=1)  # a run's copy must hold the very rows that it was planned on
def download(source: str, most_bytes: int) -> bytes:
    named = _SOURCE.fullmatch(source)
    if not named:
        raise InputError(
            f"{source!r:.80} names no data set. Write hf:OWNER/NAME, or hf:OWNER/NAME:CONFIG:SPLIT."
        )
    too_large = InputError(f"{source} is over {most_bytes >> 20} MB. Save a part of it as a file.")
    data = bytearray()
    try:
        builder = _builder(named[1], named[2])
        if (builder.info.download_size or 0) > most_bytes:
            raise too_large
        builder.download_and_prepare()
        split = _choose("split", named[3], list(builder.info.splits), (_USUAL_SPLIT,), named[1])
        names = class_names(builder.info.features.to_dict())
        for row in builder.as_dataset(split=split):
            data += json.dumps(with_class_names(row, names), default=str).encode() + b"\n"
            if len(data) > most_bytes:
                raise too_large
    except InputError:
        raise
    except Exception as error:  # the library's network, access and format errors share no base
        raise InputError(
            f"Cannot load {source}: {first_line(error).rstrip('.')}. "
            "Check the name and the connection, or give a downloaded file."
        ) from error
    return bytes(data)


def _builder(name: str, config: str | None) -> Any:
    import datasets  # it takes seconds to import

    configs = datasets.get_dataset_config_names(name)
    return datasets.load_dataset_builder(
        name, _choose("config", config, configs, _USUAL_CONFIGS, name)
    )


def _choose(
    what: str, asked: str | None, offered: list[str], usual: tuple[str, ...], name: str
) -> str:
    wanted = [asked] if asked else offered if len(offered) == 1 else usual
    for choice in wanted:
        if choice in offered:
            return choice
    problem = f"has no {what} {asked!r}" if asked else f"has several {what}s"
    raise InputError(
        f"{name} {problem}. Write {_PREFIX}{name}:CONFIG:SPLIT, "
        f"with one of these as the {what}: {', '.join(offered[:20])}."
    )
