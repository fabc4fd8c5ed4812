"""Other people's servers, run for real on loopback."""

import contextlib
import os
import shutil
import subprocess
import tempfile

import httpx
import pytest

from tests.support.app import wait_for
from tests.support.chat_server import free_port

_NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; client_max_body_size 20m;
  client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3;
  uwsgi_temp_path t4; scgi_temp_path t5;
  server {
    listen 127.0.0.1:PORT;
    location / {
      proxy_pass UPSTREAM; proxy_http_version 1.1; proxy_buffering off;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
      proxy_set_header X-Forwarded-Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $http_connection;
    }
  }
}
"""


def program(*names):
    """The first that is installed. Without one the test is skipped, or fails in CI."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")
    return path


@contextlib.contextmanager
def serving(command, port, health, **options):
    url = f"http://127.0.0.1:{port}"

    def ready():
        with contextlib.suppress(httpx.TransportError):
            return client.get(url + health).is_success
        return False

    with tempfile.TemporaryFile("w+") as log, httpx.Client(trust_env=False) as client:
        server = subprocess.Popen([*map(str, command)], stdout=log, stderr=log, **options)
        try:
            wait_for(lambda: server.poll() is not None or ready())
            assert server.poll() is None, (log.seek(0), log.read()[-3000:])[1]
            yield url
        finally:
            server.terminate()
            server.wait()


def llama_server(gguf):
    port = free_port()
    command = [program("llama-server"), "--model", gguf, "--port", port, "--ctx-size", 4096]
    return serving([*command, "--threads", 1, "--host", "127.0.0.1"], port, "/health")


def reverse_proxy(upstream, folder):
    """nginx in front of an app, with the headers that a Space's proxy adds."""
    port, config = free_port(), folder / "nginx.conf"
    config.write_text(_NGINX.replace("PORT", str(port)).replace("UPSTREAM", upstream))
    command = [program("nginx", "/usr/sbin/nginx"), "-p", folder, "-c", config, "-e", "stderr"]
    return serving(command, port, "/api/state")
