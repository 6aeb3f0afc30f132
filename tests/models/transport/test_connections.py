import asyncio
import subprocess
import sys

import anyio
import pytest

from soulmem import ModelTimeoutError, create_cognitive_step
from tests.support.wire_server import delta, streamed

say = create_cognitive_step(command="Speak.")
STALLS = {"sse": [delta("Hello")], "then": "hang"}


async def read(memory, step=say):
    async with step.stream(memory) as stream:
        return await stream.result()


@pytest.mark.slow
async def test_a_thousand_abandoned_streams_leave_no_connection_open(serve):
    server, memory = serve(STALLS)
    for _ in range(1000):
        async with say.stream(memory) as stream:
            assert await anext(stream) == "Hello"
    assert server.left_open() == 0


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
@pytest.mark.parametrize("call", [say, read])
def test_cancelling_gives_the_connection_back(serve, backend, call):
    server, memory = serve(STALLS)

    async def cancel_midway():
        async with anyio.create_task_group() as tasks:
            for _ in range(10):
                tasks.start_soon(call, memory)
            while len(server.bodies) < 10:
                await anyio.sleep(0.01)
            await anyio.sleep(0.05)
            tasks.cancel_scope.cancel()
        await anyio.sleep(0.01)
        assert server.left_open() == 0

    anyio.run(cancel_midway, backend=backend)


async def test_timeouts_and_cancelled_tasks_give_the_connection_back(serve):
    server, memory = serve(streamed("Warm"), STALLS)
    await read(memory)
    with pytest.raises(ModelTimeoutError):
        await read(memory, say.with_options(timeout=0.2))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(read(memory), 0.2)
    await asyncio.sleep(0.01)
    assert server.left_open() == 0


async def test_finished_streams_share_one_connection(serve):
    server, memory = serve(streamed("Hello"))
    for _ in range(5):
        await read(memory)
    assert server.accepted == 1


SCRIPT = """
import asyncio, gc, sys, threading, trio
from soulmem import OpenAIModel, WorkingMemory, create_cognitive_step

assert not {"anthropic", "openai", "instructor", "httpx", "httpx2"} & sys.modules.keys()
memory = WorkingMemory("Bob", model=OpenAIModel("m", base_url=sys.argv[1]))

async def main():
    print((await create_cognitive_step(command="Speak.")(memory))[1])

asyncio.run(main())
trio.run(main)
thread = threading.Thread(target=lambda: asyncio.run(main()))
thread.start()
thread.join()
asyncio.run(main())
gc.collect()
"""


@pytest.mark.slow
def test_one_model_serves_many_event_loops_and_exits_quietly(serve):
    server, _ = serve(streamed("Hello"))
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", SCRIPT, server.base_url]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Hello\n" * 4, "")
