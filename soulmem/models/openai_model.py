"""`OpenAIModel`: OpenAI, and every server that speaks one of its formats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args
from urllib.parse import quote

from soulmem.core.content import AudioPart
from soulmem.core.errors import UsageError
from soulmem.core.model import Request
from soulmem.core.support.checks import check_choice
from soulmem.models.chat.request import ChatRequest
from soulmem.models.endpoint import Endpoint
from soulmem.models.ollama.request import OllamaRequest
from soulmem.models.providers import PROVIDERS, hosted_at
from soulmem.models.responses.request import ResponsesRequest
from soulmem.models.server_model import ServerModel
from soulmem.models.transport.profile import Profile, Roles, Structured

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from soulmem.models.transport.clients import LoopClients
    from soulmem.models.transport.discovery import Discovery
    from soulmem.models.transport.wire_request import WireRequest

Api = Literal["auto", "chat", "responses"]

_CHAT_ONLY = {"audio", "frequency_penalty", "function_call", "functions", "logit_bias", "logprobs"}
_CHAT_ONLY |= {"max_completion_tokens", "max_tokens", "modalities", "n", "prediction", "seed"}
_CHAT_ONLY |= {"presence_penalty", "reasoning_effort", "response_format", "stop", "verbosity"}
_CHAT_ONLY |= {"web_search_options", "stream_options"}


class OpenAIModel(ServerModel):
    """A model on OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter or any server like them.

    The defaults find out what the server takes, so the other arguments are seldom needed.

    Args:
        name: The model's name on its server.
        base_url: The server. The default is `OPENAI_BASE_URL`, or OpenAI.
        api_key: The default is `OPENAI_API_KEY`, which goes only to the default server.
        client: Your own SDK client, in place of `base_url` and `api_key`.
        api: "auto" is Responses on OpenAI's own host, and Chat Completions elsewhere.
        roles: Which order of messages the server takes.
        structured: How the server is asked for a typed reply.
        native_tools: If false, tool calls are asked for as JSON.
        context_window: The tokens that fit in the context. On Ollama this also sets that size.
        starts_thinking: The chat template writes `<think>`, so a reply has only the closing tag.
        max_retries: How often a passing failure is retried: twice, or as the `client` is set.
    """

    _provider = "openai"
    _request_options: ClassVar[dict[str, Any]] = {
        "max_retries": 0,
        "security": {"bearer_auth": True},
    }

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: AsyncOpenAI | None = None,
        api: Api = "auto",
        roles: Roles = "auto",
        structured: Structured = "auto",
        native_tools: bool = True,
        context_window: int | None = None,
        starts_thinking: bool = False,
        max_retries: int | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise UsageError('OpenAIModel takes the name of a model first, such as "gpt-6-luna".')
        self._api = check_choice("api", api, get_args(Api))
        self._endpoint = endpoint = Endpoint.at(base_url, api_key, client, self._provider)
        self._route = hosted_at(endpoint.url) or PROVIDERS[self._provider]
        self._is_azure_client = hasattr(client, "_azure_deployment")
        self._is_at_openai = endpoint.is_openai
        is_openai = endpoint.is_openai or endpoint.is_azure or self._is_azure_client
        profile = Profile(
            endpoint.public_url,
            hosted=is_openai or (self._route.hosted and self._route.name != "openai"),
            is_openai=is_openai,
            roles=check_choice("roles", roles, get_args(Roles)),
            structured=check_choice("structured", structured, get_args(Structured)),
            starts_thinking=starts_thinking,
            given_window=context_window,
            quirks=set(self._route.quirks),
        )
        super().__init__(name, endpoint.address, profile, client, max_retries)
        self.native_tools = native_tools

    @classmethod
    def _on(cls, provider: str, name: str) -> Self:
        """Make a model on one of `PROVIDERS`, with that provider's address, key and quirks."""
        model = cls.__new__(cls)
        model._provider = provider
        cls.__init__(model, name)
        return model

    @property
    def provider(self) -> str | None:
        """The name of the provider that bills for it, or None for a server that is not known."""
        endpoint = self._endpoint
        if endpoint.is_azure or self._is_azure_client:
            return "azure"
        known = endpoint.ambient or endpoint.is_openai or hosted_at(endpoint.url)
        return self._route.name if known else None

    def _sdk(self) -> tuple[object, type[Exception]]:
        import openai

        return openai.omit, openai.OpenAIError

    def _connect(self, loop: LoopClients) -> AsyncOpenAI:
        return self._endpoint.connect(loop)

    def _needs_discovery(self, request: Request) -> bool:
        return self._provider == "ollama" or super()._needs_discovery(request)

    async def _discover(self, discovery: Discovery) -> None:
        if self._profile.hosted or not (await discovery.ollama() or await discovery.llama_server()):
            await discovery.listed_models(self._route.models_path)

    def _format(self, request: Request) -> type[WireRequest]:
        if self._api != "auto":
            return ChatRequest if self._api == "chat" else ResponsesRequest
        if self._profile.is_ollama:
            return OllamaRequest
        prefers_responses = self._is_at_openai or "needs_responses" in self._profile.quirks
        return ResponsesRequest if prefers_responses and not _needs_chat(request) else ChatRequest

    def _url(self, path: str) -> str:
        if path == OllamaRequest.path:
            return self._profile.url.removesuffix("/v1") + path
        is_bare_azure = self._is_azure_client and "/deployments" not in self._client.base_url.path
        if is_bare_azure and path == ChatRequest.path:
            return f"/deployments/{quote(self.name, safe='')}{path}"
        return super()._url(path)


def _needs_chat(request: Request) -> bool:
    """Return True if a request has a field or a sound that only the chat format takes."""
    extra = request.options.extra
    choice = extra.get("tool_choice")
    if _CHAT_ONLY & extra.keys() or (isinstance(choice, Mapping) and "function" in choice):
        return True
    contents = (r.content for r in request.messages if not isinstance(r.content, str))
    return any(isinstance(part, AudioPart) for content in contents for part in content)
