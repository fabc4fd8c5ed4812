"""As much of the Hub as committing to a repository needs, and a mirror of its files."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(
            [{"type": "file", "path": p, "size": 1, "oid": "0"} for p in self.server.files]
        )

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen[self.path.split("?")[0]] = (self.headers["Authorization"], body)
        url = f"http://127.0.0.1:{self.server.server_port}/me/terse"
        reply = {"url": url, "commitUrl": f"{url}/commit/abc", "commitOid": "abc"}
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            reply = {"files": [{"path": f["path"], **mode} for f in json.loads(body)["files"]]}
        self._answer(reply)

    def _answer(self, reply):
        status = 200
        if self.headers["Authorization"] != "Bearer hf_good":
            status, reply = 401, {"error": "Invalid token"}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Mirror(Hub):
    """Serves the files of `server.folders`, by repository, and no listing."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        repo, _, rest = self.path[1:].partition("/resolve/")
        folder = self.server.folders.get(repo)
        found = folder and (file := folder / rest.partition("/")[2]).is_file()
        content = file.read_bytes() if found else b""
        self.send_response(200 if found else 404)
        if folder:
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        if folder and not found:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content


@contextlib.contextmanager
def running_hub(handler=Hub):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.seen, server.files = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
