"""Compiles blocks into prompt text through a Jinja template."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from soulmem.core.block import Block
from soulmem.core.errors import UsageError
from soulmem.core.proposal import Proposal

if TYPE_CHECKING:
    from jinja2 import Template

_PENDING = """\
{% for proposal in pending %}
<proposal for={{ proposal.target | quoted }} status="awaiting the user's approval">
{{ proposal.content }}
</proposal>
{% endfor %}
"""

_REJECTED = """\
{% for proposal in rejected %}
<proposal for={{ proposal.target | quoted }} status="rejected by the user"
{%- if proposal.reason %} reason={{ proposal.reason | quoted }}{% endif %}>
{{ proposal.content | truncate(200, true) }}
</proposal>
{% endfor %}
"""

_BLOCKS = """\
{% for block in blocks %}
<block label={{ block.label | quoted }} characters="{{ block.value | length }}/{{ block.limit }}"
{%- if block.edits != "direct" %} edits="{{ block.edits }}"{% endif %}
{%- if block.description %} description={{ block.description | quoted }}{% endif %}>
{{ block.value }}
</block>
{% endfor %}
"""

DEFAULT_TEMPLATE = f"<core_memory>\n{_BLOCKS}{_PENDING}{_REJECTED}</core_memory>"
ESCAPED_BRACKET = "&lt;"


def render(template: str, blocks: Sequence[Block], proposals: Sequence[Proposal]) -> str:
    """Fill a template with `blocks`, and with the `pending` and latest `rejected` proposals."""
    pending = [p for p in proposals if p.status == "pending"]
    rejected = [p for p in proposals if p.status == "rejected"]
    try:
        # A model must learn what became of its proposals, whatever the template leaves out.
        parts = [template]
        parts += [_PENDING] if pending and "pending" not in _variables(template) else []
        parts += [_REJECTED] if rejected and "rejected" not in _variables(template) else []
        tags = set(re.findall(r"</([\w-]+)", "".join(parts)))
        if re.search(r"</\s*\{\{", template):
            tags |= {block.label for block in blocks}
        first, *rest = (
            _parse(part, frozenset(tags)).render(blocks=blocks, pending=pending, rejected=rejected)
            for part in parts
        )
    except Exception as error:
        raise UsageError(
            f"The blocks' template failed: {error}. It is Jinja, and is given `blocks`, "
            "`pending` and `rejected`."
        ) from error
    return "\n".join([first, *(text.rstrip() for text in rest)])


@lru_cache(maxsize=64)
def _variables(template: str) -> set[str]:
    from jinja2 import meta

    environment = _parse(template, frozenset()).environment
    return meta.find_undeclared_variables(environment.parse(template))


@lru_cache(maxsize=64)
def _parse(template: str, tags: frozenset[str]) -> Template:
    from jinja2 import StrictUndefined
    from jinja2.filters import do_mark_safe as mark_safe
    from jinja2.sandbox import SandboxedEnvironment

    # Only the template's own tags are escaped, so a model reads all other text as it was written.
    own_tag = re.compile(rf"<(?=[\s/]*(?:{'|'.join(map(re.escape, tags))})(?![\w-]))", re.I)

    def escape_own_tags(value: object) -> object:
        if hasattr(value, "__html__"):
            return value
        return mark_safe(own_tag.sub(ESCAPED_BRACKET, str(value)) if tags else str(value))

    # Sandboxed, because a template can arrive in stored data. Autoescaping is on only so that the
    # output of the template's own macros is marked as safe. `escape_own_tags` does the escaping.
    jinja = SandboxedEnvironment(
        trim_blocks=True, undefined=StrictUndefined, autoescape=True, finalize=escape_own_tags
    )
    jinja.filters["quoted"] = lambda text: '"{}"'.format(" ".join(text.replace('"', "'").split()))
    return jinja.from_string(template)
