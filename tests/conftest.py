import functools
import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from polymath.engine import process
from tests.support.hub import running_hub

process.prepare()
process.collect_less_often()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # each worker has one core
for name in ("HF_TOKEN", "SPACE_ID", *(n for n in os.environ if n.startswith("POLYMATH_"))):
    os.environ.pop(name, None)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """A file stays in one process, with the other files of its group if it names one.

    The slow folders go first, so that neither process is left with one of them at the end.
    """
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))
    items.sort(key=lambda item: {"ui": 0, "training": 1}.get(item.path.parent.name, 2))


@pytest.fixture(scope="module", autouse=True)
def collect_only_new_garbage():
    """Accelerate collects garbage twice a run, and would walk all that PyTorch has loaded."""
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test's runs out of the user's own data directory."""
    monkeypatch.setenv("POLYMATH_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def public_data():
    """The path of a public data file that is kept beside the checkout, or a skip."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"{name} is not in ../shared/data")
        return path

    return find


@pytest.fixture
def hub(monkeypatch):
    """A mock of the Hub on loopback, which `huggingface_hub` is pointed at."""
    with running_hub() as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
        yield server


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random chat model of an architecture, made once."""
    from tests.support.tiny_models import tiny_model

    @functools.cache
    def folder(architecture="llama", **changes):
        return str(tiny_model(tmp_path_factory.mktemp(architecture), architecture, **changes))

    return folder
