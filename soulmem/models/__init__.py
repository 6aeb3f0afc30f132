"""Real models. Each loads its SDK only when it is first asked something."""

from soulmem.models.instructor_model import InstructorModel
from soulmem.models.local.model import LocalModel
from soulmem.models.names import model_from_name
from soulmem.models.openai_model import OpenAIModel

__all__ = ["InstructorModel", "LocalModel", "OpenAIModel", "model_from_name"]
