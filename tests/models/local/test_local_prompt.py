"""How a request is laid out for the local engine."""

from soulmem import Memory, Request, ToolCall
from soulmem.models.local.prompt import schema_instruction, to_job
from soulmem.models.transport.schemas import EXPLAINED


def test_roles_alternate_and_a_tools_result_is_the_users():
    call = ToolCall("clock", {})
    records = (
        Memory("system", "Be brief."),
        Memory("user", "What time is it?", name="Sam"),
        Memory("assistant", "Let me look.", tool_calls=[call]),
        Memory("tool", "Noon", tool_call_id=call.id),
        Memory("system", "Answer."),
    )
    job = to_job(Request(records), thinking=False)
    assert [(turn["role"], turn["content"]) for turn in job["turns"]] == [
        ("system", "Be brief."),
        ("user", "Sam: What time is it?"),
        ("assistant", "Let me look."),
        ("user", "Noon\n\nAnswer."),
    ]
    assert job["turns_without_system"][0] == {
        "role": "user",
        "content": "Be brief.\n\nSam: What time is it?",
    }


def test_schema_is_shown_unless_the_prompt_explains_it():
    assert schema_instruction({"type": "boolean"}).endswith('schema: {"type":"boolean"}')
    assert schema_instruction({"type": "boolean", "$comment": EXPLAINED}) == ""
