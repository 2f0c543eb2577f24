import openai
import pytest


@pytest.fixture
def client(service):
    with openai.OpenAI(base_url=f"{service.url}/v1", api_key="unused", max_retries=0) as opened:
        yield opened


def said(text):
    return [{"role": "user", "content": text}]


def test_a_model_goes_by_its_own_name_or_its_servers(client):
    assert {model.id for model in client.models.list()} == {"main", "m", "large", "big"}
    assert client.models.retrieve("m").id == "m"
    for model in ("main", "m"):
        reply = client.chat.completions.create(model=model, messages=said("PAGE60X"))
        assert (reply.model, reply.choices[0].message.content) == ("m", "PAGE60X")


def test_streaming(client):
    chunks = list(client.chat.completions.create(model="main", messages=said("PAGE61X"), stream=True))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "PAGE61X"
    assert chunks[-1].choices[0].finish_reason == "stop"


def test_errors_are_openais(client):
    with pytest.raises(openai.NotFoundError, match="does not exist"):
        client.chat.completions.create(model="other", messages=said("Hello"))
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(model="main", messages=said("SIMFAULT400"), stream=True)


def test_an_image_url_is_not_passed_on(service, client):
    image = {"type": "image_url", "image_url": {"url": f"{service.url}/picture.png"}}
    with pytest.raises(openai.BadRequestError, match="data: URL"):
        client.chat.completions.create(model="main", messages=said([image]))


def test_a_caller_cannot_pose_as_a_backfill(service, client):
    for _ in range(2):
        client.chat.completions.create(model="m", messages=said("PAGE62X"), extra_headers={"X-Pagemill-Partition": "p"})
    assert service.box.asked().count("PAGE62X") == 2
