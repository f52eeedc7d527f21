"""Every official client, over both transports, in each protocol era that it speaks."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from harness.agent import LEGACY, MODERN, Agent, Person
from harness.python_client import python_agent
from harness.strait import Strait
from harness.typescript_client import typescript_agent

CONNECT = {
    "python": python_agent,
    "typescript": partial(typescript_agent, "client"),
    # This one throws if an error result does not fit the tool's output schema.
    "typescript-sdk-1": partial(typescript_agent, "sdk"),
}


@dataclass
class Client:
    name: str
    era: str
    transport: str

    def __str__(self) -> str:
        return f"{self.name}-{self.era}-{self.transport}"

    @contextmanager
    def agent(
        self, strait: Strait, selection: str, person: Person | None = None
    ) -> Iterator[Agent]:
        if self.transport == "http":
            serving = strait.over_http(selection)
        else:
            serving = nullcontext(strait.over_stdio(selection))
        with serving as server, CONNECT[self.name](server, self.era, person=person) as agent:
            assert agent.protocol_version == self.era
            yield agent


CLIENTS = [
    Client(name, era, transport)
    for name in CONNECT
    for era in ([LEGACY] if name == "typescript-sdk-1" else [MODERN, LEGACY])
    for transport in ("stdio", "http")
]
