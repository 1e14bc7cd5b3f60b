"""An OpenAI-compatible chat endpoint on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
    return {"body": {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}}


def failure(status, message="no", **headers):
    return {"status": status, "body": {"error": {"message": message}}, "headers": {"retry-after-ms": "1"} | headers}


class ChatServer(ThreadingHTTPServer):
    """Answers with each of `script` in turn, and from then on with `default`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.default, self.requests = [], completion('{"rating": 4}'), []
        self.barrier = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"time": time.monotonic(), "headers": self.headers, "path": self.path, **body})
        reply = server.script.pop(0) if server.script else server.default
        if server.barrier:
            server.barrier.wait(10)
        time.sleep(reply.get("delay", 0))
        content = reply["body"] if isinstance(reply["body"], bytes) else json.dumps(reply["body"]).encode()
        with suppress(ConnectionError):
            self.send_response(reply.get("status", 200))
            for name, value in ({"Content-Type": "application/json"} | reply.get("headers", {})).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
