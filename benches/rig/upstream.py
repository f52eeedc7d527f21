"""One nginx as the API and as the issuer of callers' tokens."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from harness import process
from harness.paths import debian_libraries, installed
from harness.strait import AUDIENCE
from rig import records

NGINX = """\
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 8192; }}
http {{
  access_log off;
  default_type application/json;
  keepalive_requests 1000000000;
  open_file_cache max=16;
  client_body_temp_path temp;
  fastcgi_temp_path temp;
  proxy_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;
  {site}
}}
"""
API = """
  split_clients $request_id $fault {{ 1% drop; 1% busy; 1% down; 1% junk; 1% stall; * none; }}
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    root .;
    location /1kB/ {{ return 200 '{record}'; }}
    location /10kB/ {{ try_files /10kB.json =404; }}
    location /100kB/ {{ try_files /100kB.json =404; }}
    location /faulty/ {{
      if ($fault = drop) {{ return 444; }}
      if ($fault = busy) {{ return 429 '{{"message":"Slow down."}}'; }}
      if ($fault = down) {{ return 503; }}
      if ($fault = junk) {{ return 200 '{{"id":'; }}
      if ($fault = stall) {{ limit_rate 10; }}
      return 200 '{record}';
    }}
    location /.well-known/ {{ return 200 '{metadata}'; }}
    location = /keys {{ return 200 '{keys}'; }}
  }}
"""
SCOPE = "records"


def nginx(home: Path, site: str) -> tuple[process.Command, dict[str, str]]:
    """The command and the environment that run `site` in a single process."""
    (home / "nginx.conf").write_text(NGINX.format(site=site))
    command = [installed("nginx", "usr/sbin/nginx"), "-p", home, "-c", "nginx.conf", "-e", "stderr"]
    return command, debian_libraries(installed("nginx", "usr"))


@dataclass
class Upstream:
    origin: str
    key: rsa.RSAPrivateKey

    def issuer_flags(self) -> list[str]:
        return [f"--issuer={self.origin}", f"--audience={AUDIENCE}"]

    def tokens(self, callers: int) -> list[str]:
        claims = {"iss": self.origin, "aud": AUDIENCE, "exp": int(time.time()) + 86400}
        claims |= {"scope": SCOPE, "tenant": "acme"}
        return [
            jwt.encode(claims | {"sub": f"caller-{number}"}, self.key, "RS256", {"kid": "only"})
            for number in range(callers)
        ]


@contextmanager
def start(home: Path) -> Iterator[Upstream]:
    port = process.free_port()
    origin = f"http://127.0.0.1:{port}"
    key = rsa.generate_private_key(65537, 2048)
    public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True)
    for size in (10, 100):
        (home / f"{size}kB.json").write_text(records.compact(records.record(size)))
    site = API.format(
        port=port,
        record=records.compact(records.record(1)),
        metadata=json.dumps({"issuer": origin, "jwks_uri": f"{origin}/keys"}),
        keys=json.dumps({"keys": [public | {"kid": "only", "alg": "RS256"}]}),
    )
    command, libraries = nginx(home, site)
    with process.server(command, env=process.environment(home, **libraries)) as server:
        server.wait_for_url(f"{origin}/keys")
        yield Upstream(origin, key)
