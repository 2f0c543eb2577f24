import gzip
import json
import urllib.error
import urllib.request
from contextlib import closing

import openai
import pytest

from pagemill.gateway.lease import lease
from tests.support.gateways import Servers, page


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    servers = Servers(tmp_path_factory.mktemp("routes"))
    with closing(servers), lease(servers.simulated(max_request_mb=1)) as endpoint:
        yield servers, endpoint.url


def post(url, body, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            assert json.load(error)["error"]["message"]
        return error.code


def with_part(part):
    return {"messages": [{"role": "user", "content": [part]}]}


def test_the_openai_client_works_by_either_name_and_path(gateway):
    _, url = gateway
    for base, model in ((url, "m"), (url.removesuffix("/v1"), "main")):
        with openai.OpenAI(base_url=base, api_key="-") as client:
            assert client.chat.completions.create(model=model, **page(7)).choices[0].message.content == "PAGE7X"
            chunks = client.chat.completions.create(model=model, stream=True, **page(8))
            assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "PAGE8X"
            assert [card.id for card in client.models.list()] == ["m", "main"]
            with pytest.raises(openai.NotFoundError):
                client.chat.completions.create(model="other", **page(9))
            with pytest.raises(openai.BadRequestError, match="Rejected"):
                client.chat.completions.create(model=model, stream=True, **page(9, "SIMFAULT400"))


def test_bad_requests_never_reach_the_server(gateway):
    servers, url = gateway
    own_url, own_file = f"{url}/models", servers.log.as_uri()
    bodies = [
        b"not json",
        b"[" * 100_000,
        [],
        {"messages": []},
        {"messages": ["text"]},
        page(1, max_tokens="many"),
        page(1, chat_template=str(servers.log)),
        page(1, chat_template_kwargs={"chat_template": "{{ 1 }}"}),
        page(1, response_format={"type": "json_schema", "json_schema": {"schema": {"$ref": own_url}}}),
        page(1, structured_outputs={"json": json.dumps({"$ref": own_url})}),
        with_part({"type": "image_url", "image_url": {"url": own_url}}),
        with_part({"type": "video_url", "video_url": own_file}),
        with_part({"type": "text", "text": "", "image_url": own_url}),
        with_part({"image_url": own_url}),
        with_part({"type": "image_embeds", "image_embeds": "AAAA"}),
    ]
    before = servers.asked()
    for route in ("chat/completions", "tokenize"):
        assert post(f"{url}/{route}", with_part({"type": "image_url", "image_url": own_url})) == 400
    assert [post(f"{url}/chat/completions", body) for body in bodies] == [400] * len(bodies)
    assert servers.asked() == before


def test_the_size_limit_holds_before_and_after_gunzip(gateway):
    url, zipped = f"{gateway[1]}/chat/completions", {"Content-Encoding": "gzip"}
    assert post(url, page(1, "x" * 1_100_000)) == 413
    assert post(url, gzip.compress(b" " * 20_000_000), **zipped) == 413
    assert post(url, gzip.compress(json.dumps(page(1)).encode()), **zipped) == 200


def test_a_web_page_cannot_use_it_and_no_caller_can_stop_it(gateway):
    url = gateway[1]
    assert post(f"{url}/chat/completions", page(1), Origin="http://site.test") == 401
    assert post(f"{url}/chat/completions", page(1), Host="site.test") == 401
    assert post(f"{url}/pagemill/retire", {}) == 401
