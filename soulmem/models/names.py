"""Models by name, as in `model="openai/gpt-4o-mini"`."""

import os
from urllib.parse import urlsplit

from soulmem.core.errors import UsageError
from soulmem.core.model import Model
from soulmem.models.instructor_model import InstructorModel
from soulmem.models.local import LocalModel
from soulmem.models.openai_model import OpenAIModel


def model_from_name(name: str) -> Model:
    """The model for "openai/NAME", "ollama/NAME", "local", "local/ID" or "PROVIDER/NAME"."""
    provider, _, model = name.strip().partition("/")
    provider = provider.lower()
    if provider == "local":
        return LocalModel(model) if model else LocalModel()
    if not provider or not model:
        raise UsageError(
            f'{name!r} is not a model\'s name. Write PROVIDER/NAME, such as "openai/gpt-4o-mini", '
            '"ollama/llama3.2" or "anthropic/claude-haiku-4-5", or "local".'
        )
    if provider == "openai":
        return OpenAIModel(model)
    if provider == "ollama":
        return OpenAIModel(model, base_url=ollama_url(), api_key=os.environ.get("OLLAMA_API_KEY"))
    return InstructorModel(f"{provider}/{model}")


def ollama_url() -> str:
    """`OLLAMA_HOST` as Ollama's own tools read it: the scheme and the port are optional."""
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "localhost"
    if "://" not in host:
        parts = urlsplit(f"http://{host}")
        port = "" if ":" in parts.netloc.rpartition("]")[2] else ":11434"
        name = f"localhost{parts.netloc}" if parts.netloc.startswith(":") else parts.netloc
        host = f"http://{name}{port}{parts.path}"
    return f"{host.removesuffix('/v1')}/v1"
