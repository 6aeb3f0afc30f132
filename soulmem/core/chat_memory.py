"""Ready-made sets of blocks."""

import json
from collections.abc import Sequence
from typing import Self

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory, memory_tool
from soulmem.core.errors import BlockError, UsageError


class ChatMemory(CoreMemory):
    """A `persona` block and a `human` block. Pass a `Block` with either label to set its policy."""

    def __init__(
        self, *blocks: Block, persona: str = "", human: str = "", template: str | None = None
    ) -> None:
        given = {block.label for block in CoreMemory(*blocks).values()}
        standard = [
            Block(label, value, description=description)
            for label, value, description in [
                ("persona", persona, "Who you are."),
                ("human", human, "What you know about the person you talk with."),
            ]
            if value or label not in given
        ]
        super().__init__(*standard, *blocks, template=template)


class TaskMemory(ChatMemory):
    """Chat memory with a queue of tasks that the model works through."""

    def __init__(
        self,
        *blocks: Block,
        persona: str = "",
        human: str = "",
        tasks: Sequence[str] = (),
        template: str | None = None,
    ) -> None:
        if isinstance(tasks, str) or not all(isinstance(task, str) for task in tasks):
            raise UsageError(
                f'tasks must be a list of text, such as ["Say hi"], not {tasks!r:.80}.'
            )
        queue = Block("tasks", _encode(tasks), description="Do all of these before you reply.")
        super().__init__(queue, *blocks, persona=persona, human=human, template=template)

    @property
    def tasks(self) -> list[str]:
        """The tasks in the queue, with the next one first."""
        try:
            tasks = json.loads(self["tasks"].value.strip() or "[]")
        except (ValueError, RecursionError):
            tasks = None
        if not isinstance(tasks, list):
            raise BlockError('"tasks" is no longer a JSON list. Fix it with core_memory_replace.')
        return tasks

    @memory_tool
    def task_queue_push(self, task_description: str) -> Self:
        """Add a task to the end of your queue.

        Args:
            task_description: What is to be done.
        """
        return self.set("tasks", _encode([*self.tasks, task_description]))

    @memory_tool
    def task_queue_pop(self) -> tuple[Self, str | None]:
        """Take the next task from your queue, and then do it. Gives null if there is none."""
        tasks = self.tasks
        return self.set("tasks", _encode(tasks[1:])), tasks[0] if tasks else None


def _encode(tasks: Sequence[str]) -> str:
    return json.dumps(list(tasks), ensure_ascii=False)
