"""The request and response bodies of OpenAI's chat API."""

import time
from typing import Literal

from pydantic import BaseModel, Field

from soulmem.server.bodies import Content, Output

_STARTED = int(time.time())


class ChatMessage(BaseModel):
    role: str
    content: Content | None = None
    name: str | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: the blueprint sets them."""

    model: str = Field(description="The blueprint's name.")
    messages: list[ChatMessage] = Field(
        description="The chat so far. The soul hears only its newest user message.",
        examples=[[{"role": "user", "content": "Hello!"}]],
    )
    user: str | None = Field(
        default=None, description="The soul's id, unless a header forwards a user's id."
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None


class CompletionMessage(Output):
    role: Literal["assistant"] = "assistant"
    content: str


class Choice(Output):
    index: int = 0
    message: CompletionMessage
    finish_reason: Literal["stop"] = "stop"


class PromptTokensDetails(Output):
    cached_tokens: int


class CompletionUsage(Output):
    """The tokens that all the steps of the turn used."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: PromptTokensDetails


class Completion(Output):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: CompletionUsage


class Model(Output):
    id: str
    object: Literal["model"] = "model"
    created: int = _STARTED
    owned_by: str = "soulmem"


class Models(Output):
    object: Literal["list"] = "list"
    data: list[Model]
