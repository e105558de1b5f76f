"""A file server on loopback that can be told to misbehave."""

import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Range")))
        fault = self.server.faults.pop(0) if self.server.faults else None
        path = self.server.folder / self.path.lstrip("/")
        if fault == "busy":
            self.send_response(429)
            self.send_header("Retry-After", "120")
            self.end_headers()
            return
        if isinstance(fault, int) or not path.is_file():
            self.send_error(fault or 404)
            return
        content = path.read_bytes()
        tag, start, size = f'"{zlib.crc32(content)}"', 0, len(content)
        if self.headers.get("Range") and self.headers.get("If-Range") == tag and fault != "no ranges":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        halfway = (start + size) // 2
        end = halfway if fault == "short" else size
        self.send_response(416 if start == size else 206 if start else 200)
        if start:
            self.send_header(
                "Content-Range", f"bytes {'*' if start == size else f'{start}-{end - 1}'}/{size}"
            )
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(end - start))
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/fits")
        self.end_headers()
        self.wfile.write(content[start : halfway if fault == "cut" else end])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder):
    """Yields the server. Its `faults` apply to the next requests.

    Each is a status, "cut", "short" (a legal 206), "busy", "page" or "no ranges".
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.faults, server.requests = folder, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
