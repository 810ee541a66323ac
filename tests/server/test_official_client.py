"""The official SDK as an independent peer. It also checks structured results against their schemas."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client


async def use_everything(server, mode, version, record_id):
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == version
        unused = {tool.name for tool in (await client.list_tools()).tools}

        async def call(tool, **arguments):
            unused.discard(tool)
            return (await client.call_tool(tool, arguments)).structured_content

        assert await call("search_records", query="oslo") == {"record_ids": ["rec-007"]}
        assert (await call("fetch_record", record_id="rec-007"))["amount_cents"] == 64210
        assert (await call("summarise_amounts", record_ids=[]))["mean_cents"] is None
        await call("append_note", text=mode)
        token = (await call("delete_record", record_id=record_id))["confirm_token"]
        assert (await call("delete_record", record_id=record_id, confirm_token=token))["deleted"]
        assert (await client.call_tool("fetch_record", {"record_id": record_id})).is_error
        assert not unused

        (resource,) = (await client.list_resources()).resources
        assert json.loads((await client.read_resource(resource.uri)).contents[0].text)["notes"][-1] == mode
        assert (await client.list_resource_templates()).resource_templates == []
        (prompt,) = (await client.list_prompts()).prompts
        assert (
            "travel" in (await client.get_prompt(prompt.name, {"query": "travel"})).messages[0].content.text
        )


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(
    ("mode", "version", "record_id"),
    [
        ("legacy", "2025-11-25", "rec-001"),
        ("auto", "2026-07-28", "rec-002"),
        ("2026-07-28", "2026-07-28", "rec-003"),
    ],
)
def test_the_sdk_lists_and_calls_everything(server_command, url, transport, mode, version, record_id):
    command, *args = server_command
    server = url if transport == "http" else stdio_client(StdioServerParameters(command=command, args=args))
    asyncio.run(use_everything(server, mode, version, record_id))
