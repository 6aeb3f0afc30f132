"""Real models. Each loads its SDK only when it is first asked something."""

from soulmem.models.anthropic_model import AnthropicModel
from soulmem.models.fallback import FallbackModel
from soulmem.models.instructor_model import InstructorModel
from soulmem.models.local import LocalModel
from soulmem.models.names import model_from_name
from soulmem.models.openai_model import OpenAIModel

__all__ = [
    "AnthropicModel",
    "FallbackModel",
    "InstructorModel",
    "LocalModel",
    "OpenAIModel",
    "model_from_name",
]
