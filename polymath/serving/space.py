"""The folder that is a Hugging Face Space, and its upload."""

import shutil
from pathlib import Path

from polymath.errors import InputError, PolymathError, first_line

_PACKAGE = Path(__file__).parents[1]
_PACKED = "_space"  # where a wheel keeps what a checkout has beside the package
_BESIDE = ("app.py", "README.md", "requirements.txt", "LICENSE", "assets", "docs", "examples")


def beside_the_package() -> Path:
    """The folder that has the examples, the docs and `app.py`."""
    return _PACKAGE / _PACKED if (_PACKAGE / _PACKED).is_dir() else _PACKAGE.parent


def write_space(out: Path) -> None:
    """Only these files, so that no run, secret or upload beside them can be published."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Choose another --out.")
    if out.resolve().is_relative_to(_PACKAGE.resolve()):
        raise InputError(f"{out} is inside the package that it would copy. Choose another --out.")
    skipped = shutil.ignore_patterns("__pycache__", ".*", _PACKED)
    shutil.copytree(_PACKAGE, out / _PACKAGE.name, ignore=skipped)
    source = beside_the_package()
    for name in _BESIDE:
        if (source / name).is_dir():
            shutil.copytree(source / name, out / name, ignore=skipped)
        else:
            shutil.copyfile(source / name, out / name)


def upload_space(folder: Path, repo: str, private: bool) -> str:
    """Create the Space if need be, make its code that of `folder`, and return its address."""
    from huggingface_hub import HfApi

    try:
        api = HfApi()
        url = api.create_repo(
            repo, repo_type="space", space_sdk="gradio", private=private, exist_ok=True
        )
        api.upload_folder(
            repo_id=url.repo_id,
            repo_type="space",
            folder_path=folder,
            delete_patterns=f"{_PACKAGE.name}/*",  # modules that an older release had
            commit_message="Deploy Polymath",
        )
    except Exception as error:  # HTTP, connection and validation errors share no base
        raise PolymathError(
            f"The Space {repo} was not deployed ({first_line(error)}). Check that HF_TOKEN may "
            "write, and that the account's plan allows a Gradio Space."
        ) from error
    return str(url)
