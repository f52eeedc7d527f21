"""nginx as a load balancer that takes the servers in turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness import process
from harness.paths import debian_libraries, installed

CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  log_format routes "$http_mcp_method $upstream_addr";
  access_log routes.log routes;
  client_body_temp_path temp;
  fastcgi_temp_path temp;
  proxy_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;

  upstream strait {{ {servers} }}
  server {{
    listen 127.0.0.1:{port};
    location = /up {{ return 204; }}
    location / {{
      proxy_pass http://strait;
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_buffering off;
    }}
  }}
}}
"""


@dataclass
class Balancer:
    url: str
    log: Path

    def servers_called(self) -> list[str]:
        """The server that took each `tools/call`."""
        # nginx logs a request after answering it, and so before it takes the next.
        process.HTTP.get(self.url.replace("/mcp", "/up"))
        routes = map(str.split, self.log.read_text().splitlines())
        return [server for method, server in routes if method == "tools/call"]


@contextmanager
def start(home: Path, urls: list[str]) -> Iterator[Balancer]:
    port = process.free_port()
    servers = " ".join(f"server {urlsplit(url).netloc};" for url in urls)
    (home / "nginx.conf").write_text(CONFIG.format(port=port, servers=servers))
    command = [installed("nginx", "usr/sbin/nginx"), "-p", home, "-c", "nginx.conf", "-e", "stderr"]
    env = process.environment(home, **debian_libraries(installed("nginx", "usr")))
    with process.server(command, env=env) as server:
        server.wait_for_url(f"http://127.0.0.1:{port}/up")
        yield Balancer(f"http://127.0.0.1:{port}/mcp", home / "routes.log")
