"""The replies of wire_cases.json as they occur in the other formats, with their right outcomes.

They are model-written from the SDKs' types and public reports, not captured.
"""

import json

from tests.support.wire_cases import ADA, BOTH, CHESS, HELLO, PING, TEA
from tests.support.wire_formats import MESSAGES, OLLAMA, RESPONSES, Call, Text, Thought, named
from tests.support.wire_server import DONE

SIBLINGS = []
HI, PERSON = Text("Hello", " there."), json.dumps(ADA)
CUT_PERSON = Text('{"name": "Ada", ', '"age": 3')
CUT_CALL = Call("remember", ['{"text": "Ada is allergic to'])
NOTES = [Call("remember", [TEA[:4], TEA[4:]], "a"), Call("remember", [CHESS], "b")]


def cases_of(form):
    def case(name, *replies, requests=1, stream=None, **expect):
        stream = "sse" in replies[0] if stream is None else stream
        described = {
            "id": f"{form.name}-{name}",
            "format": form.name,
            "mode": name.partition("_")[0],
        }
        described |= {"stream": stream, "replies": replies}
        SIBLINGS.append(described | {"expect": expect, "expect_requests": requests})

    return case


def begun(form, *parts):
    """A stream up to its last piece of content."""
    return form.events(*parts)[: -form.ENDING]


for form in (RESPONSES, MESSAGES, OLLAMA):
    case, whole, streamed = cases_of(form), form.whole, form.streamed
    case("text_control", whole(HI), value=HELLO)
    case("text_stream_control", streamed(HI), value=HELLO)
    case("text_body_for_a_stream", whole(HI), stream=True, value=HELLO)
    case("text_stream_for_a_body", streamed(HI), stream=False, value=HELLO)
    case("text_open_after_its_end", streamed(HI) | {"then": "hang"}, value=HELLO)
    case("text_dropped_after_its_end", streamed(HI) | {"then": "close"}, value=HELLO)
    case("text_stream_reasoning_field", streamed(Thought("Be ", "polite."), HI), value=HELLO)
    case("text_content_parts", whole(Thought("Be polite."), HI), value=HELLO)
    case("text_stream_think_split", streamed(Text("<th", "ink>Hm.</thi", "nk>", *HI)), value=HELLO)
    case("text_only_reasoning", whole(Thought("Hm.")), whole(HI), requests=2, value=HELLO)
    case("text_reasoning_ate_budget", whole(Thought("First"), end="length"), error="truncated")
    case("text_no_answer", {"json": {"id": "x"}}, error="provider")
    case("text_web_page", {"text": "<html>\nSign in</html>"}, error="provider", words="Sign in")
    case(
        "text_error_in_200",
        {"json": form.wrap("not_found_error", "No such model")},
        error="provider",
        words="No such model",
    )
    case(
        "text_stream_error_event",
        {"sse": [*begun(form, HI), form.error_event("api_error", "Crashed")]},
        error="provider",
        words="Crashed",
    )
    case(
        "text_stream_overloaded_then_ok",
        {
            "sse": [form.error_event("overloaded_error", "Overloaded")],
            "headers": {"retry-after-ms": "1"},
        },
        streamed(HI),
        requests=2,
        value=HELLO,
    )
    case(
        "text_stream_error_field",
        {"sse": ['error: {"message": "exceeds the context size"}\n\n']},
        error="context_overflow",
    )
    case("text_stream_dropped", {"sse": begun(form, HI), "then": "close"}, error="truncated")
    case("text_ends_cleanly_but_early", {"sse": begun(form, HI)}, error="truncated")
    case("text_done_without_an_end", {"sse": [*begun(form, HI), DONE]}, error="truncated")
    case("text_empty_stream", {"sse": []}, error="truncated")
    case("text_bad_key", form.error(401, "authentication_error", "Unknown key"), error="auth")
    limited = form.error(429, "rate_limit_error", "Slow down")
    case("text_429_then_ok", limited, whole(HI), requests=2, value=HELLO)
    case("text_429_forever", limited, requests=3, error="rate_limit")
    case(
        "text_overflow",
        form.error(
            400,
            "invalid_request_error",
            {
                RESPONSES: "Your input exceeds the context window of this model.",
                MESSAGES: "prompt is too long: 9 tokens > 8 maximum",
                OLLAMA: "the input length exceeds the context length",
            }[form],
        ),
        error="context_overflow",
    )
    case(
        "text_call_that_was_not_offered",
        streamed(Call("ping", [])),
        requests=3,
        error="invalid_output",
    )

    case("structured_control", whole(Text(PERSON)), value=ADA)
    case("structured_fenced", whole(Text(f"```json\n{PERSON}\n```")), value=ADA)
    case("structured_stream_fenced", streamed(Text(*f"```json\n{PERSON}\n```")), value=ADA)
    case(
        "structured_think_decoy",
        whole(Text(f'<think>{{"name": "Bob", "age": 1}}</think>{PERSON}')),
        value=ADA,
    )
    case(
        "structured_wrong_then_right",
        whole(Text('{"name": "Ada", "age": "old"}')),
        whole(Text(PERSON)),
        requests=2,
        value=ADA,
    )
    case(
        "structured_stream_missing_field",
        streamed(Text('{"name": ', '"Ada"}')),
        error="invalid_output",
    )
    case("structured_length", whole(CUT_PERSON, end="length"), error="truncated")
    case("structured_stream_length", streamed(CUT_PERSON, end="length"), error="truncated")
    case("structured_ends_early", {"sse": begun(form, CUT_PERSON)}, error="truncated")

    case("tools_control", whole(*NOTES), tool_calls=BOTH)
    case(
        "tools_stream_control",
        streamed(Thought("Hm."), Text("One moment."), *NOTES),
        tool_calls=BOTH,
    )
    case("tools_blank_ids", whole(*(call._replace(id="") for call in NOTES)), tool_calls=BOTH)
    case("tools_same_id", streamed(*(call._replace(id="a") for call in NOTES)), tool_calls=BOTH)
    case("tools_empty_arguments", streamed(Call("ping", [""])), tool_calls=[PING])
    case("tools_length", whole(NOTES[0], CUT_CALL, end="length"), error="truncated")
    case("tools_stream_length", streamed(CUT_CALL, end="length"), error="truncated")
    case("tools_ends_early", {"sse": begun(form, NOTES[0])}, error="truncated")

