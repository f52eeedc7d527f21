"""What the authorization servers have in common."""

import json
from base64 import urlsafe_b64decode
from dataclasses import dataclass

from harness.process import HTTP

CLIENT_ID = "service"
CLIENT_SECRET = "service-test-secret"
SCOPES = "notes:read notes:write"


@dataclass
class Issuer:
    url: str

    def service_token(self, resource: str, scope: str = SCOPES) -> str:
        grant = {"grant_type": "client_credentials", "resource": resource, "scope": scope}
        return self._token(grant, auth=(CLIENT_ID, CLIENT_SECRET))

    def _token(self, grant: dict, **options: object) -> str:
        answer = HTTP.post(f"{self.url}/token", data=grant, **options)
        assert answer.is_success, answer.text
        return answer.json()["access_token"]


def claims(token: str) -> dict:
    """What a JWT, or a header that holds one, says. The signature is not checked."""
    return json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))
