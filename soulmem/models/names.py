"""Models by name, as in `model="openai/gpt-6-luna"`."""

import os
from functools import cache

from soulmem.core.errors import UsageError
from soulmem.core.model import Model
from soulmem.models.anthropic_model import URL_VARIABLE, AnthropicModel
from soulmem.models.instructor_model import InstructorModel
from soulmem.models.local import LocalModel
from soulmem.models.openai_model import OpenAIModel
from soulmem.models.providers import PROVIDERS


def model_from_name(name: str) -> Model:
    """Make the model for "PROVIDER/NAME", "local" or "local/ID"."""
    provider, model = split_name(name)
    if provider == "local":
        return LocalModel(model) if model else LocalModel()
    if provider == "anthropic":
        return AnthropicModel(model)
    if provider in PROVIDERS:
        return OpenAIModel._on(provider, model)
    return InstructorModel(f"{provider}/{model}")


def shared_model(name: str) -> Model:
    """Return the one model that a name stands for while the environment names the same server."""
    provider, _ = split_name(name)
    if provider in PROVIDERS:
        return _model_at(name, PROVIDERS[provider].base_url())
    return _model_at(name, os.environ.get(URL_VARIABLE) if provider == "anthropic" else None)


def split_name(name: str) -> tuple[str, str]:
    """Return a name's provider, in lower case, and its model."""
    provider, _, model = name.strip().partition("/")
    if provider.lower() != "local" and not (provider and model):
        raise UsageError(
            f'{name!r} is not a model\'s name. Write PROVIDER/NAME, such as "openai/gpt-6-luna", '
            '"ollama/llama3.2" or "anthropic/claude-haiku-5-5", or "local".'
        )
    return provider.lower(), model


@cache
def _model_at(name: str, address: str | None) -> Model:
    return model_from_name(name)
