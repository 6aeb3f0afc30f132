"""`Cost`, and the prices that come with the `genai-prices` package. Nothing is fetched."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from soulmem.core.model import Usage

_PRECISION = Decimal("1e-12")


@dataclass(frozen=True, slots=True)
class Cost:
    """What some calls spent. `usd` is by list prices, and leaves out the `unpriced_calls`."""

    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    usd: Decimal = Decimal(0)
    unpriced_calls: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.usage + other.usage,
            round(self.seconds + other.seconds, 6),
            self.usd + other.usd,
            self.unpriced_calls + other.unpriced_calls,
        )


def cost_of(provider: str, model: str, time: datetime, usage: Usage, seconds: float) -> Cost:
    """Price calls of about the same size that were made to one model at about the same time."""
    import genai_prices  # It takes a large part of a second to load.

    unpriced = Cost(usage, seconds, unpriced_calls=usage.calls)
    # Without a provider, the library would guess one, and bill for a model on your own server.
    if not provider or not (usage.input_tokens or usage.output_tokens):
        return unpriced
    # A price may depend on the size of a call, so the mean call is priced and not the sum.
    mean = genai_prices.Usage(
        input_tokens=usage.input_tokens / Decimal(usage.calls),
        output_tokens=usage.output_tokens / Decimal(usage.calls),
        cache_read_tokens=usage.cached_tokens / Decimal(usage.calls),
        cache_write_tokens=usage.cache_write_tokens / Decimal(usage.calls),
    )
    try:
        price = genai_prices.calc_price(
            mean, model, provider_id=provider, genai_request_timestamp=time
        )
    except (LookupError, ValueError):  # An unknown model, or counts that contradict each other.
        return unpriced
    return Cost(usage, seconds, (price.total_price * usage.calls).quantize(_PRECISION))
