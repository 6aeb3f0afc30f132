"""The spans' attributes that hold no conversation text, by the GenAI semantic conventions."""

from typing import Any

from soulmem.core.model import Model, Reply, Request, Usage
from soulmem.models.metering import Call, identify
from soulmem.tracing import ToolTrace, TurnTrace

Attributes = dict[str, Any]

# The providers for which the conventions have another name than ours.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "google": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertexai": "gcp.vertex_ai",
    "xai": "x_ai",
}


def of_turn(turn: TurnTrace) -> Attributes:
    """Return what is known of a turn when it begins."""
    return _given(
        {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": turn.soul_name,
            "gen_ai.agent.id": turn.soul_id,
            "gen_ai.conversation.id": turn.conversation,
            "soulmem.turn.kind": turn.kind,
            "soulmem.turn.name": turn.name,
        }
    )


def of_tool(tool: ToolTrace) -> Attributes:
    """Return what is known of a tool call when it begins."""
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool.spec.name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": tool.call.id,
    }


def of_model(model: Model) -> Attributes:
    """Return a model's name and provider."""
    provider, name = identify(model)
    return {
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider or "unknown"),
        "gen_ai.request.model": name,
    }


def of_request(request: Request) -> Attributes:
    """Return a request's step and settings."""
    return _given(
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.output.type": "text" if request.schema is None else "json",
            "gen_ai.request.temperature": request.options.temperature,
            "gen_ai.request.max_tokens": request.options.max_tokens,
            "soulmem.step": request.step,
        }
    )


def of_response(call: Call, reply: Reply | None) -> Attributes:
    """Return why the reply ended, if one came, and the tokens, if any were reported."""
    found: Attributes = {"gen_ai.response.finish_reasons": [finish_reason(reply)]} if reply else {}
    usage = sum((paid.usage for paid in call.paid()), Usage())
    if usage.input_tokens or usage.output_tokens:
        found |= {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
        }
    return found


def finish_reason(reply: Reply) -> str:
    """Return the conventions' word for why a reply ended."""
    return "length" if reply.incomplete else "tool_call" if reply.tool_calls else "stop"


def _given(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
