"""The cases of judgment.py. A model wrote them and labelled their answers."""

from judgment_cases import agent, dialog, facts, writing
from judgment_cases.case import Case, Result

CASES = [*dialog.cases(), *writing.cases(), *facts.cases(), *agent.cases()]

__all__ = ["CASES", "Case", "Result"]
