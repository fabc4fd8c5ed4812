import pytest

from polymath.engine.loading import load_model, with_new_adapter
from tests.support.tiny_models import randomise_adapter


@pytest.fixture(scope="session", params=["llama", "qwen2", "qwen3"])
def adapted(request, tiny):
    model = with_new_adapter(load_model(tiny(request.param)).base, rank=4, seed=0)
    randomise_adapter(model.network)
    assert model.path == "fast"
    return model
