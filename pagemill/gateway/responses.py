"""How results and errors are written in the OpenAI protocol."""

from aiohttp import web

from pagemill.gateway import wire
from pagemill.gateway.dispatch import Result
from pagemill.status import Status


def json_response(value: object) -> web.Response:
    return web.Response(body=wire.dumps(value), content_type="application/json")


def _error_body(kind: str, message: str, code: str | int, **facts: object) -> bytes:
    given = {name: value for name, value in facts.items() if value}
    return wire.dumps({"error": {"message": message, "type": kind, "param": None, "code": code} | given})


def error_response(status: int, kind: str, message: str, code: str | None = None, **facts: object) -> web.Response:
    # The gateway has done the retrying, and the `openai` client obeys this header.
    headers = {"Retry-After": "1"} if kind == wire.QUEUE_FULL else {"X-Should-Retry": "false"}
    body = _error_body(kind, message, code or status, **facts)
    return web.Response(status=status, body=body, content_type="application/json", headers=headers)


def result_response(result: Result, brief: bool) -> web.Response:
    outcome = result.outcome
    if result.failure is None:
        done = outcome.completion
        body = done.render(brief) if done and (brief or not outcome.data) else outcome.data
        response = web.Response(body=body, content_type="application/json")
    else:
        status = {Status.REJECTED: max(outcome.status, 400), Status.TIMEOUT: 504}.get(result.failure, 502)
        code, facts = wire.TOO_LONG if outcome.too_long else None, {"context_tokens": outcome.context_tokens}
        response = error_response(status, result.failure, outcome.message, code, notice=outcome.notice, **facts)
    trace = [result.started_at, result.latency_s, result.attempts, result.replica, result.replayed]
    response.headers[wire.TRACE] = wire.dumps(trace).decode()
    return response


class Relay:
    """Passes a streamed reply on as it arrives."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self._response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})
        self.begun = False

    async def __call__(self, chunk: bytes) -> None:
        self.begun = True
        await self._response.prepare(self._request)
        await self._response.write(chunk)

    async def finish(self, kind: str | None, message: str) -> web.StreamResponse:
        if kind:
            await self(b"\n\ndata: " + _error_body(kind, message, 502) + b"\n\n")
        return self._response
