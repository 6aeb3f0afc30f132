"""Reasoning models, played by the starter with their chat templates and a forced reply."""

import json
import pickle

import pytest

from soulmem import LocalModel, Memory, Options, Request, UsageError
from tests.support.llama_gguf import convert
from tests.support.local import END_EARLY, edit_json, one_layer_model, starter_folder

pytestmark = pytest.mark.real_model

ALWAYS_THINKS = "{% if add_generation_prompt %}{{ '<think>\\n' }}{% endif %}"
THINKS_UNLESS_TOLD = (
    "{% if add_generation_prompt %}{{ '<think>\\n' }}"
    "{% if enable_thinking is false %}{{ '</think>' }}{% endif %}{% endif %}"
)


def template_ending_in(ending):
    config = json.loads((starter_folder() / "tokenizer_config.json").read_bytes())
    return config["chat_template"] + ending


def forced(pattern, **extra):
    """Return a request whose reply must match a regular expression."""
    options = Options(extra={"grammar_type": "regex", "grammar": pattern} | END_EARLY | extra)
    return Request((Memory("user", "Off to bed."),), options=options)


@pytest.fixture(scope="module", params=["has a switch", "has none", "has none, as GGUF"])
def path(request, tmp_path_factory):
    folder = one_layer_model(tmp_path_factory.mktemp("thinker"))
    ending = THINKS_UNLESS_TOLD if request.param == "has a switch" else ALWAYS_THINKS
    edit_json(folder / "tokenizer_config.json", chat_template=template_ending_in(ending))
    if "GGUF" not in request.param:
        return folder
    convert(folder, folder / "thinker.gguf")
    return folder / "thinker.gguf"


@pytest.fixture(scope="module")
def model(path):
    return LocalModel(path)


async def test_reply_starts_with_the_answer_by_default(model):
    reply = await model.complete(forced("Sleep well!"))
    assert (reply.text, reply.reasoning) == ("Sleep well!", None)


@pytest.mark.parametrize("extra", [{"enable_thinking": True}, {"reasoning_effort": "low"}])
async def test_thought_that_has_only_a_closing_tag_is_not_streamed(model, extra):
    request = forced("They are tired</think>Sleep well!", **extra)
    *pieces, reply = [item async for item in model.stream(request)]
    assert "".join(pieces) == reply.text == "Sleep well!"
    assert reply.reasoning == "They are tired"


async def test_typed_reply_is_never_taken_for_thought(model):
    options = Options(extra=END_EARLY | {"enable_thinking": True, "reasoning_effort": "high"})
    reply = await model.complete(Request((Memory("user", "Tired?"),), bool, options=options))
    assert reply.text in ("true", "false")


async def test_tiny_model_that_is_asked_to_think_has_room_to_answer(folder):
    (folder / "chat_template.jinja").write_text(template_ending_in(ALWAYS_THINKS))
    model = pickle.loads(pickle.dumps(LocalModel(folder, thinking=True)))
    reply = await model.complete(forced("7{260}</think>Done"))  # Each digit is a token.
    assert (reply.text, reply.reasoning, reply.incomplete) == ("Done", "7" * 260, False)
    assert repr(model).endswith(", thinking=True)")


def test_thinking_must_be_true_or_false(folder):
    with pytest.raises(UsageError, match="thinking must be one of True, False"):
        LocalModel(folder, thinking="no")
