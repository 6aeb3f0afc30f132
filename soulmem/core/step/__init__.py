"""Runs a cognitive step: builds its prompt, asks the model, and reads the reply."""

# Pickles made by the first release look for the class here.
from soulmem.core.step.cognitive_step import CognitiveStep

__all__ = ["CognitiveStep"]
