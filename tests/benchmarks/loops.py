"""Tool calls inside a loop: ours and two peers'. Each function sets one up, and returns a batch to time."""

import asyncio
import os
from typing import TypedDict

import mcp_lab
from mcp_lab.server.records.store import Store

# Before any import of a peer: nothing may leave this machine.
for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
    os.environ[name] = "false"
os.environ.update(LANGSMITH_OTEL_ENABLED="false", OTEL_SDK_DISABLED="true", DO_NOT_TRACK="1")

_IDS = Store().search("travel")[:4]
PLAN = [
    ("search_records", {"query": "travel"}),
    *(("fetch_record", {"record_id": record_id}) for record_id in _IDS),
    ("summarise_amounts", {"record_ids": _IDS}),
]


def ours():
    """The whole reference study, from rehearsal to the table, with its faults, costs and grading."""
    study = mcp_lab.load_study(trials=400)
    return lambda: int(mcp_lab.run(study, jobs=1)["steps"].sum())


class State(TypedDict):
    call: tuple | None
    results: list


def langgraph():
    """An agent node and a tool node that calls plain functions: no protocol, model or checkpointer."""
    from langgraph.graph import END, START, StateGraph
    from langsmith.utils import tracing_is_enabled

    assert not tracing_is_enabled()
    store = Store()
    tools = {
        "search_records": store.search,
        "fetch_record": store.get,
        "summarise_amounts": lambda record_ids: sum(store.get(each).amount_cents for each in record_ids),
    }

    def agent(state):
        done = len(state["results"])
        return {"call": PLAN[done] if done < len(PLAN) else None}

    def tool(state):
        name, arguments = state["call"]
        return {"results": [*state["results"], tools[name](**arguments)]}

    graph = (
        StateGraph(State).add_node(agent).add_node(tool).add_edge(START, "agent").add_edge("tool", "agent")
    )
    loop = graph.add_conditional_edges("agent", lambda state: "tool" if state["call"] else END).compile()
    return lambda: sum(len(loop.invoke({"call": None, "results": []})["results"]) for _ in range(150))


def sdk():
    """The SDK's client and server in memory, in its default mode, which skips JSON-RPC framing."""
    from mcp import Client
    from sdk_server import server

    async def batch():
        calls = PLAN * 300
        async with Client(server) as client:
            for name, arguments in calls:
                assert not (await client.call_tool(name, arguments)).is_error
        return len(calls)

    return lambda: asyncio.run(batch())
