"""As much of the Hugging Face hub as a download needs, on loopback."""

import hashlib
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

COMMIT = "ab" * 20


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        self.server.asked.append(path)
        content = self.server.pages.get(path, b"")
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if self.server.model not in path:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@contextmanager
def local_hub(model, files):
    """A server with one model at one commit. It has its `url`, and the paths that were `asked`."""
    about = json.dumps({"id": model, "sha": COMMIT}).encode()
    tree = [
        {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for name, data in files.items()
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.model, server.asked = f"http://127.0.0.1:{server.server_port}", model, []
        server.pages = {
            f"/api/models/{model}": about,
            f"/api/models/{model}/revision/main": about,
            f"/api/models/{model}/revision/{COMMIT}": about,
            f"/api/models/{model}/tree/{COMMIT}": json.dumps(tree).encode(),
            **{f"/{model}/resolve/{COMMIT}/{name}": data for name, data in files.items()},
            **{f"/{model}/resolve/main/{name}": data for name, data in files.items()},
        }
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
