"""JSON-RPC 2.0 framing: bytes to values, and the errors that a request can get."""

from typing import Any

import msgspec

Json = dict[str, Any]

MAX_MESSAGE_BYTES = 4 * 1024 * 1024
MAX_NESTING = 64

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        self.code = code
        self.body: Json = {"code": code, "message": message} | ({"data": data} if data else {})


def quote(text: str) -> str:
    """A client's text, cut short enough to repeat in an error."""
    return encode(text if len(text) <= 80 else text[:80] + "...").decode()
