"""`HonchoInsights`: passes a soul's messages on to Honcho, and asks it about the user."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from importlib import import_module
from importlib.util import find_spec
from itertools import groupby
from typing import Any
from weakref import WeakValueDictionary

import anyio

from soulmem.core.errors import ProviderError, SoulmemError, UsageError, missing_extra
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.past_log import PastLog

_CURSOR = "soulmem_last_event"
_BATCH = 100
_LONGEST_MESSAGE = 25_000


class HonchoInsights:
    """A Honcho workspace, through a `honcho.Honcho` client. Needs the `honcho` extra.

    Without `client`, one is made from `options` (`base_url`, `api_key`, `workspace_id`) and the
    SDK's environment variables. A question may take `timeout` seconds in all.
    """

    def __init__(self, client: Any = None, *, timeout: float = 30, **options: Any) -> None:
        if not find_spec("honcho"):
            raise missing_extra("HonchoInsights", "honcho")
        sdk = import_module("honcho")
        if client is not None and (options or not isinstance(client, sdk.Honcho)):
            raise UsageError("Give HonchoInsights either a honcho.Honcho or the options for one.")
        if not isinstance(timeout, int | float) or not timeout > 0:
            raise UsageError(f"timeout must be seconds above 0, not {timeout!r:.80}.")
        self._client = sdk.Honcho(**options) if client is None else client
        self._timeout = timeout
        self._locks: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()

    async def sync(self, log: EventLog) -> None:
        """Pass on the committed messages that Honcho lacks, or raise `ProviderError`."""
        if not isinstance(log, PastLog):
            with self._trying():
                await self._sync(log)

    async def ask(self, log: EventLog, question: str, conversations: Sequence[str] | None) -> str:
        """Internal. Return Honcho's answer from these conversations, or from all, if it has one."""
        if isinstance(log, PastLog):
            raise ProviderError("Honcho is not asked in a replay, since it knows what came later.")
        if conversations is not None:
            conversations = [
                id
                for id in conversations
                if await log.count(types=events.MESSAGES, conversation=id)
            ]
            if not conversations:
                return ""
        with self._trying():
            if (user := await self._sync(log)) is None:
                return ""
            sessions = [_session_id(user.id, id) for id in conversations or ()]
            if len(sessions) == 1:
                return str(await user.aio.chat(question, session=sessions[0]) or "")
            return str(await user.aio.chat(question, sessions=sessions or None) or "")

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            with anyio.fail_after(self._timeout):
                yield
        except SoulmemError:
            raise
        except TimeoutError as error:
            raise ProviderError(f"Honcho did not answer within {self._timeout:g} s.") from error
        except Exception as error:  # The SDK also lets out pydantic's and json's errors.
            raise ProviderError(f"Honcho failed: {type(error).__name__}: {error}") from error

    async def _sync(self, log: EventLog) -> Any:
        """Bring Honcho up to date, and return the user's peer, if the soul exists."""
        if (uid := await log.soul_uid()) is None:
            return None
        # With the uid, a soul that is deleted and made anew knows nothing of the last one's user.
        name = f"{_slug(log.soul_id)}-{_digest(uid)}"
        async with self._locks.setdefault(name, anyio.Lock()):
            user = await self._client.aio.peer(name)
            metadata = {_CURSOR: 0, **(user.metadata or {})}
            while page := await log.for_model().list(
                types=events.MESSAGES, after=metadata[_CURSOR], limit=_BATCH
            ):
                agent = await self._client.aio.peer(f"{name}-soul")
                for conversation, said in groupby(page, lambda event: event.conversation):
                    run = list(said)
                    id = _session_id(name, conversation)
                    session = await self._client.aio.session(id, peers=[user, agent])
                    metadata[_CURSOR] = run[-1].id
                    messages = [m for event in run for m in _messages(event, user, agent)]
                    # Stopping between these calls would send the messages again next time.
                    with anyio.fail_after(self._timeout, shield=True):
                        for start in range(0, len(messages), _BATCH):
                            await session.aio.add_messages(messages[start : start + _BATCH])
                        await user.aio.set_metadata(dict(metadata))
        return user


def _messages(event: Event, user: Any, agent: Any) -> Iterator[Any]:
    peer = user if event.type.startswith(events.USER_MESSAGE) else agent
    for start in range(0, len(event.text), _LONGEST_MESSAGE):
        if (text := event.text[start : start + _LONGEST_MESSAGE]).strip():
            yield peer.message(text, created_at=event.time, metadata={"event": event.id})


def _session_id(peer: str, conversation: str) -> str:
    return f"{peer}-{_digest(conversation)}"


def _slug(text: str) -> str:
    """Text as part of an id, which the SDK puts into a URL's path as it is."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", text[:40])


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()
