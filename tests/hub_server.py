"""A Hub on loopback that can be written to and read from."""

import base64
import hashlib
import json
import re
import socket
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from loopback import TOKEN, oid

PIECE = 65536


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.commits, self.requests = {}, defaultdict(int), []  # by "datasets/org/name"
        self.sent = 0  # bytes of bodies
        self.drops = 0  # how many of the next large bodies break off halfway
        self.authorisations = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def revision(self, name):
        return hashlib.sha1(f"{name}{self.commits[name]}".encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, body, status=200, **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.server.drops and len(content) > 50_000:
            self.server.drops, content = self.server.drops - 1, content[: len(content) // 2]
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, PIECE)
        with suppress(ConnectionError):  # a client may hang up once it has the headers
            for start in range(0, len(content) if self.command != "HEAD" else 0, PIECE):
                self.server.sent += len(piece := content[start : start + PIECE])
                self.wfile.write(piece)

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        hub.requests.append(path)
        hub.authorisations.add(self.headers.get("Authorization"))
        if path == "/api/validate-yaml":
            return self.reply({})
        if (
            self.command == "POST"
            and "paths-info" not in path
            and self.headers.get("Authorization") != f"Bearer {TOKEN}"
        ):
            return self.reply({"error": "Invalid credentials"}, 401)
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
            status = 409 if name in hub.repositories else 200
            hub.repositories.setdefault(name, {".gitattributes": b"*"})
            return self.reply({"url": f"{hub.url}/{name}"}, status)
        found = re.fullmatch(r"(?:/api)?(?:/(datasets|spaces|models))?/([^/]+/[^/]+)(?:/([^/]+)/([^/]+)/?(.*))?", path)
        name = found and f"{found[1] or 'models'}/{found[2]}"
        if name not in hub.repositories:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        return getattr(self, (found[3] or "revision").replace("-", "_"))(name, hub.repositories[name], found[5], body)

    do_HEAD = do_POST = do_GET

    def revision(self, name, files, path, body):
        self.reply(
            {
                "id": name.partition("/")[2],
                "sha": self.server.revision(name),
                "siblings": [{"rfilename": key} for key in files],
            }
        )

    def entries(self, files):
        folders = {key[: found.start()] for key in files for found in re.finditer("/", key)}
        listed = [{"type": "file", "path": key, "size": len(value), "oid": oid(value)} for key, value in files.items()]
        return listed + [{"type": "directory", "path": key, "oid": "0"} for key in folders]

    def tree(self, name, files, path, body):
        deep = parse_qs(urlsplit(self.path).query).get("recursive", [""])[0].lower() == "true"
        inside = [item for item in self.entries(files) if not path or item["path"].startswith(f"{path}/")]
        if not inside:
            return self.reply({}, 404, X_Error_Code="EntryNotFound")
        return self.reply([item for item in inside if deep or item["path"].rpartition("/")[0] == path])

    def paths_info(self, name, files, path, body):
        self.reply([item for item in self.entries(files) if item["path"] in parse_qs(body.decode())["paths"]])

    def resolve(self, name, files, path, body):
        headers = {"X_Repo_Commit": self.server.revision(name), "Accept_Ranges": "bytes"}
        if path not in files:
            return self.reply(b"", 404, X_Error_Code="EntryNotFound", **headers)
        content, asked = files[path], re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not asked:
            return self.reply(content, ETag=f'"{oid(content)}"', **headers)
        start, end = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
        return self.reply(content[start : end + 1], 206, Content_Range=f"bytes {start}-{end}/{len(content)}", **headers)

    def preupload(self, name, files, path, body):
        paths = [item["path"] for item in json.loads(body)["files"]]
        self.reply(
            {
                "files": [
                    {
                        "path": key,
                        "uploadMode": "regular",
                        "shouldIgnore": False,
                        "oid": key in files and oid(files[key]),
                    }
                    for key in paths
                ]
            }
        )

    def commit(self, name, files, path, body):
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        self.server.commits[name] += 1
        revision = self.server.revision(name)
        self.reply(
            {"commitUrl": f"{self.server.url}/{name.removeprefix('models/')}/commit/{revision}", "commitOid": revision}
        )
