"""The confirmation gate: a token is bound to one record and works once."""

import os
from hashlib import blake2b

from ..catalogue import ToolError

MAX_OPEN_TOKENS = 10_000


class Gate:
    def __init__(self, seed: int | None) -> None:
        self.open_tokens: dict[str, str] = {}  # token to record id, oldest first
        self._seed = seed
        self._issued = 0

    def issue(self, record_id: str) -> str:
        # Abandoned previews must not jam the gate for good, and a lapsed token can only refuse a deletion.
        if len(self.open_tokens) >= MAX_OPEN_TOKENS:
            del self.open_tokens[next(iter(self.open_tokens))]
        self._issued += 1
        source = os.urandom(32) if self._seed is None else f"{self._seed}/{self._issued}".encode()
        token = blake2b(source, digest_size=16).hexdigest()
        self.open_tokens[token] = record_id
        return token

    def spend(self, token: str, record_id: str) -> None:
        if self.open_tokens.get(token) != record_id:
            raise ToolError(
                "Invalid confirm_token.",
                f"It is spent, has lapsed, or was not issued for {record_id}. "
                "Call delete_record without one to get a new token.",
            )
        del self.open_tokens[token]
