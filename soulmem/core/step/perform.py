"""Runs a `StepSpec`: sends its command, validates the reply, and records the result."""

import inspect
from typing import Any, TypeVar

from pydantic import ValidationError

from soulmem.core.errors import Retry, UsageError
from soulmem.core.memory import Memory, Role, to_memory
from soulmem.core.model import Reply, choose_model
from soulmem.core.spec import StepSpec
from soulmem.core.step.ask import Outcome, Progress, Run, ask
from soulmem.core.support.schema import explain, schema_of
from soulmem.core.working_memory import WorkingMemory

V = TypeVar("V")


def perform(spec: StepSpec[V], run: Run, memory: WorkingMemory) -> Progress[V]:
    """Run a spec on a working memory, yielding the reply's text and then the outcome."""

    async def accept(memory: WorkingMemory, reply: Reply) -> Outcome[V]:
        if (reply.reasoning or reply.tool_calls) and not reply.text.strip():
            raise Retry("It holds no answer, only reasoning or a tool call. Write the answer.")
        value = _parse(spec.schema, reply.text)
        if spec.post_process is None:
            return Outcome(memory.with_memory(record_of(reply, run.name)), value)
        returned: object = spec.post_process(memory, value)
        if inspect.isawaitable(returned):
            returned = await returned
        return _outcome(memory, returned, reply, run.name)

    command = spec.command(memory) if callable(spec.command) else spec.command
    return ask(
        run,
        choose_model(run.options.model, memory.model),
        memory,
        accept,
        command=Memory(Role.SYSTEM, command) if isinstance(command, str) else to_memory(command),
        schema=spec.schema,
        text_filter=spec.text_filter,
    )


def record_of(reply: Reply, step: str) -> Memory:
    """Return the assistant record that stores a reply."""
    return Memory(
        Role.ASSISTANT,
        reply.text,
        reasoning=reply.reasoning,
        step=step,
        incomplete=reply.incomplete,
        provider_data=reply.provider_data,
    )


def _parse(schema: Any, text: str) -> Any:
    try:
        return text if schema is None else schema_of(schema).adapter.validate_json(text)
    except ValidationError as error:
        raise Retry(explain(error)) from error


def _outcome(memory: WorkingMemory, returned: object, reply: Reply, step: str) -> Outcome[Any]:
    def with_step(record: Memory) -> Memory:
        if record.step is not None:
            return record
        return record.replace(
            step=step,
            reasoning=record.reasoning or reply.reasoning,
            incomplete=record.incomplete or reply.incomplete,
        )

    match returned:
        case tuple((None, value)):
            return Outcome(memory, value)
        case tuple((Memory() | {"role": _} as record, value)):
            return Outcome(memory.with_memory(with_step(to_memory(record))), value)
        case tuple((WorkingMemory() as new, value)):
            known = {record.id for record in memory}
            new = new.map(lambda record: record if record.id in known else with_step(record))
            # post_process may have built a new memory, which has no model and no usage.
            new = new.with_usage(max(new.usage, memory.usage, key=lambda usage: usage.calls))
            return Outcome(new.with_model(memory.model) if new.model is None else new, value)
    raise UsageError(
        f'The post_process of step "{step}" returned {returned!r:.80}. Return a tuple: what to '
        "remember (a Memory, a WorkingMemory or None), then the value."
    )
