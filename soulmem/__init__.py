"""A mind is one immutable value. A step is a function from a mind to a new mind and a result."""

from soulmem.core.block import Block
from soulmem.core.chat_memory import ChatMemory, TaskMemory
from soulmem.core.content import AudioPart, ImagePart, TextPart, ToolCall
from soulmem.core.core_memory import CoreMemory, memory_tool
from soulmem.core.errors import (
    AuthError,
    BlockError,
    ConflictError,
    ContextOverflowError,
    InvalidOutputError,
    ModelError,
    ModelTimeoutError,
    ProviderError,
    RateLimitError,
    RefusalError,
    Retry,
    SoulmemError,
    StepLimitError,
    StoreError,
    TruncatedError,
    UsageError,
)
from soulmem.core.filters import TextFilter
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Model, Options, Reply, Request, ToolSpec, Usage, override_model
from soulmem.core.observe import StepTrace, observe
from soulmem.core.outbox import LogEntry
from soulmem.core.proposal import Proposal
from soulmem.core.spec import StepSpec
from soulmem.core.step.cognitive_step import CognitiveStep, create_cognitive_step
from soulmem.core.step.stream import Stream
from soulmem.core.working_memory import WorkingMemory
from soulmem.models import AnthropicModel, FallbackModel, InstructorModel, LocalModel, OpenAIModel
from soulmem.text import indent_nicely
from soulmem.tools import use_tools

__all__ = [
    "AnthropicModel",
    "AudioPart",
    "AuthError",
    "Block",
    "BlockError",
    "ChatMemory",
    "CognitiveStep",
    "ConflictError",
    "ContextOverflowError",
    "CoreMemory",
    "FallbackModel",
    "ImagePart",
    "InstructorModel",
    "InvalidOutputError",
    "LocalModel",
    "LogEntry",
    "Memory",
    "Model",
    "ModelError",
    "ModelTimeoutError",
    "OpenAIModel",
    "Options",
    "Proposal",
    "ProviderError",
    "RateLimitError",
    "RefusalError",
    "Reply",
    "Request",
    "Retry",
    "Role",
    "SoulmemError",
    "StepLimitError",
    "StepSpec",
    "StepTrace",
    "StoreError",
    "Stream",
    "TaskMemory",
    "TextFilter",
    "TextPart",
    "ToolCall",
    "ToolSpec",
    "TruncatedError",
    "Usage",
    "UsageError",
    "WorkingMemory",
    "create_cognitive_step",
    "indent_nicely",
    "memory_tool",
    "observe",
    "override_model",
    "use_tools",
]
