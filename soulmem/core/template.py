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

DEFAULT_TEMPLATE = """\
<core_memory>
{% for block in blocks %}
<block label={{ block.label | quoted }} characters="{{ block.value | length }}/{{ block.limit }}"
{%- if block.edits != "direct" %} edits="{{ block.edits }}"{% endif %}
{%- if block.description %} description={{ block.description | quoted }}{% endif %}>
{{ block.value }}
</block>
{% endfor %}
{% for proposal in pending %}
<proposal for={{ proposal.target | quoted }} status="awaiting the user's approval">
{{ proposal.content }}
</proposal>
{% endfor %}
{% for proposal in rejected %}
<proposal for={{ proposal.target | quoted }} status="rejected by the user"
{%- if proposal.reason %} reason={{ proposal.reason | quoted }}{% endif %}>
{{ proposal.content }}
</proposal>
{% endfor %}
</core_memory>"""

ESCAPED_BRACKET = "&lt;"
_REJECTIONS_SHOWN = 3


def render(template: str, blocks: Sequence[Block], proposals: Sequence[Proposal]) -> str:
    """Fill a template with `blocks`, and with the `pending` and latest `rejected` proposals."""
    from jinja2 import TemplateError

    tags = set(re.findall(r"</([\w-]+)", template))
    if re.search(r"</\s*\{\{", template):
        tags |= {block.label for block in blocks}
    try:
        return _parse(template, frozenset(tags)).render(
            blocks=blocks,
            pending=[p for p in proposals if p.status == "pending"],
            rejected=[p for p in proposals if p.status == "rejected"][-_REJECTIONS_SHOWN:],
        )
    except TemplateError as error:
        raise UsageError(
            f"The blocks' template failed: {error}. It is Jinja, and is given `blocks`, "
            "`pending` and `rejected`."
        ) from error


@lru_cache(maxsize=64)
def _parse(template: str, tags: frozenset[str]) -> Template:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    # Only the template's own tags are defused, so a model reads all other text as it was written.
    own_tag = re.compile(rf"<(?=[\s/]*(?:{'|'.join(map(re.escape, tags))})(?![\w-]))", re.I)

    def defuse(value: object) -> object:
        return own_tag.sub(ESCAPED_BRACKET, value) if tags and isinstance(value, str) else value

    # Sandboxed, because a template can arrive in stored data.
    jinja = SandboxedEnvironment(trim_blocks=True, undefined=StrictUndefined, finalize=defuse)
    jinja.filters["quoted"] = lambda text: '"{}"'.format(" ".join(text.replace('"', "'").split()))
    return jinja.from_string(template)
