"""Replies that OpenAI-compatible servers send, each with its right outcome.

They are model-written from public reports, not captured. wire_cases.json spells out whole bodies;
the cases here vary each kind of them.
"""

import json
from pathlib import Path

from tests.support.wire_server import DONE, completion, delta, event, failure, streamed

HELLO, ADA = "Hello there.", {"name": "Ada", "age": 36}
TEA, CHESS = '{"text": "tea"}', '{"text": "chess"}'
BOTH = [{"name": "remember", "arguments": json.loads(each)} for each in (TEA, CHESS)]
PING = {"name": "ping", "arguments": {}}
SOON = {"retry-after-ms": "1"}

CASES = json.loads(Path(__file__).with_suffix(".json").read_bytes())


def case(name, *replies, requests=1, stream=None, **expect):
    stream = "sse" in replies[0] if stream is None else stream
    described = {"id": name, "mode": name.partition("_")[0], "stream": stream, "replies": replies}
    CASES.append(described | {"expect": expect, "expect_requests": requests})


def sse(*writes, **more):
    return {"sse": writes, "headers": SOON, **more}


def body(data, status=200):
    return {"json": data, "status": status, "headers": SOON}


def call(arguments, name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def calls(*fragments):
    return sse(*fragments, delta(finish="tool_calls"), DONE)


# fmt: off
case("text_nulls", sse(
    event({"choices": None, "error": None, "usage": None}), event({"choices": [{"delta": None}]}),
    event({"choices": [None]}), event({}), event(None), delta(HELLO, tool_calls=None, refusal=None),
    event({"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": None}}), DONE,
), value=HELLO)
case("text_bare_body", body({"choices": [{"message": {"content": HELLO}}]}), value=HELLO)
case("text_null_message", body({"choices": [{"message": None}]}), error="provider")
case("text_done_without_finish", sse(delta(HELLO), DONE), value=HELLO)
case("text_finish_without_done", sse(delta(HELLO, "stop")), value=HELLO)
case("text_dropped_after_finish", sse(delta(HELLO, "stop"), then="close"), value=HELLO)
case("text_open_after_done", sse(delta(HELLO, "stop"), DONE, then="hang"), value=HELLO)
case("text_ends_cleanly_but_early", sse(delta("Hello", "")), error="truncated")
case("text_ends_inside_an_event", sse(delta("Hello"), 'data: {"choi'), error="truncated")
case("text_empty_stream", sse(), error="truncated")
case("text_only_done", sse(DONE), error="provider")
case("text_dropped_body", {"text": '{"choices": [', "then": "close"}, error="truncated")
case("text_garbled_event", sse(delta("A"), "data: {no\n\n", delta("B", "stop")), error="provider")
case("text_bom_and_cr", sse("\ufeff" + delta(HELLO, "stop").replace("\n", "\r")), value=HELLO)
case("text_data_on_two_lines", sse(
    'data: {"choices":\r', '\ndata: [{"delta": {"content": "Hello there."}}]}\r\n\r\n', DONE,
), value=HELLO)
case("text_no_blank_lines", sse(delta("Hello")[:-1], delta(" there.")[:-1], DONE), value=HELLO)
case("text_pings", sse("event: ping\ndata: hi\n\n", "data:\n\n", delta(HELLO), DONE), value=HELLO)
case("text_split_surrogates", streamed("\ud83d", "\ude00"), value="\U0001f600")
case("text_body_for_a_stream", completion(HELLO), stream=True, value=HELLO)
case("text_stream_for_a_body", streamed("Hello", " there."), stream=False, value=HELLO)
case("text_streamed_parts", streamed(
    [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}],
    [{"type": "text", "text": HELLO}],
), value=HELLO)
case("text_think_in_body", completion(f"<think>Hm.</think>\n\n{HELLO}"), value=HELLO)
case("text_think_later_is_text", completion("Use <think>."), value="Use <think>.")
case("text_web_page", {"text": "<html>\nSign in first</html>"}, error="provider", words="Sign in")
case("text_error_in_200", body({"error": {"message": "No such model", "code": 404}}),
     error="provider", words="No such model")
case("text_error_as_string", body({"error": "out of memory"}), error="provider", words="memory")
case("text_rate_limit_in_200", body({"error": {"message": "Slow down", "code": 429}}),
     completion(HELLO), requests=2, value=HELLO)
case("text_error_in_choice", body({"choices": [
    {"message": {"content": "Hel"}, "error": {"message": "Upstream died"}}
]}), error="provider", words="Upstream died")
case("text_finish_error", sse(delta("Hel"), delta(finish="error"), DONE), error="provider")
case("text_finish_abort", sse(delta("Hel"), delta(finish="abort"), DONE), error="truncated")
case("text_named_error_event", sse(delta("Hel"), "event: error\ndata: GPU fell over\n\n"),
     error="provider", words="GPU fell over")
