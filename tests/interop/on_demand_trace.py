"""One trace, from the official Python client to the API, in a real Phoenix. See `.ci/trace`."""

import time

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from servers import phoenix
from servers.notes import NOTE, TOKEN

ARRIVAL_SECONDS = 30


def ancestry(collector, trace_id: str, span_id: str) -> list[dict]:
    """A span and those above it, from the root down, once all of them have arrived."""
    for _ in range(ARRIVAL_SECONDS):
        stored = collector.get("/projects/default/spans")["data"]
        spans = {s["context"]["span_id"]: s for s in stored if s["context"]["trace_id"] == trace_id}
        line, parent = [], span_id
        while parent in spans:
            line.insert(0, spans[parent])
            parent = spans[parent].get("parent_id")
        if parent is None:
            return line
        time.sleep(1)
    raise AssertionError(f"span {parent} is not among {stored}")


def test_the_apis_request_descends_from_the_clients_span(strait, notes_api, tmp_path):
    with phoenix.start(tmp_path) as collector:
        provider = TracerProvider()
        exporter = OTLPSpanExporter(f"{collector.url}/traces")
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        trace.set_tracer_provider(provider)

        strait.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.origin
        with strait.agent(notes_api.select(strait)) as agent:
            assert agent.data("get_note", id=1) == NOTE

        [request] = notes_api.requests
        _, trace_id, span_id, _ = request.traceparent.split("-")
        client, served, sent = ancestry(collector, trace_id, span_id)

    assert client["name"] == "MCP send tools/call get_note"
    assert served["name"] == "tools/call get_note"
    assert served["attributes"]["mcp.method.name"] == "tools/call"
    assert served["attributes"]["gen_ai.tool.name"] == "get_note"
    assert sent["attributes"]["http.response.status_code"] == 200
    assert TOKEN not in str([served, sent])
