"""One real model for the whole test run. It loads on first use, and works from any event loop."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from soulmem import LocalModel
from tests.support.needs import need

# Options that make a model of nonsense end its reply as soon as the grammar allows it.
END_EARLY = {"logit_bias": {"2": 1000.0}}


@cache
def local_model():
    """Return the shared starter model. Do not close it."""
    need(find_spec("mistralrs"), "The local extra")
    return LocalModel()


@cache
def starter_folder():
    """Return the folder of the starter's files, downloading them if need be."""
    name = local_model().name
    from soulmem.models.local.files import locate

    return locate(name, lambda done, total: None)


def one_layer_model(folder):
    """Fill a folder with the starter cut to one layer. It writes nonsense, but loads quickly."""
    folder.mkdir(exist_ok=True)
    for file in filter(Path.is_file, starter_folder().iterdir()):
        (folder / file.name).symlink_to(file)
    edit_json(folder / "config.json", num_hidden_layers=1)
    return folder


def edit_json(path, **fields):
    """Set fields in a JSON file, without writing through a link into the model cache."""
    edited = json.loads(path.read_bytes()) | fields
    path.unlink()
    path.write_text(json.dumps(edited))