case("text_error_after_finish", sse(delta("Hel", "stop"), event({"error": "Lost it"}), DONE),
     error="provider", words="Lost it")
case("text_gemini_error_between_events", sse(delta("Hel"), json.dumps(
    [{"error": {"code": 429, "message": "Resource exhausted", "details": [{"n": 1}] * 9}}],
    indent=2,
)), error="rate_limit", words="Resource exhausted")
case("text_error_then_drop", sse(delta("Hel"), "event: error\ndata: GPU fell over", then="close"),
     error="provider", words="GPU fell over")
case("text_errors_as_list", body({"success": False, "errors": [{"message": "Invalid API key"}]}),
     error="auth")
case("text_error_as_msg", body({"code": 402, "msg": "Top up"}), error="auth", words="Top up")
case("text_error_of_no_known_shape", body({"choices": None, "base_resp": {"why": "Model is gone"}}),
     error="provider", words="Model is gone")
case("text_malformed_call", completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
     error="provider")
case("text_filtered_then_stop", sse(delta("Hel", "content_filter"), delta("", "stop"), DONE),
     error="refused")
case("text_null_as_a_word", sse(delta("Hel", "null")), error="truncated")
case("text_ends_after_half_a_line", sse(delta("Hel"), 'data: {"choi\n'), error="truncated")
case("text_body_with_a_blank_delta", body({"choices": [
    {"delta": {"role": "assistant", "content": ""}, "message": {"content": HELLO}}
]}), value=HELLO)
case("text_running_total_beside_deltas", sse(*(
    event({"choices": [{"delta": {"content": new}, "message": {"content": total}}]})
    for new, total in [("", ""), ("Hello", "Hello"), (" there.", HELLO), ("", HELLO)]
), DONE), value=HELLO)
case("text_whole_message_ends_a_stream", sse(
    delta("", role="assistant"), event(completion(HELLO)["json"]), DONE), value=HELLO)
case("text_comment_before_a_body", {"text": ": WAIT\n\n" + json.dumps(completion(HELLO)["json"])},
     value=HELLO)
case("text_other_candidate_first", sse(event({"choices": [
    {"index": 1, "delta": {"content": "Bye."}}, {"index": 0, "delta": {"content": HELLO}}
]}), DONE), value=HELLO)
case("text_odd_usage", body(completion(HELLO)["json"] | {"usage": {"prompt_tokens": "n/a"}}),
     value=HELLO)
case("text_gemini_thought", streamed("<thought>Hm.", "</thought>", HELLO), value=HELLO)
case("text_reasoning_part", completion(
    [{"type": "reasoning_text", "text": "Hm."}, {"type": "output_text", "text": HELLO}]
), value=HELLO)
case("text_only_reasoning", completion(None, reasoning="Hm."), completion(HELLO),
     requests=2, value=HELLO)
case("text_call_that_was_not_offered", calls(call("{}", "ping")),
     requests=3, error="invalid_output")
case("text_no_billing", failure(429, "Not active.", code="billing_not_active"), error="auth")
case("text_content_filter", completion("Hel", "content_filter"), error="refused")
case("text_filtered_prompt", failure(400, "Filtered.", code="content_filter"), error="refused")
case("text_refusal_part", completion([{"type": "refusal", "refusal": "No."}]), error="refused")
case("text_no_quota", failure(429, "You exceeded your current quota.", code="insufficient_quota"),
     error="auth")
case("text_no_credit", failure(402, "Add credits."), error="auth")
case("text_quota_for_a_minute", failure(429, "You exceeded your current quota. Retry in 2s."),
     requests=3, error="rate_limit")
case("text_wait_too_long", failure(429, "Slow down", {"retry-after": "3600"}), error="rate_limit")
case("text_gemini_bad_key", body([{"error": {"code": 400, "message": "API key not valid."}}], 400),
     error="auth")
case("text_503_then_ok", failure(503, "Loading model"), completion(HELLO), requests=2, value=HELLO)
case("text_bad_request", failure(400, "top_k is wrong"), error="provider", words="top_k is wrong")
case("text_deadline_is_no_overflow", failure(500, "context deadline exceeded"),
     requests=3, error="provider")
