"""Find the files of a model or an adapter, by Hub id or folder, without PyTorch."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from polymath.errors import InputError, PolymathError, first_line

ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
BASE_MODEL_KEY = "polymath_base_model"  # in a merged export's config.json
_FILES = ["*.json", "*.safetensors", "*.jinja", "merges.txt", "vocab.txt", "tokenizer.model"]


def base_model_of(source: str) -> str | None:
    """The model under an adapter or a merged export. None for a model that does not say."""
    with explaining(source):
        folder = fetch(source)
        if (folder / ADAPTER_CONFIG).exists():
            return adapted_model(folder)
        name: str | None = json.loads((folder / "config.json").read_bytes()).get(BASE_MODEL_KEY)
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
        raise InputError(
            f"Cannot load the model {source!r:.200} ({first_line(error)}). Check the network, and "
            "give the Hub id or folder of a chat model or adapter with safetensors weights."
        ) from error


def local_folder(source: str) -> Path | None:
    """None for a Hub id. A folder that is missing is refused."""
    with explaining(source):
        folder = Path(source).expanduser()
        if folder.is_dir():
            return folder
        if folder.is_absolute() or source.startswith("."):
            raise FileNotFoundError("there is no such folder")
    return None


def fetch(source: str) -> Path:
    from huggingface_hub import snapshot_download  # slow to import, and scripts never need it

    return local_folder(source) or Path(
        snapshot_download(source, allow_patterns=_FILES, ignore_patterns="*/*")
    )
