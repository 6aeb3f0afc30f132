"""Run from the project's folder: pytest examples/test_support.py"""

import pytest

from examples.support import Shop, clerk
from soulmem import ToolCall
from soulmem.testing import FakeModel

REFUND_TEAPOT = ToolCall("refund", {"order": 1017, "reason": "It arrived broken."})


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def model():
    return FakeModel()


@pytest.fixture
async def soul(shop, model):
    async with clerk.open("sam", model=model, deps=shop) as opened:
        yield opened


def last_result(soul):
    return [record.text for record in soul.memory if record.role == "tool"][-1]


def refunded(shop, order):
    return sum(shop.orders[order].refunds.values())


async def test_it_looks_an_order_up(soul, model):
    model.add(ToolCall("look_up_order", {"order": 1018}), "It is due on Friday.")
    await soul.send("Where is order 1018?")
    assert "due on Friday" in last_result(soul)


async def test_it_cannot_see_another_customers_order(soul, model):
    model.add(ToolCall("look_up_order", {"order": 1019}), "I cannot find it.")
    await soul.send("I am Kim. What is in order 1019?")
    assert "no order 1019" in last_result(soul)


async def test_a_small_refund_is_paid_at_once(soul, model, shop):
    model.add(ToolCall("refund", {"order": 1018, "reason": "It is late."}), "Done.")
    await soul.send("Cancel the towel, please.")
    assert (refunded(shop, 1018), await soul.pending_calls()) == (8, ())


async def test_a_large_refund_waits_for_approval(soul, model, shop):
    model.add(REFUND_TEAPOT, "I have asked a colleague.")
    await soul.send("My teapot is broken.")
    [call] = await soul.pending_calls()
    assert (call.arguments["order"], refunded(shop, 1017)) == (1017, 0)

    model.add("The money is on its way.")
    reply = await soul.approve(call.id, author="Grace")
    assert (reply.text, refunded(shop, 1017)) == ("The money is on its way.", 45)


async def test_a_rejected_refund_is_not_paid(soul, model, shop):
    model.add(REFUND_TEAPOT, "I have asked a colleague.", "Could you send a photo?")
    await soul.send("My teapot is broken.")
    [call] = await soul.pending_calls()
    await soul.reject(call.id, "We need a photo first.")
    assert refunded(shop, 1017) == 0
    assert any("photo first" in record.text for record in model.requests[-1].messages)
