"""`StripPrefix`: drops the narration that a model puts around a soul's words."""

from soulmem.core.errors import UsageError

_CLOSING = {'"': '"', "“": "”"}


class StripPrefix:
    """A `TextFilter` that turns `Bobby said: "Hi"` into `Hi`, and leaves all other text alone.

    The verb is "said" unless you give others. It may be absent, as in `Bobby: Hi` or
    `**Bobby:** Hi`. A final quote is dropped only if one follows the prefix. Make a new filter for
    each reply:
    `StepSpec(command, text_filter=lambda memory: StripPrefix(memory.soul_name, "sang"))`.
    """

    def __init__(self, soul_name: str, *verbs: str) -> None:
        if not all(isinstance(word, str) for word in (soul_name, *verbs)):
            raise UsageError('Write StripPrefix(memory.soul_name, "said", "whispered").')
        name = soul_name.strip()
        self._prefixes = [f"{name}:", f"**{name}:**", f"**{name}**:"]
        self._prefixes += [f"{name} {verb}:" for verb in verbs or ["said"]]
        self._start = ""
        self._closing = ""
        self._held: list[str] = []
        self._read = self._before

    def feed(self, text: str) -> str:
        """Take the next piece, and return the text that is now certain."""
        return self._read(text)

    def flush(self) -> str:
        """Return the text that was held back, now that the reply has ended."""
        return "" if self._closing else self._release()

    def _before(self, text: str) -> str:
        self._held.append(text)
        self._start = (self._start + text).lstrip()
        for prefix in self._prefixes:
            if self._start.startswith(prefix):
                self._held, self._read = [], self._opening
                return self._opening(self._start.removeprefix(prefix))
        if any(prefix.startswith(self._start) for prefix in self._prefixes):
            return ""
        self._read = self._plain
        return self._release()

    def _opening(self, text: str) -> str:
        if not (text := text.lstrip()):
            return ""
        self._closing = _CLOSING.get(text[0], "")
        self._read = self._quoted if self._closing else self._plain
        return self._read(text[1:] if self._closing else text)

    def _quoted(self, text: str) -> str:
        body = text.rstrip()
        if self._held and not body:
            self._held.append(text)
            return ""
        earlier = self._release()
        if not body.endswith(self._closing):
            return earlier + text
        self._held = [text[len(body) - 1 :]]
        return earlier + body[:-1]

    def _plain(self, text: str) -> str:
        return text

    def _release(self) -> str:
        text, self._held = "".join(self._held), []
        return text
