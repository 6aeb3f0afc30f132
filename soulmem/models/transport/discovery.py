"""Asks a server about its model: how large its context is, and whether it can call tools."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import anyio

from soulmem.models.transport.profile import Profile

_SECONDS = 5
# Where lists of models give the size of the context. The size in use comes before the largest.
_WINDOW_KEYS = ["loaded_context_length", "max_model_len", "context_window", "context_length"]
_WINDOW_KEYS += ["max_context_length", "max_input_tokens"]


class Discovery:
    """One round of questions to a server. A question that fails has the answer `{}`.

    `down` says that the server could not be reached or was still starting, so that the round is
    worth making again.
    """

    def __init__(
        self, client: Any, options: Mapping[str, Any], profile: Profile, model: str
    ) -> None:
        self._client, self._options, self._profile, self._model = client, options, profile, model
        self._root = profile.url.removesuffix("/v1")
        self.down = False

    async def llama_server(self) -> bool:
        """Read llama-server's properties, and return whether this is one."""
        props = await self._ask(f"{self._root}/props")
        caps, profile = _object(props.get("chat_template_caps")), self._profile
        window = _size(_object(props.get("default_generation_settings")).get("n_ctx"))
        profile.learned_window = window or profile.learned_window
        if caps.get("supports_tools") is False:
            profile.quirks.add("no_tools")
        elif "supports_tool_calls" in caps:
            profile.parses_calls = bool(caps["supports_tool_calls"])
            profile.calls_as_text = not profile.parses_calls
        profile.is_llama_server = bool(caps or window)
        return profile.is_llama_server

    async def ollama(self) -> bool:
        """Read what Ollama says of the model, and return whether this is an Ollama."""
        if not isinstance((await self._ask(f"{self._root}/api/version")).get("version"), str):
            return False
        profile = self._profile
        shown = await self._ask(f"{self._root}/api/show", {"model": self._model})
        if "tools" not in (shown.get("capabilities") or ["tools"]):
            profile.quirks.add("no_tools")
        info = _object(shown.get("model_info"))
        trained = _size(info.get(f"{info.get('general.architecture')}.context_length"))
        if fixed := re.search(r"(?m)^num_ctx\s+(\d+)", str(shown.get("parameters"))):
            trained = profile.learned_window = min(int(fixed[1]), trained or int(fixed[1]))
        elif shown and not profile.context_window:
            if (window := await self._loaded_window()) is None:
                # Ollama tells its default size only for a loaded model. This request loads it.
                await self._ask(f"{self._root}/api/generate", {"model": self._model}, seconds=300)
                window = await self._loaded_window()
            profile.learned_window = window
        profile.is_ollama = profile.parses_calls = True
        profile.trained_window = trained
        return True

    async def listed_models(self, path: str) -> None:
        """Read the context's size from a list of models, or from the entry of this one."""
        answer = await self._ask(urljoin(f"{self._profile.url}/", path))
        listed = answer.get("data")
        entries = map(_object, listed) if isinstance(listed, list) else ()
        entry = next((each for each in entries if each.get("id") == self._model), answer)
        window = next(filter(None, (_size(entry.get(key)) for key in _WINDOW_KEYS)), None)
        self._profile.learned_window = self._profile.learned_window or window

    async def _loaded_window(self) -> int | None:
        loaded = (await self._ask(f"{self._root}/api/ps")).get("models")
        names = (self._model.lower(), f"{self._model.lower()}:latest")
        entries = map(_object, loaded) if isinstance(loaded, list) else ()
        ours = (each for each in entries if str(each.get("name")).lower() in names)
        return _size(next(ours, {}).get("context_length"))

    async def _ask(
        self, url: str, body: object = None, seconds: float = _SECONDS
    ) -> Mapping[str, Any]:
        import httpx2

        options: dict[str, Any] = {"cast_to": httpx2.Response, "options": self._options}
        if self.down:
            return {}
        try:
            with anyio.move_on_after(seconds), suppress(ValueError):
                if body is None:
                    response = await self._client.get(url, **options)
                else:
                    response = await self._client.post(url, body=body, **options)
                answer = response.json()
                return _object({"data": answer} if isinstance(answer, list) else answer)
        except Exception as error:  # The request that follows will report what is wrong.
            self.down = getattr(error, "status_code", 503) in (502, 503, 504)
        return {}


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _size(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
