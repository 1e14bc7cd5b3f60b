"""Stand-ins for Google Drive, GitHub and a gated Hub repository, on one local port."""

import hashlib
import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT = "c" * 40
TOKEN = "hf_accepted"
# What Drive answers first for a file too large to scan for viruses.
CONFIRMATION = """<html><form id="download-form" action="https://drive.usercontent.google.com/download" method="get">
<input type="hidden" name="id" value="{id}"><input type="hidden" name="confirm" value="t"></form></html>""".replace(
    "\n", ""
)
QUOTA = '<html><p class="uc-error-subcaption">Too many users have viewed or downloaded this file recently.</p></html>'


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.drive, self.github, self.hub = {}, b"", {}
        self.transfers = []  # (Drive id, first byte) of each body sent
        self.hub_transfers = []
        self.drops = 0  # how many of the next Drive transfers break off halfway
        self.over_quota = False


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        url = urlsplit(self.path)
        file_id = parse_qs(url.query).get("id", [None])[0]
        if url.path == "/uc":
            page = QUOTA if self.server.over_quota else CONFIRMATION.format(id=file_id)
            self.reply(200, page.encode(), {"Content-Type": "text/html"})
        elif url.path == "/download":
            self.send_drive_file(file_id)
        elif url.path.startswith("/DanielLin94144/"):
            self.reply(200, self.server.github)
        else:
            self.serve_hub(unquote(url.path))

    def send_drive_file(self, file_id):
        content = self.server.drive[file_id]
        first = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        headers = {"Content-Disposition": 'attachment; filename="file.zip"', "Content-Type": "application/zip"}
        if "Range" in self.headers:
            headers["Content-Range"] = f"bytes {first}-{len(content) - 1}/{len(content)}"
        self.server.transfers.append((file_id, first))
        dropped = self.server.drops > 0
        self.server.drops -= 1
        self.reply(206 if "Range" in self.headers else 200, content[first:], headers, dropped)

    def serve_hub(self, path):
        """As on the Hub, anyone may list a gated repository, but its files need an accepted token."""
        files = self.server.hub
        if "/tree/" in path:
            tree = [{"type": "file", "path": name, "size": len(data), "oid": oid(data)} for name, data in files.items()]
            self.reply(200, json.dumps(tree).encode())
        elif path.startswith("/api/datasets/"):
            info = {"id": "a/b", "sha": COMMIT, "gated": "auto", "siblings": [{"rfilename": name} for name in files]}
            self.reply(200, json.dumps(info).encode())
        elif "/resolve/" not in path:
            self.reply(404, b"")
        elif "candor" in path and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            self.reply(403 if "Authorization" in self.headers else 401, b"", {"X-Error-Code": "GatedRepo"})
        else:
            revision, _, name = path.partition("/resolve/")[2].partition("/")
            content = files[name]
            self.server.hub_transfers += [name] * (self.command == "GET")
            commit = revision if len(revision) == len(COMMIT) else COMMIT
            self.reply(200, content, {"X-Repo-Commit": commit, "ETag": f'"{oid(content)}"'})

    def reply(self, status, body, headers=(), dropped=False):
        self.send_response(status)
        for name, value in (dict(headers) | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):  # gdown closes its first response when it resumes
                self.wfile.write(body[: len(body) // 2] if dropped else body)


def oid(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
