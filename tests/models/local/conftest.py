import pytest

from tests.support.local import one_layer_model


@pytest.fixture
def folder(tmp_path):
    return one_layer_model(tmp_path / "my modèle [1]")
