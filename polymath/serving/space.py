"""The folder that is a Hugging Face Space, and its upload."""

import shutil
from pathlib import Path

from polymath.errors import InputError, PolymathError, first_line
from polymath.runs.hub import open_repo

_PACKAGE = Path(__file__).parents[1]
_PACKED = "_space"  # where a wheel keeps what a checkout has beside the package
FOLDERS = ("assets", "docs", "examples", _PACKAGE.name)
LOOSE_FILES = ("app.py", "README.md", "CHANGELOG.md", "requirements.txt", "LICENSE")
# Written by scripts/space_files.py. A download has no git to ask, and a wheel holds whatever was
# in these folders when it was built.
FILE_LIST = Path(__file__).with_name("space_files.txt")


def beside_the_package() -> Path:
    """The folder that has the examples, the docs and `app.py`."""
    return _PACKAGE / _PACKED if (_PACKAGE / _PACKED).is_dir() else _PACKAGE.parent


def write_space(out: Path) -> list[str]:
    """Copy the project's own files, and return the names of the others that lie among them."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Choose another --out.")
    if out.resolve().is_relative_to(_PACKAGE.resolve()):
        raise InputError(f"{out} is inside the package that it would copy. Choose another --out.")
    found, own = _files(), set(FILE_LIST.read_text("utf-8").splitlines())
    for name in found.keys() & own:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(found[name], out / name)
    return sorted(found.keys() - own)


def _files() -> dict[str, Path]:
    """What is in the project's folders now, by the name that it would have in a Space."""
    beside = beside_the_package()
    files = {name: beside / name for name in LOOSE_FILES}
    for name in FOLDERS:
        folder = _PACKAGE if name == _PACKAGE.name else beside / name
        for path in folder.rglob("*"):
            parts = path.relative_to(folder).parts
            if not any(part in (_PACKED, "__pycache__") or part[0] == "." for part in parts):
                files["/".join((name, *parts))] = path
    return {name: path for name, path in files.items() if path.is_file()}


def upload_space(folder: Path, repo: str, public: bool) -> str:
    """Create the Space if need be, make its code that of `folder`, and return its address."""
    from huggingface_hub import HfApi

    try:
        url = open_repo(repo, public, "space", space_sdk="gradio")
        HfApi().upload_folder(
            repo_id=url.repo_id,
            repo_type="space",
            folder_path=folder,
            delete_patterns=f"{_PACKAGE.name}/*",  # modules that an older release had
            commit_message="Deploy Polymath",
        )
    except PolymathError:
        raise
    except Exception as error:  # HTTP, connection and validation errors share no base
        raise PolymathError(
            f"The Space {repo} was not deployed ({first_line(error)}). Check that HF_TOKEN may "
            "write, and that the account's plan allows a Gradio Space."
        ) from error
    return str(url)
