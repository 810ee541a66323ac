import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_lab.server import session
from mcp_lab.server.catalogue import Tool
from mcp_lab.server.jsonrpc import MAX_MESSAGE_BYTES, MAX_NESTING

PING = {"jsonrpc": "2.0", "id": 7, "method": "ping"}
PONG = {"jsonrpc": "2.0", "id": 7, "result": {}}
NOTE = (
    b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"append_note","arguments":{"text":%b}}}'
)


@pytest.mark.parametrize("request_id", ["1", 0, "", -1, 10**30, "тест", "\U0001f600", 2.0])
def test_an_id_is_echoed_with_its_type(connect, request_id):
    assert repr(connect().send({**PING, "id": request_id})["id"]) == repr(request_id)


@pytest.mark.parametrize(
    ("message", "code", "request_id"),
    [
        (b"hello", -32700, None),
        (b"", -32700, None),
        (NOTE % b'"\xff"', -32700, None),
        (NOTE % b'"\xed\xa0\x80"', -32700, None),
        (NOTE % b"NaN", -32700, None),
        (NOTE % b'"a"' + b"}", -32700, None),
        ((NOTE % b'"a"').decode().encode("utf-16"), -32700, None),
        (NOTE % rb'"\ud83d"', -32600, 7),
        (NOTE % b"1e999", -32600, 7),
        (NOTE % (b"[" * 100 + b"]" * 100), -32600, 7),
        pytest.param(NOTE % (b"[" * 10**6 + b"]" * 10**6), -32600, 7, id="very deep"),
        pytest.param(NOTE % (b'"' + b"a" * MAX_MESSAGE_BYTES + b'"'), -32600, 7, id="too long"),
        *[({**PING, "id": bad}, -32600, None) for bad in (None, True, 1.5, [], {}, "\ud800")],
        *[(value, -32600, None) for value in (1, "ping", None, [], [PING], {}, {"method": 1})],
        ({**PING, "jsonrpc": "1.0"}, -32600, 7),
        ({**PING, "method": ["ping"]}, -32600, 7),
        ({**PING, "params": "x"}, -32600, 7),
        ({**PING, "method": "nothing"}, -32601, 7),
        ({**PING, "method": "notifications/initialized"}, -32601, 7),
        ({**PING, "params": []}, -32602, 7),
        ({**PING, "params": {"_meta": []}}, -32602, 7),
        ({**PING, "method": "initialize"}, -32602, 7),
        ({**PING, "method": "tools/call"}, -32602, 7),
        ({**PING, "method": "tools/list", "params": {"cursor": "2"}}, -32602, 7),
        ({**PING, "method": "prompts/get", "params": {"name": "total_spending"}}, -32602, 7),
        ({**PING, "method": "prompts/get", "params": {"name": "nothing"}}, -32602, 7),
    ],
)
def test_a_bad_message_gets_its_error_and_changes_nothing(connect, message, code, request_id):
    peer = connect("2025-06-18")
    reply = peer.send(message)
    assert (reply["error"]["code"], reply["id"]) == (code, request_id)
    assert peer.service.store.notes == []
    assert peer.send(PING) == PONG


def test_nesting_is_allowed_right_up_to_the_limit(connect):
    def ping(depth):
        return connect().send(
            {**PING, "x": json.loads("[" * (depth - 1) + "]" * (depth - 1)), "y": "[{" * 99}
        )

    assert ping(MAX_NESTING) == PONG
    assert "limit of 64" in ping(MAX_NESTING + 1)["error"]["message"]


@pytest.mark.parametrize(
    "message",
    [
        {"method": "notifications/initialized"},
        {"method": "nothing", "params": "\ud800"},
        {"method": "tools/call", "params": {"name": "append_note", "arguments": {"text": "a"}}},
        {"id": 1, "result": {}},
        {"id": None, "error": {"code": -32700, "message": "?"}},
    ],
)
def test_notifications_and_stray_responses_get_no_reply(connect, message):
    peer = connect()
    assert peer.send({"jsonrpc": "2.0", **message}) is None
    assert peer.service.store.notes == []


def test_json_text_in_place_of_a_value_is_named(connect):
    peer = connect()
    error = peer.ask("tools/call", name="search_records", arguments="{}")["error"]
    assert error["code"] == -32602
    assert "must be an object, but a string arrived" in error["message"]
    result = peer.call("summarise_amounts", record_ids='["rec-001"]')["result"]
    assert result["isError"]
    assert "must be an array, but a string arrived" in result["content"][0]["text"]


