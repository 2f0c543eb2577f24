"""The review pages on a thread of this process, and a client of theirs."""

import threading
from contextlib import contextmanager

import requests

from pagemill.web.listening import address_of, listen, server_for
from pagemill.web.review.app import create_app
from tests.support.simulator import wait_until


class Reviewer:
    def __init__(self, url, name="pages"):
        self.url, self.api, self.session = url, f"{url}/review/{name}/api", requests.Session()
        self.session.trust_env = False

    def get(self, route, **query):
        response = self.session.get(f"{self.api}/{route}", params=query)
        assert response.ok, response.text
        return response.json()

    def post(self, route, **body):
        return self.session.post(f"{self.api}/{route}", json=body)

    def queue(self, **filters):
        return self.get("queue", **filters)["entries"]

    def value(self, entry):
        values = self.get("item", partition=entry["partition"], id=entry["id"])["values"]
        return next(one for one in values if (one["index"], one["field"]) == (entry["index"], entry["field"]))

    def judge(self, entry, action, **more):
        named = {key: entry[key] for key in ("partition", "id", "index", "field")}
        return self.post("verdict", **{"action": action, "shown": self.value(entry)["value"]} | named | more)


@contextmanager
def reviewing(project, api_key=None, name="pages"):
    """At its end the tables have every verdict."""
    server = server_for(create_app(project, api_key), drain_s=5)
    with listen("The review pages", "127.0.0.1", 0) as listener:
        reviewer = Reviewer(address_of("127.0.0.1", listener), name)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            with reviewer.session:
                yield reviewer
        finally:
            server.should_exit = True
            thread.join()