for server, reply in {
    "vllm": body({"object": "error", "message": "This model's maximum context length is 8."}, 400),
    "vllm_200": body({"object": "error", "message": "Longer than the maximum model length of 8"}),
    "llama": failure(500, "Try increasing it", type="exceed_context_size_error"),
    "anthropic": failure(400, "prompt is too long: 9 tokens > 8 maximum"),
    "gemini": failure(400, "The input token count (9) exceeds the maximum number allowed (8)."),
    "openrouter": failure(400, "Provider error", metadata={"raw": "context_length_exceeded"}),
    "vllm_no_room": failure(400, "max_tokens must be at least 1, got -186."),
    "moonshot": failure(400, "Your request exceeded model token limit: 8192"),
    "one_message": failure(400, "Invalid 'messages[0].content': string too long."),
    "proxy": {"status": 413, "text": "Payload Too Large"},
}.items():
    case(f"text_overflow_{server}", reply, error="context_overflow")

TRICKY = {"name": "```json <think>x</think> ```", "age": 36}
case("structured_markup_in_string", streamed(*f"```\n{json.dumps(TRICKY)}\n```"), value=TRICKY)
case("structured_think_with_json", completion(
    f'<think>{{"name": "Bob", "age": 1}}</think>{json.dumps(ADA)}'), value=ADA)
case("structured_checked_by_server", failure(400, "Not the schema", code="json_validate_failed"),
     completion(json.dumps(ADA)), requests=2, value=ADA)
case("structured_spaced_fence", streamed(*f"``` json\r\n{json.dumps(ADA)}\r\n```\n"), value=ADA)
case("structured_length_then_stop", sse(
    delta('{"name": "Ada", "age": 3', "length"), delta("", "stop"), DONE), error="truncated")
case("structured_ends_early", sse(delta('{"name": "Ada", "age": 3')), error="truncated")
case("structured_done_early", sse(delta('{"name": "Ada", "age": 3'), DONE), error="truncated")
case("structured_no_finish", completion('{"name": "Ada", "age": 3', None), error="truncated")

case("tools_same_index", calls(
    call(TEA, "remember", index=0, id="a"), call(CHESS, "remember", index=0, id="b"),
), tool_calls=BOTH)
case("tools_same_index_blank_ids", calls(
    call("", "remember", index=0, id=""), call(TEA, index=0),
    call("", "remember", index=0, id=""), call(CHESS[:4], index=0), call(CHESS[4:], index=0),
), tool_calls=BOTH)
case("tools_same_index_same_id", calls(
    call(TEA, "remember", index=0, id="a"), call(CHESS, "remember", index=0, id="a"),
), tool_calls=BOTH)
case("tools_no_index_no_id", calls(call(TEA, "remember"), call(CHESS, "remember")), tool_calls=BOTH)
case("tools_interleaved_by_id", calls(
    call(TEA[:4], "remember", id="a"), call(CHESS[:4], "remember", id="b"),
    call(TEA[4:], id="a"), call(CHESS[4:], id="b"),
), tool_calls=BOTH)
case("tools_name_on_each_fragment", calls(
    *(call(piece, "remember", index=0, id="a") for piece in ("", TEA[:4], TEA[4:], "")),
), tool_calls=BOTH[:1])
case("tools_new_id_on_each_fragment", calls(
    call(TEA[:4], "remember", index=0, id="a"), call(TEA[4:], index=0, id="b"),
), tool_calls=BOTH[:1])
case("tools_split_name", calls(call("", "reme", index=0, id="a"), call(TEA, "mber", index=0)),
     tool_calls=BOTH[:1])
case("tools_placeholder_first", calls(call("{}", "remember", index=0, id="a"), call(TEA, index=0)),
     tool_calls=BOTH[:1])
case("tools_empty_arguments", calls(call("", "ping", id="a"), call(None, "ping", id="b")),
     tool_calls=[PING, PING])
case("tools_two_without_anything", calls(call("", "ping"), call("", "ping")), tool_calls=[PING] * 2)
case("tools_object_arguments", calls(call({"text": "tea"}, "remember")), tool_calls=BOTH[:1])
case("tools_arguments_run_together", calls(call(TEA + CHESS, "remember", id="a")), tool_calls=BOTH)
case("tools_placeholder_run_together", calls(call("{}" + TEA, "remember")), tool_calls=BOTH[:1])
case("tools_cut_says_the_native_reason", sse(call("", "remember", id="a"), event(
    {"choices": [{"finish_reason": "tool_calls", "native_finish_reason": "max_tokens"}]}
), DONE), error="truncated")
case("tools_announced_but_absent", completion(None, "tool_calls"), error="provider")
case("tools_ends_early", sse(call(TEA, "remember", index=0, id="a")), error="truncated")
case("tools_done_early", sse(call(TEA[:-2], "remember", index=0, id="a"), DONE), error="truncated")
# fmt: on
