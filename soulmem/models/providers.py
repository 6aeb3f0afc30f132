"""The providers that have an OpenAI-compatible route. Adding one is adding a row to `PROVIDERS`."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True, slots=True)
class Provider:
    """Where a provider's route is, and how it differs from OpenAI's own.

    Every provider reads `<NAME>_API_KEY` and `<NAME>_BASE_URL`. `key_variables` and `url_variable`
    are the names that its own tools use, and are read first. `path` is added to an address from
    the environment unless that already ends in `/v1`. `quirks` are those of `Profile`.
    """

    name: str
    url: str | None
    key_variables: tuple[str, ...] = ()
    url_variable: str | None = None
    path: str = ""
    quirks: tuple[str, ...] = ()
    hosted: bool = True
    models_path: str = "models"

    @property
    def key_names(self) -> tuple[str, ...]:
        """The environment variables that may hold the key."""
        return (*self.key_variables, f"{self.name.upper()}_API_KEY")

    @property
    def url_names(self) -> tuple[str, ...]:
        """The environment variables that may hold the address."""
        return (*filter(None, [self.url_variable]), f"{self.name.upper()}_BASE_URL")

    def key(self) -> str | None:
        """Return the key that the environment holds now."""
        return _first_set(self.key_names)

    def base_url(self) -> str | None:
        """Return the address that the environment names now, or else the provider's own."""
        if (url := _first_set(self.url_names)) is None:
            return self.url
        url = _with_ollama_defaults(url) if self.name == "ollama" else url
        complete = not self.path or url.rstrip("/").endswith(("/v1", self.path))
        return url if complete else url.rstrip("/") + self.path


# fmt: off
PROVIDERS = {provider.name: provider for provider in [
    Provider("openai", "https://api.openai.com/v1"),
    Provider("azure", None, ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
             "AZURE_OPENAI_ENDPOINT", "/openai/v1"),
    Provider("deepseek", "https://api.deepseek.com", quirks=("no_json_schema", "needs_reasoning")),
    Provider("google", "https://generativelanguage.googleapis.com/v1beta/openai",
             ("GOOGLE_API_KEY", "GEMINI_API_KEY"), "GOOGLE_GEMINI_BASE_URL", "/v1beta/openai",
             quirks=("needs_signatures",)),
    Provider("groq", "https://api.groq.com/openai/v1", path="/openai/v1", quirks=("no_names",)),
    Provider("mistral", "https://api.mistral.ai/v1", path="/v1",
             quirks=("no_names", "no_user_after_tool", "short_ids")),
    Provider("openrouter", "https://openrouter.ai/api/v1", quirks=("cache_control",)),
    Provider("together", "https://api.together.xyz/v1"),
    Provider("xai", "https://api.x.ai/v1"),
    Provider("lmstudio", "http://localhost:1234/v1", path="/v1", hosted=False,
             models_path="../api/v0/models"),
    Provider("ollama", "http://localhost:11434/v1", (), "OLLAMA_HOST", "/v1", hosted=False),
    Provider("vllm", "http://localhost:8000/v1", path="/v1", hosted=False),
]}
# fmt: on


def hosted_at(url: str) -> Provider | None:
    """Return the hosted provider that an address belongs to, if it is one of the table's."""
    host = urlsplit(url).hostname
    hosted = (provider for provider in PROVIDERS.values() if provider.hosted and provider.url)
    return next((each for each in hosted if urlsplit(each.url).hostname == host), None)


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), None)


def _with_ollama_defaults(host: str) -> str:
    """Ollama's own tools accept an address that has no scheme, no port or no host name."""
    if "://" in host:
        return host
    parts = urlsplit(f"http://{host}")
    port = "" if ":" in parts.netloc.rpartition("]")[2] else ":11434"
    name = f"localhost{parts.netloc}" if parts.netloc.startswith(":") else parts.netloc
    return f"http://{name}{port}{parts.path}"
