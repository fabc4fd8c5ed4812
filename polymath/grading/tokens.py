"""Count a reply's tokens without loading a model."""

from functools import cache
from pathlib import Path

import tokenizers

from polymath.errors import InputError, first_line

BUNDLED_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_BUNDLED_FILE = Path(__file__).parent / "smollm2" / "tokenizer.json"


class TokenCounter:
    """One model's view of how long a text is. Safe to share between threads."""

    def __init__(self, name: str, backend: tokenizers.Tokenizer) -> None:
        self.name = name
        self._backend = backend
        backend.no_truncation()
        backend.no_padding()

    def count(self, text: str) -> int:
        return len(self._backend.encode(text, add_special_tokens=False))

    def encode(self, text: str) -> list[int]:
        return list(self._backend.encode(text, add_special_tokens=False).ids)

    def cut(self, text: str, limit: int) -> str:
        """The start of `text` that its first `limit` tokens cover."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        if len(encoding) <= limit:
            return text
        start, _ = encoding.token_to_chars(limit) or (len(text), None)
        return text[:start]


@cache
def load_counter(name: str = BUNDLED_TOKENIZER) -> TokenCounter:
    """The tokenizer of a Hub id, a model folder or a `tokenizer.json`. SmolLM2's is bundled."""
    try:
        return TokenCounter(name, tokenizers.Tokenizer.from_file(str(_locate(name))))
    except Exception as error:  # the Rust bindings raise bare Exception
        raise InputError(
            f"Cannot load the tokenizer {name!r} ({first_line(error)}). "
            "Give a Hub id or a folder that has a tokenizer.json."
        ) from error


def _locate(name: str) -> Path:
    if name == BUNDLED_TOKENIZER:
        return _BUNDLED_FILE
    path = Path(name).expanduser()
    if path.exists():
        return path / "tokenizer.json" if path.is_dir() else path
    from huggingface_hub import hf_hub_download  # slow to import, and rarely needed

    return Path(hf_hub_download(name, "tokenizer.json"))
