import json

import pytest

from mcp_lab.client import Client, Reply, ServerError


class Scripted:
    """Gives the replies in turn, and repeats the last."""

    def __init__(self, *replies):
        self.replies, self.sent = replies, []

    def exchange(self, message):
        self.sent.append(json.loads(message))
        return json.dumps(self.replies[min(len(self.sent), len(self.replies)) - 1]).encode()


def page(name, **more):
    return {"result": {"tools": [{"name": name, "inputSchema": {}}], **more}}


def test_an_older_revision_is_accepted():
    server = Scripted({"result": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}}})
    client = Client(server)
    client.initialize()
    assert client.capabilities == {"tools": {}}
    assert server.sent[1] == {"jsonrpc": "2.0", "method": "notifications/initialized"}


def test_tools_are_read_from_every_page():
    server = Scripted(page("a", nextCursor="next"), page("b"))
    assert [tool["name"] for tool in Client(server).list_tools()] == ["a", "b"]
    assert server.sent[1]["params"] == {"cursor": "next"}


def test_a_reply_is_its_text_blocks_joined():
    blocks = [{"type": "text", "text": "a"}, {"type": "image", "data": ""}, {"type": "text", "text": "b"}]
    server = Scripted(
        {"result": {"content": blocks, "isError": None}}, {"error": {"code": 1, "message": "No."}}
    )
    client = Client(server)
    assert client.call_tool("tool", {}, key="k") == Reply("a\nb", False, None)
    assert client.call_tool("tool", {}) == Reply("No.", True, None)
    assert [sent["params"].get("_meta") for sent in server.sent] == [{"mcp-lab/idempotencyKey": "k"}, None]


@pytest.mark.parametrize(
    ("action", "reply", "words"),
    [
        (Client.initialize, {"result": {"protocolVersion": "1999-01-01"}}, "speaks MCP '1999-01-01'"),
        (Client.initialize, {"result": {"protocolVersion": "2025-11-25"}}, "no capabilities"),
        (Client.initialize, {"error": {"code": -1, "message": "Busy."}}, "refused initialize: Busy."),
        (Client.initialize, {}, "neither a result nor an error"),
        (Client.list_tools, {"result": {"tools": [{"name": 1}]}}, "not a list of tools"),
        (Client.list_tools, page("a", nextCursor="again"), "did not end"),
        (lambda client: client.call_tool("tool", {}), {"result": {"content": "text"}}, "not valid MCP"),
    ],
)
def test_a_reply_that_breaks_the_protocol_is_named(action, reply, words):
    with pytest.raises(ServerError, match=words):
        action(Client(Scripted(reply)))
