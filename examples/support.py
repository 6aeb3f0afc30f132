"""A shop's support agent. It looks orders up by itself, and a large refund waits for the staff.

soulmem chat examples.support:clerk --soul sam --model openai/gpt-6-luna
soulmem proposals examples.support:clerk --soul sam   # What the staff see.
"""

from dataclasses import dataclass, field

from soulmem import ChatMemory
from soulmem.soul import Blueprint, Turn
from soulmem.tools import Tool

SMALL_REFUND = 10  # Euros. Up to this much for one order, the agent decides alone.


@dataclass
class Order:
    customer: str
    item: str
    price: float
    status: str
    refunds: dict[str, float] = field(default_factory=dict)


class Shop:
    """Stands in for the shop's database and its payment service."""

    def __init__(self) -> None:
        self.orders = {
            1017: Order("sam", "Teapot", 45, "delivered on Monday"),
            1018: Order("sam", "Tea towel", 8, "on its way, due on Friday"),
            1019: Order("kim", "Kettle", 60, "delivered on Tuesday"),
        }

    def find(self, customer: str, number: int) -> Order:
        order = self.orders.get(number)
        if order is None or order.customer != customer:
            raise LookupError(f"This customer has no order {number}.")
        return order


# The customer is the soul's id, which the model cannot choose, so it reaches no one else's order.
def look_up_order(turn: Turn[None, Shop], order: int) -> dict[str, object]:
    """Look up an order's item, price and delivery status.

    Args:
        order: The order's number.
    """
    found = turn.deps.find(turn.soul_id, order)
    refunded = sum(found.refunds.values())
    return {"item": found.item, "euros": found.price, "status": found.status, "refunded": refunded}


def refund(turn: Turn[None, Shop], order: int, reason: str) -> str:
    """Pay an order back in full.

    Args:
        order: The order's number.
        reason: What went wrong, for the staff to read.
    """
    found = turn.deps.find(turn.soul_id, order)
    if found.refunds.keys() - {turn.call_id}:
        return f"Order {order} was refunded earlier."
    found.refunds[turn.call_id] = found.price  # With this key, a call that is repeated pays once.
    return f"Refunded {found.price:g} euros for order {order}."


def is_large(turn: Turn[None, Shop], order: int) -> bool:
    found = turn.deps.orders.get(order)
    return found is not None and found.customer == turn.soul_id and found.price > SMALL_REFUND


shop = Shop()

clerk = Blueprint(
    "Robin",
    blocks=ChatMemory(persona="I am Robin, from the support desk of a tea shop.", human=""),
    instructions="Look an order up before you speak of it. Refund only what the customer asks for.",
    tools=[look_up_order, Tool(refund, confirm=is_large)],
    deps=lambda soul_id: shop,
)
