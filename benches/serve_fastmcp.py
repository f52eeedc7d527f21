"""FastMCP over some operations of a document: DOCUMENT BASE_URL PORT OPERATION_ID..."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP
from fastmcp.server.providers.openapi import MCPType

document, base_url, port, *operations = sys.argv[1:]
server = FastMCP.from_openapi(
    json.loads(Path(document).read_bytes()),
    client=httpx2.AsyncClient(base_url=base_url),
    route_map_fn=lambda route, kind: kind if route.operation_id in operations else MCPType.EXCLUDE,
)
server.run("http", host="127.0.0.1", port=int(port), show_banner=False, log_level="warning")
