"""Find the files of a model or an adapter, by Hub id or folder, without PyTorch."""

import contextlib
import json
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from polymath.errors import InputError, PolymathError, first_line

ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
BASE_MODEL_KEY = "polymath_base_model"  # in a merged export's config.json


def base_model_of(source: str) -> str | None:
    """The model under an adapter or a merged export. None for a model that does not say."""
    with explaining(source):
        if folder := adapter_folder(source):
            return adapted_model(folder)
        name: str | None = _read_json(source, "config.json").get(BASE_MODEL_KEY)
        return name


def adapted_model(folder: Path) -> str:
    return str(json.loads((folder / ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"])


@contextlib.contextmanager
def explaining(source: str) -> Iterator[None]:
    try:
        yield
    except PolymathError:
        raise
    except Exception as error:  # the libraries raise many kinds, with no common base
        raise InputError(f"Cannot load the model {source!r:.200} {_why(error)}") from error


def _why(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:  # the libraries wrap the Hub's answer, sometimes as a failed connection
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return (
                f"(the Hub answered {status}, so it is gated, private or misspelt). Check its "
                "name, accept its licence on its Hub page, and set HF_TOKEN to a token of that "
                "account that may read it."
            )
        cause = cause.__cause__
    return (
        f"({first_line(error)}). Check the network, and give the Hub id or folder of a chat model "
        "or adapter with safetensors weights."
    )


def local_folder(source: str) -> Path | None:
    """None for a Hub id. A folder that is missing is refused."""
    with explaining(source):
        folder = Path(source).expanduser()
        if folder.is_dir():
            return folder
        if folder.is_absolute() or source.startswith("."):
            raise FileNotFoundError("there is no such folder")
    return None


def adapter_folder(source: str) -> Path | None:
    """The folder that holds an adapter's config and safetensors weights. None for a full model."""
    try:
        config = fetch(source, ADAPTER_CONFIG)
    except FileNotFoundError:
        return None
    fetch(source, ADAPTER_WEIGHTS)  # or PEFT would fall back on a pickle
    return config.parent


def check_weights(source: str) -> list[str]:
    """The names of a model's weight files. One that would open a pickle is refused."""
    named = _read_json(source, "config.json").get("transformers_weights")
    try:
        shards = _read_json(source, "model.safetensors.index.json")["weight_map"].values()
    except FileNotFoundError:
        shards = [fetch(source, named or "model.safetensors").name]
    if not all(name.endswith(".safetensors") for name in filter(None, [named, *shards])):
        raise ValueError("its weights are not safetensors files")
    return [named] if named else sorted(set(shards))


def _read_json(source: str, name: str) -> Any:
    return json.loads(fetch(source, name).read_bytes())


def fetch(source: str, name: str) -> Path:
    """One file, by its name: a mirror of the Hub may serve files and no listing of them."""
    if folder := local_folder(source):
        if not (folder / name).exists():
            raise FileNotFoundError(f"it has no {name}")
        return folder / name
    from huggingface_hub import errors, hf_hub_download  # slow, and scripts never need it

    try:
        return Path(hf_hub_download(source, name))
    except errors.RemoteEntryNotFoundError as error:
        raise FileNotFoundError(f"it has no {name}") from error
