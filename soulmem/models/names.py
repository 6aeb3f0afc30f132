"""Models by name, as in `model="openai/gpt-6-luna"`."""

from functools import cache

from soulmem.core.errors import UsageError
from soulmem.core.model import Model
from soulmem.models.endpoint import ollama_settings
from soulmem.models.instructor_model import InstructorModel
from soulmem.models.local.model import LocalModel
from soulmem.models.openai_model import OpenAIModel


def model_from_name(name: str) -> Model:
    """The model for "openai/NAME", "ollama/NAME", "local", "local/ID" or "PROVIDER/NAME"."""
    provider, _, model = name.strip().partition("/")
    provider = provider.lower()
    if provider == "local":
        return LocalModel(model) if model else LocalModel()
    if not provider or not model:
        raise UsageError(
            f'{name!r} is not a model\'s name. Write PROVIDER/NAME, such as "openai/gpt-6-luna", '
            '"ollama/llama3.2" or "anthropic/claude-haiku-5-5", or "local".'
        )
    if provider == "openai":
        return OpenAIModel(model)
    if provider == "ollama":
        return OpenAIModel(model, **ollama_settings())
    return InstructorModel(f"{provider}/{model}")


shared_model = cache(model_from_name)