def test_absent_or_null_arguments_are_empty(connect):
    peer = connect()
    empty = peer.call("search_records")
    assert "query is missing" in empty["result"]["content"][0]["text"]
    assert peer.ask("tools/call", name="search_records") == empty
    assert peer.ask("tools/call", name="search_records", arguments=None) == empty


@pytest.mark.parametrize("run", [lambda *_: {}["secret"], lambda *_: {"secret": object()}])
def test_a_broken_tool_keeps_its_traceback_off_the_wire(connect, caplog, run):
    peer = connect(catalogue={"tools": {"broken": Tool("", {"type": "object"}, run)}})
    assert peer.call("broken")["error"] == {
        "code": -32603,
        "message": "Internal error. See the server's log.",
    }
    assert "Traceback" in caplog.text
    assert peer.send(PING) == PONG


def test_a_batch_answers_each_request_in_turn(connect):
    peer = connect("2025-03-26")
    notification = {"jsonrpc": "2.0", "method": "nothing"}
    pong, junk, opening = peer.send([PING, notification, 1, {**PING, "id": 8, "method": "initialize"}])
    assert pong == PONG
    assert [(reply["id"], reply["error"]["code"]) for reply in (junk, opening)] == [
        (None, -32600),
        (8, -32600),
    ]
    assert peer.send([notification]) is None
    assert peer.send([])["error"]["code"] == peer.send([PING] * 1001)["error"]["code"] == -32600


def test_a_batch_cannot_multiply_a_large_reply(connect, monkeypatch):
    monkeypatch.setattr(session, "MAX_BATCH_REPLY_BYTES", 1000)
    read = {**PING, "method": "resources/read", "params": {"uri": "records://store"}}
    first, second = connect("2025-03-26").send([read, read])
    assert "result" in first
    assert "Not run" in second["error"]["message"]


VERSIONS = st.sampled_from([None, "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])
TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


def one_of(*likely):
    return st.sampled_from(likely) | st.sampled_from(likely) | VALUES


def some_of(fields):
    return st.fixed_dictionaries({}, optional=fields)


METHODS = st.sampled_from(
    ["initialize", "ping", "server/discover", "tools/list", "resources/read", "prompts/get", "nothing"]
    + ["tools/call", "mcp-lab/journal/rollback"] * 3
)
META = {
    "io.modelcontextprotocol/protocolVersion": one_of("2026-07-28", "2025-03-26"),
    "io.modelcontextprotocol/clientCapabilities": one_of({}),
    "mcp-lab/idempotencyKey": one_of("key"),
}
ARGUMENTS = st.dictionaries(
    st.sampled_from(["query", "record_id", "record_ids", "text", "confirm_token"]),
    one_of("rec-001"),
    max_size=2,
)
PARAMS = st.fixed_dictionaries(
    {"name": one_of("search_records", "summarise_amounts", "append_note", "delete_record", "total_spending")},
    optional={
        "arguments": ARGUMENTS | VALUES,
        "_meta": some_of(META) | VALUES,
        "uri": one_of("records://store"),
        "protocolVersion": VERSIONS | VALUES,
        "checkpoint": one_of(0),
        "cursor": VALUES,
    },
)
MESSAGES = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0"), "method": METHODS, "params": PARAMS | VALUES},
    optional={"id": st.integers() | st.text(max_size=3)},
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def assert_sound(reply):
    assert reply["jsonrpc"] == "2.0"
    assert ("result" in reply) != ("error" in reply)
    assert reply.get("error", {}).get("code") != -32603


@seeded
@given(VERSIONS, st.lists(MESSAGES, min_size=1, max_size=4))
def test_each_request_is_answered_once_and_no_notification_is(connect, version, messages):
    peer = connect(version)
    for message in messages:
        reply = peer.send(message)
        if "id" in message:
            assert_sound(reply)
            assert reply["id"] == message["id"]
        else:
            assert reply is None
    replies = connect("2025-03-26").send(messages) or []
    assert [reply["id"] for reply in replies] == [message["id"] for message in messages if "id" in message]


@seeded
@given(VERSIONS, st.binary(), VALUES, st.integers(0, len(NOTE)))
def test_arbitrary_bytes_and_json_never_stop_the_server(connect, version, noise, value, place):
    peer = connect(version)
    valid = NOTE % b'"a"'
    for message in (
        noise,
        value,
        {**PING, "id": value},
        valid[:place],
        valid[:place] + noise + valid[place:],
    ):
        replies = peer.send(message) or []
        for reply in replies if isinstance(replies, list) else [replies]:
            assert_sound(reply)
    assert peer.send(PING) == PONG
