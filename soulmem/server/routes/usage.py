"""Routes that show what the model calls spent, and what a past call sent."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Path, Query
from pydantic import AwareDatetime, Field

from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory
from soulmem.core.model import Usage as Counts
from soulmem.server.access import Developer, PathParam
from soulmem.server.bodies import MAX_INTEGER, Limit, Output, Page, page
from soulmem.server.errors import ApiError, check_revision
from soulmem.server.routes.history import Record, Usage
from soulmem.store import Cost, ModelCall, Store
from soulmem.store.ledger.reports import By, CallFilters, cached_share
from soulmem.store.zones import zone_name, zone_named

router = APIRouter(tags=["Usage"])

_Share = Annotated[float, Field(description="The part of the input that was cached, from 0 to 1.")]


class Spent(Output):
    usage: Usage
    cached_share: _Share
    seconds: float
    usd: float = Field(description="US dollars at list prices, without the unpriced calls.")
    unpriced_calls: int = Field(description="Calls to a model whose price is not known.")

    @classmethod
    def of(cls, cost: Cost, **more: Any) -> Self:
        return cls(
            usage=Usage.model_validate(cost.usage),
            cached_share=cached_share(cost.usage),
            seconds=cost.seconds,
            usd=float(cost.usd),
            unpriced_calls=cost.unpriced_calls,
            **more,
        )


class SpentBy(Spent):
    key: str = Field(description="The model, step, day or soul. Deleted souls are an empty key.")


class UsageReport(Output):
    total: Spent
    items: list[SpentBy] = Field(description="One for each value of `by`, ordered by key.")


class SentRecord(Record):
    name: str | None
    content: str | list[dict[str, Any]] = Field(description="With its images and audio.")


class SentRequest(Output):
    """A request as it was sent. In a fork or an import, only `number` and `messages` are known."""

    number: int = Field(description="Its place among the revision's requests, from 0.")
    messages: list[SentRecord]
    step: str | None = None
    provider: str | None = None
    model: str | None = Field(default=None, description="After a fallback, the last one asked.")
    time: datetime | None = None
    usage: Usage | None = None
    cached_share: _Share | None = None
    seconds: float | None = None


class _Query:
    """The query of a usage report."""

    def __init__(
        self,
        by: By = "model",
        since: AwareDatetime | None = None,
        until: AwareDatetime | None = None,
        zone: Annotated[str, Query(description="Where days end, such as `Europe/Oslo`.")] = "UTC",
    ) -> None:
        self.by, self.zone = by, zone_named(zone_name(zone))
        self.period = CallFilters(since=since, until=until)

    async def report(self, store: Store, soul_id: str | None, blueprint: str | None) -> UsageReport:
        filters = self.period | CallFilters(blueprint=blueprint)
        costs = await store.cost(soul_id, by=self.by, zone=self.zone, **filters)
        return UsageReport(
            total=Spent.of(sum(costs.values(), Cost())),
            items=[SpentBy.of(cost, key=key) for key, cost in costs.items()],
        )


@router.get("/usage")
async def get_usage(caller: Developer, query: Annotated[_Query, Depends()]) -> UsageReport:
    """Add up the model calls of all this blueprint's souls, including deleted ones."""
    return await query.report(caller.host.store, None, caller.host.blueprint.stored_as)


@router.get("/souls/{soul_id}/usage")
async def get_soul_usage(
    caller: Developer, soul_id: PathParam, query: Annotated[_Query, Depends()]
) -> UsageReport:
    """Add up one soul's model calls, including those of failed and undone turns."""
    await caller.host.get(soul_id)
    return await query.report(caller.host.store, soul_id, None)


@router.get("/souls/{soul_id}/history/{revision}/requests")
async def list_requests(
    caller: Developer,
    soul_id: PathParam,
    revision: Annotated[int, Path(ge=0)],
    offset: Annotated[int, Query(ge=0, le=MAX_INTEGER, description="The `next` of a page.")] = 0,
    limit: Limit = 20,
) -> Page[SentRequest]:
    """List what a revision's model calls sent, in order, each with its model and tokens."""
    check_revision(revision, (await caller.host.get(soul_id)).revision or 0)
    store, found = caller.host.store, []
    calls = await store.calls(soul_id, revision=revision)
    for number in range(offset, offset + limit + 1):
        try:
            found.append(_sent(number, await store.request(soul_id, revision, number), calls))
        except UsageError:  # There are no more.
            break
    return page(found, limit, lambda request: request.number + 1)


@router.get("/souls/{soul_id}/history/{revision}/requests/{number}")
async def get_request(
    caller: Developer,
    soul_id: PathParam,
    revision: Annotated[int, Path(ge=0)],
    number: Annotated[int, Path(ge=0)],
) -> SentRequest:
    """Get what one model call sent, with its model and tokens."""
    check_revision(revision, (await caller.host.get(soul_id)).revision or 0)
    store = caller.host.store
    try:
        messages = await store.request(soul_id, revision, number)
    except UsageError as error:
        raise ApiError(404, "request_not_found", str(error)) from None
    return _sent(number, messages, await store.calls(soul_id, revision=revision))


def _sent(number: int, messages: tuple[Memory, ...], ledger: list[ModelCall]) -> SentRequest:
    records = [_record(message) for message in messages]
    if not (calls := [call for call in ledger if call.request == number]):
        return SentRequest(number=number, messages=records)
    usage = sum((call.usage for call in calls), Counts())
    return SentRequest(
        number=number,
        messages=records,
        step=calls[-1].step,
        provider=calls[-1].provider,
        model=calls[-1].model,
        time=calls[0].time,
        usage=Usage.model_validate(usage),
        cached_share=cached_share(usage),
        seconds=sum(call.seconds for call in calls),
    )


def _record(message: Memory) -> SentRecord:
    parts = message.content
    content = parts if isinstance(parts, str) else [part.to_dict() for part in parts]
    return SentRecord(**dict(Record.model_validate(message)), name=message.name, content=content)
