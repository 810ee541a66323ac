"""The three read tools on the official SDK, over our own store. Run it to serve stdio."""

from typing import Any

from mcp.server import MCPServer

from mcp_lab.server.records.store import Store

store = Store()
server = MCPServer("peer", log_level="ERROR")


# Async, because the SDK would hand a plain function to a thread, which is slower.
@server.tool()
async def search_records(query: str) -> dict[str, Any]:
    return {"record_ids": store.search(query)}


@server.tool()
async def fetch_record(record_id: str) -> dict[str, Any]:
    return store.get(record_id)._asdict()


@server.tool()
async def summarise_amounts(record_ids: list[str]) -> dict[str, Any]:
    total = sum(store.get(record_id).amount_cents for record_id in record_ids)
    return {"count": len(record_ids), "total_cents": total, "mean_cents": round(total / len(record_ids))}


if __name__ == "__main__":
    server.run()
