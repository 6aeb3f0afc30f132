"""The prefixes that e5 embedding models were trained with, and need in order to search well."""

import re

# The instruct variants take a task description in place of a prefix.
_NAME = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?![-_]instruct)", re.IGNORECASE)


def is_e5(model: str) -> bool:
    """Return True if a model's id or path names an e5 model that takes prefixes."""
    return bool(_NAME.search(model))


def with_prefix(model: str, prefix: str, text: str) -> str:
    """Return the text with "query: " or "passage: " before it, if it is for e5 and has neither."""
    return prefix + text if is_e5(model) and not text.startswith(("query: ", "passage: ")) else text
