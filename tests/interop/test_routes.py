"""On a server that decodes a path before it routes, a value cannot reach an excluded operation."""

from harness.process import HTTP
from servers import orders


def test_a_slash_reaches_no_other_operation(strait):
    with orders.start() as url:
        assert HTTP.get(f"{url}/orders/1%2Fcard").json()["operation"] == "getCard"

        strait.run("init", f"{url}/openapi.json", "--name", "orders")
        path = "selections/orders.yaml"
        with strait.editing(path) as selection:
            selection["upstream"]["url"] = url
            selection["excluded"] = [{"match": "getCard", "reason": "Cards stay with people."}]
            selection["tools"] = {
                "get_order": {"operation": "getOrder", "description": "Read one order."},
                "get_file": {"operation": "getFile", "description": "Read one file."},
            }

        with strait.agent(path) as agent:
            assert agent.error_code("get_order", id="1/card") == "invalid_arguments"
            found = agent.data("get_file", id="src/main.rs")
            assert found == {"operation": "getFile", "id": "src/main.rs"}
