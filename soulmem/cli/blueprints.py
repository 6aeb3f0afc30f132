"""Finds the blueprint and the model that a command was given."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

from soulmem.core import model as models
from soulmem.core.chat_memory import ChatMemory
from soulmem.core.errors import UsageError
from soulmem.core.model import Model
from soulmem.formats import Character
from soulmem.models.local import LocalModel
from soulmem.models.local.starter import STARTER
from soulmem.soul import Blueprint

NAME = "Sol"
PERSONA = "I am {name}, a warm and curious companion. I keep my replies short."
STANDARD = "standard"

Target = str | Character | None
"""MODULE:BLUEPRINT, a character that has been read, or None for the standard agent."""


def load_blueprint(target: Target) -> Blueprint:
    """Import the blueprint at MODULE:NAME or FILE.py:NAME. For None, return the standard agent.

    The name may be left out where the module has just one blueprint.
    """
    if isinstance(target, Character):
        return target
    if target is None:
        blocks = ChatMemory(persona=PERSONA.format(name=NAME))
        return Blueprint(NAME, blocks=blocks, stored_as=STANDARD)
    where, colon, name = target.rpartition(":")
    if not colon or name.endswith(".py"):  # The colon may follow a Windows drive letter.
        where, name = target, ""
    members = vars(_import(where))
    found = {key: value for key, value in members.items() if isinstance(value, Blueprint)}
    if name in found:
        return found[name]
    if not name and len(set(found.values())) == 1:
        return found.popitem()[1]
    choices = " or ".join(f"{where}:{key}" for key in found)
    fix = f"Use {choices}." if found else f'Define one there: {name or "ada"} = Blueprint("Ada").'
    if name in members:
        raise UsageError(f"{target} is a {type(members[name]).__name__}, not a Blueprint. {fix}")
    if name:
        raise UsageError(f'{where} has no blueprint "{name}". {fix}')
    raise UsageError(f"{where} has {'several blueprints' if found else 'no blueprint'}. {fix}")


def load_for_turns(target: Target, model: str | None, no_learn: bool) -> Blueprint:
    """Load a blueprint whose turns will run. All but a user's own learn, unless on the starter."""
    blueprint = load_blueprint(target)
    if no_learn:
        blueprint.learn = False
    elif not isinstance(target, str):
        blueprint.learn = (model or "local").strip() not in ("local", f"local/{STARTER}")
    return blueprint


def choose_model(blueprint: Blueprint, name: str | None) -> Model | str:
    """Return the named model, or else the blueprint's model, or else "local"."""
    return name or ("local" if blueprint.model is None else blueprint.model)


async def prepare_model(blueprint: Blueprint, target: Target, name: str | None) -> None:
    """Check the model's name and extra, and load a local model, which may outlast a turn's timeout.

    A user's blueprint is not checked without --model, because it may never call a model.
    """
    model = choose_model(blueprint, name)
    if name or not isinstance(target, str) or str(model).startswith("local/"):
        model = models.choose_model(model)
    if isinstance(model, LocalModel) and not model.is_starter:
        await model.load()


def _import(where: str) -> ModuleType:
    folder, name = Path.cwd(), where
    if where.endswith(".py") and Path(where).is_file():
        folder, name = Path(where).absolute().parent, Path(where).stem
    missing = UsageError(
        f'There is no module "{where}" in {Path.cwd()} or installed. '
        "Name a blueprint as MODULE:BLUEPRINT, such as tutor:ada for the `ada` in tutor.py."
    )
    if Path(where).suffix.lower() in (".png", ".charx", ".json", ".af"):
        missing = UsageError(
            f'There is no file "{where}". A soul that was made from it needs none: '
            "name just the soul, with --soul."
        )
    if not all(name.split(".")):
        raise missing
    sys.path[:0] = [str(path) for path in (folder, Path.cwd()) if str(path) not in sys.path]
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise missing from error
        raise  # An import inside the module failed, and its author needs the traceback.
