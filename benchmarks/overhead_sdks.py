"""The jobs of overhead_clients.py on the official SDKs' Responses and Messages APIs."""

from overhead_clients import QUESTION, Ideas, Person, conversation


class Responses:
    def __init__(self, url):
        from openai import AsyncOpenAI

        self.api = AsyncOpenAI(base_url=url, api_key="none").responses

    def typed(self, messages):
        sent = [*conversation(messages), QUESTION]

        async def call():
            reply = await self.api.parse(model="person", input=sent, text_format=Person)
            return reply.output_parsed.age

        return call

    def text(self, chunks):
        async def call():
            stream = await self.api.create(model=f"words-{chunks}", input=[QUESTION], stream=True)
            pieces = [e.delta async for e in stream if e.type == "response.output_text.delta"]
            return "".join(pieces).count("word")

        return call

    def partials(self, items):
        asked = {"model": f"ideas-{items}", "input": [QUESTION], "text_format": Ideas}

        async def call():
            async with self.api.stream(**asked) as stream:  # It makes no partial objects.
                return len((await stream.get_final_response()).output_parsed.ideas)

        return call


class Messages:
    def __init__(self, url):
        from anthropic import AsyncAnthropic

        self.api = AsyncAnthropic(base_url=url.removesuffix("/v1"), api_key="none").messages

    def typed(self, messages):
        asked = {"model": "person", "max_tokens": 999, "output_format": Person}
        sent = [*conversation(messages), QUESTION]

        async def call():
            return (await self.api.parse(messages=sent, **asked)).parsed_output.age

        return call

    def text(self, chunks):
        asked = {"model": f"words-{chunks}", "max_tokens": 999, "messages": [QUESTION]}

        async def call():
            stream = await self.api.create(stream=True, **asked)
            pieces = [e.delta.text async for e in stream if e.type == "content_block_delta"]
            return "".join(pieces).count("word")

        return call

    def partials(self, items):
        asked = {"model": f"ideas-{items}", "max_tokens": 999, "messages": [QUESTION]}

        async def call():
            async with self.api.stream(output_format=Ideas, **asked) as stream:
                return len((await stream.get_final_message()).parsed_output.ideas)

        return call


SDKS = {"responses": Responses, "messages": Messages}
