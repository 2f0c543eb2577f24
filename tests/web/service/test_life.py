import os
import signal
import socket

import pytest

from pagemill.errors import UsageError
from pagemill.gateway.lease import gateway_status, stop_gateway
from pagemill.web.service.run import serve
from pagemill.web.service.settings import ServiceSettings
from tests.support.projects import Sandbox
from tests.support.service import EXTRACT, finish, html, serving
from tests.support.simulator import wait_until


def test_it_holds_a_lease_and_outlives_its_gateway(service):
    server = service.box.project.server("main")
    os.kill(gateway_status(server)["pid"], signal.SIGKILL)
    assert service.send(EXTRACT, html(80)).json["record"] == {"title": "PAGE80X"}
    stop_gateway(server)
    assert service.send("/v1/chat/completions", {"model": "m", "messages": [{"content": "Hello"}]}).code == 200
    assert gateway_status(server)["leases"] == 1


def test_sigterm_drains_and_then_gives_up(tmp_path):
    box = Sandbox(tmp_path)
    box.set_speed(1)
    with serving(box, "--drain-s", "4", "--upload-timeout-s", "0.5") as service:
        assert service.send(EXTRACT, "<p>", headers={"Content-Length": "99"}).code == 408
        finishing, endless = service.begin(EXTRACT, html(81)), service.begin(EXTRACT, html(82, "SIMFAULTHANG"))
        wait_until(lambda: service.metric("in_progress") == 2)
        service.process.terminate()
        assert finish(finishing).json["record"] == {"title": "PAGE81X"}
        assert finish(endless).code == 503
        assert service.process.wait(30) == 0
        wait_until(lambda: gateway_status(box.project.server("main"))["leases"] == 0)


def test_a_server_that_cannot_start_is_a_503_with_its_cause(tmp_path):
    box = Sandbox(tmp_path)
    box.server["command"] = ["/nonexistent/vllm"]
    with serving(box, ready=False) as service:
        found, health = service.send(EXTRACT, html(83)), service.send("/health")
    assert (found.code, found.json["status"]) == (503, "server_error") and "/nonexistent/vllm" in found.json["error"]
    assert (health.code, health.json["servers"]) == (503, {"main": "failed"})


def test_another_address_needs_a_key(tmp_path):
    with pytest.raises(UsageError, match="PAGEMILL_API_KEY"):
        serve(Sandbox(tmp_path).project, ServiceSettings(host="0.0.0.0"))


def test_a_port_in_use_is_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="another --host or --port"):
        serve(Sandbox(tmp_path).project, ServiceSettings(port=taken.getsockname()[1]))
