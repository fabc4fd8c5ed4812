"""A repository on the Hub to upload to. It is public only if that was asked for."""

import contextlib
from typing import Any

from polymath.errors import InputError


def open_repo(repo: str, public: bool, repo_type: str = "model", **options: Any) -> Any:
    """Create it if need be, and return its `RepoUrl`."""
    from huggingface_hub import HfApi  # slow to import

    api = HfApi()
    url = api.create_repo(repo, repo_type=repo_type, private=not public, exist_ok=True, **options)
    # `create_repo` leaves a repository that exists as it is.
    if not public and not api.repo_info(url.repo_id, repo_type=repo_type).private:
        raise _already_public(url.repo_id)
    return url


def check_not_public(repo: str) -> None:
    """To refuse a model's repository before long work. `open_repo` has the last word."""
    from huggingface_hub import HfApi

    public = False
    if "/" in repo:  # a bare name is the user's own, and the Hub would look up somebody else's
        with contextlib.suppress(Exception):  # it is new, or the upload will say what is wrong
            public = not HfApi().repo_info(repo).private
    if public:
        raise _already_public(repo)


def _already_public(repo: str) -> InputError:
    return InputError(
        f"{repo} exists and is public, so nothing was uploaded. Give --public to publish there, "
        "or name another repository."
    )
