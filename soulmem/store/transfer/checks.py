"""Detects an export that was truncated, changed or made by another program."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import UsageError
from soulmem.store.mind import from_document
from soulmem.store.requests.read import check_requests
from soulmem.store.revisions.delta import patch, patch_numbers
from soulmem.store.transfer.pieces import json_pieces


def checksum(export: Mapping[str, Any]) -> str:
    """Return a digest of everything but the soul's id. Reformatting the JSON does not change it."""
    content = {key: export[key] for key in sorted(export.keys() - {"id", "checksum"})}
    digest = hashlib.sha256()
    for piece in json_pieces(content, _canonical, ", ", ": "):
        digest.update(piece.encode())
    return f"sha256:{digest.hexdigest()}"


def _canonical(value: object) -> str:
    # JavaScript has one kind of number, so it writes 1.0 as 1.
    plain = json.loads(json.dumps(value, allow_nan=False), parse_int=float)
    return json.dumps(plain, sort_keys=True)


def check_export(export: Mapping[str, Any]) -> None:
    """Raise unless the checksum, if there is one, is right, and every revision can be rebuilt."""
    if export.get("checksum", found := checksum(export)) != found:
        raise UsageError(
            "This export was changed or cut after it was made: its checksum is wrong. Export "
            'it again, or if you edited it on purpose, remove its "checksum" field.'
        )
    records, events = len(export["records"]), len(export["events"])
    document: dict[str, Any] = {}
    numbers: list[int] = []
    for number, revision in enumerate(export["revisions"]):
        try:
            _check_references(number, revision, records, events)
            if revision["snapshot"]:
                document, numbers = {}, []
            change, ranges = revision["delta"]
            document, numbers = patch(document, change), patch_numbers(numbers, ranges)
            from_document(document, [], CoreMemory)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"revision {number} cannot be read ({cause!s:.200})") from error
    check_requests(export)


def _check_references(number: int, revision: Mapping[str, Any], records: int, events: int) -> None:
    ranges = revision["delta"][1]
    if revision["number"] != number or not -1 <= revision["parent"] < number:
        raise ValueError("it is missing or out of order")
    if revision["snapshot"] not in ((0, 1) if number else (1,)):
        raise ValueError("it has nothing to start from")
    if not 1 <= revision["first_event"] <= revision["last_event"] + 1 <= events + 1:
        raise ValueError("its events are missing")
    if sum(stop - start for _, start, stop in ranges) > records or not all(
        (0 if kind == "keep" else 1) <= start < stop <= records + 1 for kind, start, stop in ranges
    ):
        raise ValueError("its records are missing")