for form in (RESPONSES, MESSAGES):
    case, whole, streamed = cases_of(form), form.whole, form.streamed
    zoe = "".join(form.events(Text("Hello", "\u2028Zoë")))
    case(
        "text_stream_framing",
        {"sse": [": wait\n\n", zoe.replace("data: ", "data:").replace("\n", "\r\n")]},
        value="Hello\u2028Zoë",
    )
    case("text_unknown_events", {"sse": [named("novelty", n=1), *form.events(HI)]}, value=HELLO)
    case("text_garbled_event", {"sse": ["data: {no\n\n", *form.events(HI)]}, error="provider")
    case("text_stream_filtered", streamed(HI, end="filter"), error="refused")
    case("structured_filtered", whole(end="filter"), error="refused")
    case("tools_filtered", streamed(*NOTES, end="filter"), error="refused")
    case("text_no_credit", form.error(400, "billing_error", "Top up"), error="auth")


def ending(kind="completed", **response):
    return named(f"response.{kind}", response=response)


case, DECLINED = (
    cases_of(RESPONSES),
    {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]},
)
case(
    "text_stream_refusal",
    {"sse": [named("response.refusal.delta", delta="No."), ending(output=[DECLINED])]},
    error="refused",
    words="No",
)
case("structured_refusal", {"json": {"status": "completed", "output": [DECLINED]}}, error="refused")
case(
    "text_failed",
    {"sse": [*begun(RESPONSES, HI), ending("failed", error={"message": "Broke"})]},
    error="provider",
    words="Broke",
)
case(
    "text_failed_with_no_reason",
    {"sse": [*begun(RESPONSES, HI), ending("failed")]},
    error="provider",
)
case(
    "text_still_queued",
    {"json": {"object": "response", "status": "queued", "output": []}},
    error="truncated",
)
case("text_no_output", RESPONSES.whole(), error="provider")
case("text_only_in_the_ending", {"sse": RESPONSES.events(HI)[-1:]}, value=HELLO)
case("text_only_in_the_deltas", {"sse": [*begun(RESPONSES, HI), ending()]}, value=HELLO)
case(
    "text_lost_delta",
    {"sse": [w for w in RESPONSES.events(HI) if '"delta": "Hello"' not in w]},
    error="truncated",
)
case(
    "text_two_messages", RESPONSES.streamed(Text("Hello"), Text("there.")), value="Hello\n\nthere."
)
case(
    "structured_commentary",
    {
        "sse": [
            write.replace('"id": "msg_0"', '"phase": "commentary"')
            for write in RESPONSES.events(Text("Let me see."), Text(PERSON))
        ]
    },
    value=ADA,
)
case(
    "structured_cut_for_a_new_reason",
    {
        "sse": [
            *begun(RESPONSES, CUT_PERSON),
            ending("incomplete", incomplete_details={"reason": "steered"}),
        ]
    },
    error="truncated",
)
case(
    "tools_only_in_the_items",
    {"sse": [*RESPONSES.events(*NOTES)[:-1], ending(output=[])]},
    tool_calls=BOTH,
)
case(
    "tools_begun_and_never_done", {"sse": [*begun(RESPONSES, *NOTES), ending()]}, error="truncated"
)
case(
    "tools_item_is_incomplete",
    {
        "json": {
            "status": "completed",
            "output": [RESPONSES.item(CUT_CALL) | {"status": "incomplete"}],
        }
    },
    error="truncated",
)

case = cases_of(MESSAGES)
case("text_no_message_stop", {"sse": MESSAGES.events(HI)[:-1]}, value=HELLO)
case(
    "text_no_stop_reason", {"sse": [*begun(MESSAGES, HI), named("message_stop")]}, error="truncated"
)
case("text_paused", MESSAGES.whole(HI, end="pause_turn"), error="truncated")
case(
    "text_529_then_ok",
    MESSAGES.error(529, "overloaded_error", "Overloaded"),
    MESSAGES.whole(HI),
    requests=2,
    value=HELLO,
)
case(
    "text_spending_cap",
    MESSAGES.error(
        400, "invalid_request_error", "You have reached your specified API usage limits."
    ),
    error="auth",
)
case(
    "structured_context_is_full",
    MESSAGES.streamed(CUT_PERSON, end="model_context_window_exceeded"),
    error="truncated",
)
case(
    "tools_schema_not_enforced",
    MESSAGES.whole(NOTES[0], end="schema_enforcement_failed"),
    MESSAGES.whole(NOTES[1]),
    requests=2,
    tool_calls=BOTH[1:],
)
case("tools_announced_but_absent", MESSAGES.whole(end="tool_use"), error="provider")
