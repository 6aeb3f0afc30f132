"""The same three jobs for each client, each written as its own manual suggests.

A method sets a job up and returns the call to be timed, which gives a number that proves the work:
`typed(messages)` an age, `text(chunks)` a count of words, `partials(items)` a count of ideas.
"""

import json
from functools import partial

from pydantic import BaseModel

QUESTION = {"role": "user", "content": "Who?"}


class Person(BaseModel):
    name: str
    age: int


class Ideas(BaseModel):
    ideas: list[str]


def conversation(length):
    return [
        {"role": "assistant" if i % 2 else "user", "content": f"message {i} {'lorem ipsum ' * 15}"}
        for i in range(length)
    ]


class Bare:
    """One HTTP request, with JSON encoding and one validation. It makes no partial objects."""

    def __init__(self, url):
        import httpx2

        self.http = httpx2.AsyncClient(base_url=url)

    def typed(self, messages):
        body = {"model": "person", "messages": [*conversation(messages), QUESTION]}

        async def call():
            (choice,) = (await self.http.post("/chat/completions", json=body)).json()["choices"]
            return Person.model_validate_json(choice["message"]["content"]).age

        return call

    def text(self, chunks):
        async def call():
            return (await self.streamed(f"words-{chunks}")).count("word")

        return call

    def partials(self, items):
        async def call():
            return len(Ideas.model_validate_json(await self.streamed(f"ideas-{items}")).ideas)

        return call

    async def streamed(self, model):
        body, pieces = {"model": model, "messages": [QUESTION], "stream": True}, []
        async with self.http.stream("POST", "/chat/completions", json=body) as response:
            async for line in response.aiter_lines():
                if line.startswith("data: {"):
                    for choice in json.loads(line[6:])["choices"]:
                        pieces.append(choice["delta"].get("content", ""))
        return "".join(pieces)


class Soulmem:
    def __init__(self, url, api="chat"):
        self.url, self.api = url, api

    def start(self, model, schema=None, messages=0):
        from soulmem import AnthropicModel, OpenAIModel, WorkingMemory, create_cognitive_step

        kind = AnthropicModel if self.api == "messages" else partial(OpenAIModel, api=self.api)
        model = kind(model, base_url=self.url, api_key="none")
        step = create_cognitive_step(command="Who?", schema=schema)
        return step, WorkingMemory("Bob", conversation(messages), model=model)

    def typed(self, messages):
        step, memory = self.start("person", Person, messages)

        async def call():
            _, person = await step(memory)
            return person.age

        return call

    def text(self, chunks):
        step, memory = self.start(f"words-{chunks}")

        async def call():
            async with step.stream(memory) as stream:
                return "".join([piece async for piece in stream]).count("word")

        return call

    def partials(self, items):
        step, memory = self.start(f"ideas-{items}", Ideas)

        async def call():
            async with step.stream(memory) as stream:
                shown = [partial async for partial in stream.partials()]
                _, reply = await stream.result()
            assert len(shown) >= 30, "Showing less is no way to be fast."
            return len(reply.ideas)

        return call


class OpenAI:
    def __init__(self, url):
        from openai import AsyncOpenAI

        self.chat = AsyncOpenAI(base_url=url, api_key="none").chat.completions

    def typed(self, messages):
        sent = [*conversation(messages), QUESTION]

        async def call():
            reply = await self.chat.parse(model="person", messages=sent, response_format=Person)
            return reply.choices[0].message.parsed.age

        return call

    def text(self, chunks):
        asked = {"model": f"words-{chunks}", "messages": [QUESTION], "stream": True}

        async def call():
            stream = await self.chat.create(**asked)
            pieces = [c.choices[0].delta.content or "" async for c in stream if c.choices]
            return "".join(pieces).count("word")

        return call

    def partials(self, items):
        asked = {"model": f"ideas-{items}", "messages": [QUESTION], "response_format": Ideas}

        async def call():
            async with self.chat.stream(**asked) as stream:
                reply = await stream.get_final_completion()  # Parses a partial for each chunk.
            return len(reply.choices[0].message.parsed.ideas)

        return call


class Instructor:
    def __init__(self, url):
        import instructor
        from openai import AsyncOpenAI

        sdk = AsyncOpenAI(base_url=url, api_key="none")
        self.client = instructor.from_openai(sdk, mode=instructor.Mode.JSON_SCHEMA)

    def typed(self, messages):
        sent = [*conversation(messages), QUESTION]

        async def call():
            person = await self.client.create(Person, model="person", messages=[*sent])
            return person.age

        return call

    def partials(self, items):
        async def call():
            stream = self.client.create_partial(Ideas, model=f"ideas-{items}", messages=[QUESTION])
            return max([len(partial.ideas or ()) async for partial in stream])

        return call


class PydanticAI:
    def __init__(self, url):
        from pydantic_ai.providers.openai import OpenAIProvider

        self.provider = OpenAIProvider(base_url=url, api_key="none")

    def agent(self, model, schema=None):
        from pydantic_ai import Agent, NativeOutput
        from pydantic_ai.models.openai import OpenAIChatModel

        output = NativeOutput(schema) if schema else str
        return Agent(OpenAIChatModel(model, provider=self.provider), output_type=output)

    def typed(self, messages):
        from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart

        agent = self.agent("person", Person)
        history = [
            ModelRequest.user_text_prompt(message["content"])
            if message["role"] == "user"
            else ModelResponse([TextPart(message["content"])])
            for message in conversation(messages)
        ]

        async def call():
            return (await agent.run("Who?", message_history=history)).output.age

        return call

    def text(self, chunks):
        agent = self.agent(f"words-{chunks}")

        async def call():
            async with agent.run_stream("Who?") as run:
                pieces = [piece async for piece in run.stream_text(delta=True, debounce_by=None)]
            return "".join(pieces).count("word")

        return call

    def partials(self, items):
        agent = self.agent(f"ideas-{items}", Ideas)

        async def call():
            async with agent.run_stream("Who?") as run:
                return max([len(partial.ideas) async for partial in run.stream_output()])

        return call


class LangChain:
    def __init__(self, url):
        from langchain_openai import ChatOpenAI

        self.chat = lambda model: ChatOpenAI(model=model, base_url=url, api_key="none")

    def typed(self, messages):
        from langchain_core.messages import convert_to_messages

        chain = self.chat("person").with_structured_output(Person)
        sent = convert_to_messages([*conversation(messages), QUESTION])

        async def call():
            return (await chain.ainvoke(sent)).age

        return call

    def text(self, chunks):
        chat = self.chat(f"words-{chunks}")

        async def call():
            return "".join([chunk.content async for chunk in chat.astream("Who?")]).count("word")

        return call


CLIENTS = {
    "soulmem": Soulmem,
    "openai": OpenAI,
    "instructor": Instructor,
    "pydantic-ai": PydanticAI,
    "langchain": LangChain,
}
