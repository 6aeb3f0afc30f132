"""`LedgerReports`: the methods of `Store` that read the ledger."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text, utc
from soulmem.core.model import Usage
from soulmem.core.support.checks import check_choice, check_count
from soulmem.store import souls
from soulmem.store.background import in_thread
from soulmem.store.db.database import Row, Tx
from soulmem.store.db.engine import Engine
from soulmem.store.db.values import from_micros, to_micros
from soulmem.store.ledger import calls
from soulmem.store.ledger.calls import COUNTS, SOURCE, ModelCall
from soulmem.store.ledger.prices import Cost, cost_of
from soulmem.store.search.filters import check_zone

By = Literal["model", "soul", "step", "day"]

# Days in every time zone, and providers' cheap hours, begin on a quarter of an hour.
_QUARTER = "time / 900000000 * 900000000"
# Providers charge more per token above a round number of input tokens.
_SIZE = "(input_tokens / calls - 1) / 1000"
_KEYS = {
    None: "CAST('' AS TEXT)",
    "model": "CASE provider WHEN '' THEN model ELSE provider || '/' || model END",
    "soul": "coalesce(s.id, '')",
    "step": "step",
    "day": _QUARTER,
}


class CallFilters(TypedDict, total=False):
    """Which calls are meant. All that are given must hold, and None is the same as not given."""

    since: datetime | None
    """Begun at this time or later."""
    until: datetime | None
    """Begun before this time."""
    blueprint: str | None
    """Made by a soul of the blueprint that is stored under this name."""


class LedgerReports:
    """Each method covers one soul, or with no id all of them, including those that were deleted."""

    _engine: Engine

    @overload
    async def usage(
        self, soul_id: str | None = None, *, by: None = None, **filters: Unpack[CallFilters]
    ) -> Usage: ...
    @overload
    async def usage(
        self,
        soul_id: str | None = None,
        *,
        by: By,
        zone: tzinfo = UTC,
        **filters: Unpack[CallFilters],
    ) -> dict[str, Usage]: ...
    async def usage(
        self,
        soul_id: str | None = None,
        *,
        by: By | None = None,
        zone: tzinfo = UTC,
        **filters: Unpack[CallFilters],
    ) -> Usage | dict[str, Usage]:
        """Return the tokens and calls spent: in all, or `by` "model", "soul", "step" or "day".

        A day is written as "2026-12-01", and ends at midnight in `zone`. Deleted souls are "".
        """
        totals: dict[str, Usage] = {}
        for key, usage, _, _ in await self._sums(soul_id, by, zone, filters):
            totals[key] = totals.get(key, Usage()) + usage
        return totals if by else totals.get("", Usage())

    @overload
    async def cost(
        self, soul_id: str | None = None, *, by: None = None, **filters: Unpack[CallFilters]
    ) -> Cost: ...
    @overload
    async def cost(
        self,
        soul_id: str | None = None,
        *,
        by: By,
        zone: tzinfo = UTC,
        **filters: Unpack[CallFilters],
    ) -> dict[str, Cost]: ...
    async def cost(
        self,
        soul_id: str | None = None,
        *,
        by: By | None = None,
        zone: tzinfo = UTC,
        **filters: Unpack[CallFilters],
    ) -> Cost | dict[str, Cost]:
        """Like `usage`, but with the seconds that the calls took and their price in US dollars."""
        sums = await self._sums(soul_id, by, zone, filters, ("provider", "model", _QUARTER, _SIZE))
        totals: dict[str, Cost] = {}

        def add_up() -> None:
            for key, usage, seconds, (provider, model, time, _) in sums:
                cost = cost_of(provider, model, from_micros(time), usage, seconds)
                totals[key] = totals.get(key, Cost()) + cost

        await in_thread(add_up)
        return totals if by else totals.get("", Cost())

    async def calls(
        self,
        soul_id: str | None = None,
        *,
        revision: int | None = None,
        limit: int | None = None,
        **filters: Unpack[CallFilters],
    ) -> list[ModelCall]:
        """Return the ledger's entries, oldest first: all, one revision's, or the last `limit`."""
        check_count("revision", revision, least=0, optional=True)

        def read(tx: Tx) -> list[ModelCall]:
            where, params = _where(tx, soul_id, filters)
            if revision is not None:
                where, params = f"{where} AND c.revision = ?", [*params, min(revision, 2**62)]
            return calls.newest(tx, where, params, souls.limit_of(limit))

        return await self._engine.read(read)

    async def _sums(
        self,
        soul_id: str | None,
        by: By | None,
        zone: tzinfo,
        filters: CallFilters,
        split: Sequence[str] = (),
    ) -> list[tuple[str, Usage, float, Sequence[Any]]]:
        """Return each group's key, usage and seconds, and its values of the `split` expressions."""
        check_choice("by", by, (*get_args(By), None))
        check_zone(zone)
        summed, grouped = (*COUNTS, "micros"), (_KEYS[by], *split)
        columns = [*(f"CAST(sum({name}) AS BIGINT)" for name in summed), *grouped]
        places = ", ".join(str(len(summed) + n) for n, _ in enumerate(grouped, 1))

        def read(tx: Tx) -> list[Row]:
            where, params = _where(tx, soul_id, filters)
            sql = f"SELECT {', '.join(columns)} FROM {SOURCE} WHERE {where} GROUP BY {places}"
            return tx.run(sql, *params)

        sums: list[tuple[str, Usage, float, Sequence[Any]]] = []
        for row in await self._engine.read(read):
            micros, key, *values = row[len(COUNTS) :]
            name = from_micros(key).astimezone(zone).date().isoformat() if by == "day" else key
            sums.append((name, Usage(*row[: len(COUNTS)]), micros / 1e6, values))
        return sorted(sums, key=lambda group: group[0])


def cached_share(usage: Usage) -> float:
    """Return the part of the input tokens that was read from the provider's cache, from 0 to 1."""
    return min(1.0, usage.cached_tokens / usage.input_tokens) if usage.input_tokens else 0.0


def _where(tx: Tx, soul_id: str | None, filters: CallFilters) -> tuple[str, list[object]]:
    """Return a condition on the calls, and its parameters. A missing soul is a `UsageError`."""
    if unknown := filters.keys() - CallFilters.__annotations__.keys():
        known = ", ".join(CallFilters.__annotations__)
        raise UsageError(f"There is no filter {min(unknown)!r}. The filters are: {known}.")
    tests: dict[str, object] = {}
    if soul_id is not None:
        tests["c.soul = ?"] = souls.get(tx, soul_id).key
    if (since := filters.get("since")) is not None:
        tests["time >= ?"] = to_micros(utc(since, "since"))
    if (until := filters.get("until")) is not None:
        tests["time < ?"] = to_micros(utc(until, "until"))
    if (blueprint := filters.get("blueprint")) is not None:
        tests["c.blueprint = ?"] = clean_text(blueprint, "blueprint")
    return " AND ".join(tests) or "1 = 1", list(tests.values())
