"""Real gateways for a test, over the simulator or a scripted API."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pagemill.gateway.client import GatewayClient
from pagemill.gateway.engines.settings import Server, ServerSettings
from pagemill.gateway.lease import lease, stop_gateway
from tests.support.simulator import COMMAND, events


class Servers:
    """Makes servers in one project, and stops them all at the end."""

    def __init__(self, root):
        self.root, self.log, self._made = root, root / "sim.jsonl", []

    def make(self, name="main", **settings):
        server = Server(name, ServerSettings(**{"model": "m"} | settings), self.root, self.root / ".pagemill")
        self._made.append(server)
        return server

    def simulated(self, name="main", speed=100, args=(), **settings):
        return self.make(
            name, command=COMMAND, args=["--sim-speed", speed, "--sim-log", str(self.log), *args], **settings
        )

    def asked(self):
        return [event.get("marker") for event in events(self.log)]

    def starts(self):
        return events(self.log, "start")

    def close(self):
        for server in self._made:
            stop_gateway(server)


@asynccontextmanager
async def connected(server):
    with lease(server) as endpoint:
        async with GatewayClient(endpoint) as client:
            yield client


def page(number, words="", **fields):
    return {"messages": [{"role": "user", "content": f"PAGE{number}X {words}"}], "max_tokens": 1024} | fields


async def backfill(client, bodies, **options):
    return await asyncio.gather(*(client.chat(body, **{"partition": "p"} | options) for body in bodies))


async def eventually(condition, timeout_s=30):
    async with asyncio.timeout(timeout_s):
        while not condition():
            await asyncio.sleep(0.02)


def completion(text="ok"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}, {}


def models(owner):
    return {"/v1/models": {"data": [{"id": "m", "owned_by": owner}]}}


@contextmanager
def hosted_api(respond, base="/v1", get=lambda path: None, keep_alive=False):
    """Yields its URL. `respond(body, headers)` gives a status, JSON and headers, or None to hang up.

    `get(path)` gives the JSON of any route beside chat.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"

        def reply(self, status, value, headers):
            data = json.dumps(value).encode()
            try:
                self.send_response(status)
                for name, text in ({"Content-Length": len(data)} | headers).items():
                    self.send_header(name, str(text))
                self.end_headers()
                self.wfile.write(data)
            except ConnectionError:
                pass

        def do_GET(self):
            found = get(self.path)
            self.reply(501 if found is None else 200, found, {})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.headers.connection = self
            if answer := respond(body, self.headers) if self.path == f"{base}/chat/completions" else (404, {}, {}):
                self.reply(*answer)
            else:
                self.close_connection = True

        def log_message(self, *_):
            pass

    class Api(ThreadingHTTPServer):
        request_queue_size = 128

    with Api(("127.0.0.1", 0), Handler) as api:
        threading.Thread(target=api.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{api.server_port}{base}"
        api.shutdown()
