"""Loopback web servers of the tests' own: stand-ins, and a proxy that injects faults."""

import contextlib
import http.client
import http.server
import socket
import struct
import threading
from dataclasses import dataclass, field


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes | str = b""
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None  # reset the connection after so many bytes of the body
    stall: bool = False  # or go silent there


@contextlib.contextmanager
def serving(answer, host="127.0.0.1"):
    """Yield the URL of a server that asks `answer` for the Reply to each Request, and the list of those requests."""
    seen, closing = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle_any(self):
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
            seen.append(request)
            reply = answer(request)
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            self.send_response_only(reply.status)
            for name, value in ({"content-length": len(body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body[: reply.cut_after])
            if reply.stall:
                closing.wait()
            if reply.cut_after is not None:
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.close_connection = True

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_any

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *_):
            """A client that hangs up is part of the tests."""

    with Server((host, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}", seen
        finally:
            closing.set()
            server.shutdown()


def forward(request, server):
    """With the Host header as it is, so that the signature holds."""
    with contextlib.closing(http.client.HTTPConnection(server.address)) as connection:
        connection.request(request.method, request.path, request.body, request.headers)
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders() if name.lower() != "transfer-encoding"}
        return Reply(response.status, response.read(), headers)


def s3_error(status, code, **headers):
    return Reply(status, f"<Error><Code>{code}</Code><Message>injected</Message></Error>", headers)
