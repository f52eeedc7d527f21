"""Arize Phoenix, which takes traces by OTLP and gives them back as JSON."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import process
from harness.paths import installed
from servers.api import Api

OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
}


@contextmanager
def start(home: Path) -> Iterator[Api]:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through .ci/trace"
    port = process.free_port()
    api = Api(f"http://127.0.0.1:{port}", "/v1", "/openapi.json")
    env = process.environment(home, PHOENIX_HOST="127.0.0.1", PHOENIX_PORT=str(port), **OFFLINE)
    with process.server([installed("phoenix", "bin/phoenix"), "serve"], env=env) as server:
        server.wait_for_url(f"{api.origin}/healthz")
        yield api
