"""Puts streamed tool calls back together, though their indexes and ids cannot be trusted."""

import json
from dataclasses import dataclass, field
from typing import Any

from soulmem.core.content import ToolCall
from soulmem.core.step.ask import check_size


@dataclass(slots=True)
class _Draft:
    index: object
    id: str
    name: str
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def closed(self) -> bool:
        try:
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return True


class ToolCallDrafts:
    """The tool calls of one reply."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []

    def __bool__(self) -> bool:
        return bool(self._drafts)

    def add(self, fragment: dict[str, Any], *, whole: bool) -> None:
        """Take a `whole` call, or a fragment that begins or continues one."""
        function = fragment.get("function") or {}
        written = function.get("arguments")
        piece = _Draft(
            fragment.get("index"),
            str(fragment.get("id") or "").strip(),
            function.get("name") or "",
            written if isinstance(written, str) else "" if written is None else json.dumps(written),
            {k: v for k, v in fragment.items() if k not in _STANDARD and v is not None},
        )
        draft = None if whole else self._latest_like(piece)
        if draft is None or _begins_another(piece, draft):
            if piece.name or piece.arguments or piece.id:
                piece.name = piece.name or (draft.name if draft else "")
                self._drafts.append(piece)
                check_size(len(piece.arguments), len(self._drafts))
            return
        draft.id = draft.id or piece.id
        draft.name += piece.name if piece.name != draft.name else ""
        draft.extra |= piece.extra
        if piece.arguments.lstrip().startswith("{") and draft.closed:
            draft.arguments = ""  # A placeholder, or the same call sent again in full.
        draft.arguments += piece.arguments
        check_size(len(draft.name) + len(draft.arguments))

    def finish(self) -> tuple[ToolCall, ...]:
        """The calls, each with an id of its own."""
        calls: list[ToolCall] = []
        for draft in self._drafts:
            for arguments in _parted(draft.arguments):
                taken = any(call.id == draft.id for call in calls)
                function = {"name": draft.name, "arguments": arguments}
                call = {"id": "" if taken else draft.id, "function": function, **draft.extra}
                calls.append(ToolCall.from_dict(call))
        return tuple(calls)

    def _latest_like(self, piece: _Draft) -> _Draft | None:
        placed = [d for d in self._drafts if piece.index is None or d.index == piece.index]
        if not placed and not piece.name and not piece.id:
            placed = self._drafts  # Some servers number the fragments, and not the calls.
        same_id = [d for d in placed if piece.id and d.id == piece.id]
        return next(reversed(same_id or placed), None)


_STANDARD = ("id", "type", "function", "index")


def _parted(arguments: str) -> list[str]:
    """The arguments of each call, where a gateway ran whole objects together."""
    objects, rest = [], arguments.strip()
    while rest.startswith("{"):
        try:
            _, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            break
        objects.append(rest[:end])
        check_size(0, len(objects))
        rest = rest[end:].lstrip()
    # An empty object among others was a placeholder.
    return [arguments] if rest else [each for each in objects if each != "{}"] or ["{}"]


def _begins_another(piece: _Draft, draft: _Draft) -> bool:
    """Whether a fragment in the place of `draft` is the start of a different call."""
    if piece.name and draft.name:
        if piece.id and piece.id != draft.id:
            return True
        if piece.name != draft.name:  # Unless it is the rest of a name that was split.
            return bool(piece.id or draft.arguments or not draft.id or piece.index is None)
        if not draft.id and not piece.arguments:
            return True
    if not (piece.arguments.lstrip().startswith("{") and draft.closed):
        return False
    if draft.arguments.strip() == "{}" and not piece.name:
        return False
    return not (piece.id and piece.id == draft.id and piece.arguments == draft.arguments)
