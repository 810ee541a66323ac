import json
from pathlib import Path

import pytest

from mcp_lab.calibration.calibrating import count_files
from mcp_lab.calibration.report import Report


@pytest.fixture
def shared_traces():
    folder = Path(__file__).parents[3] / "shared/data/traces"
    if not folder.is_dir():
        pytest.skip("the public traces are not beside the checkout")
    return folder


@pytest.fixture
def chat():
    """Makes OpenAI messages from (tool, arguments, result) triples, one turn each."""

    def make(*calls):
        messages = [{"role": "user", "content": "Café?"}]
        for number, (tool, arguments, result) in enumerate(calls):
            call = {"id": f"c{number}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
        return [*messages, {"role": "assistant", "content": "Done."}]

    return make


@pytest.fixture
def calibrate(tmp_path):
    """Gives what `--json` would for some bytes, text or value, with the warnings under "warnings"."""

    def read(content, pattern=None):
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        path, warnings = tmp_path / "log.json", []
        path.write_bytes(content)
        data = Report(count_files([path], warnings.append, pattern), len(warnings)).data()
        return data | {"warnings": [warning.removeprefix(str(path)) for warning in warnings]}

    return read
