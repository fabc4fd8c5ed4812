"""As much of the Hub as committing to a repository needs, and a mirror of its files."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(BaseHTTPRequestHandler):
    """It has one repository. `server.private` is None until that exists."""

    def do_GET(self):
        if "/tree/" in self.path:
            files = self.server.files
            self._answer([{"type": "file", "path": p, "size": 1, "oid": "0"} for p in files])
        elif self.server.private is None:
            self._answer({"error": "Repository not found"}, 404)
        else:
            self._answer({"id": "me/terse", "private": self.server.private})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen[self.path.split("?")[0]] = (self.headers["Authorization"], body)
        url = f"http://127.0.0.1:{self.server.server_port}/me/terse"
        reply = {"url": url, "commitUrl": f"{url}/commit/abc", "commitOid": "abc"}
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            reply = {"files": [{"path": f["path"], **mode} for f in json.loads(body)["files"]]}
        status = 200
        if self.path == "/api/repos/create":
            if self.server.private is None:
                self.server.private = json.loads(body).get("visibility") == "private"
            else:
                status = 409
        self._answer(reply, status)

    def _answer(self, reply, status=200):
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
        server.seen, server.files, server.private = {}, [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
