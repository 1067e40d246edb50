import json
import time

import pytest
import websockets.sync.client
from harness import CHAT_MODEL, PATIENCE, Server, wait_until
from openai.types.realtime import ClientSecretCreateResponse

PATH = "/v1/realtime/client_secrets"


@pytest.fixture(scope="module")
def locked():
    with Server("--api-key", "first,second,third") as server:
        yield server


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def open_session(server, secret):
    """As a browser does."""
    protocols = ["realtime", f"openai-insecure-api-key.{secret}"]
    with websockets.sync.client.connect(
        f"ws://{server.address}/v1/realtime", subprotocols=protocols, proxy=None
    ) as call:
        return json.loads(call.recv(PATIENCE))["session"]


def test_a_secret_opens_sessions_with_its_settings(locked):
    wanted = {"type": "realtime", "model": "gpt-realtime", "instructions": "Be brief.", "temperature": 0.25}
    with locked.client("second") as client:
        secret = client.realtime.client_secrets.create(session=wanted, expires_after={"seconds": 100})
    assert secret.value.startswith("ek_") and secret.expires_at == pytest.approx(time.time() + 100, abs=60)
    one, two = open_session(locked, secret.value), open_session(locked, secret.value)
    assert (one["instructions"], one["temperature"], one["model"]) == ("Be brief.", 0.25, CHAT_MODEL)
    assert one["id"] != two["id"]


def test_a_secret_is_good_for_nothing_else(locked):
    answer = locked.request("POST", PATH, headers=bearer("first")).json()
    secret = ClientSecretCreateResponse.model_validate(answer).value
    for method, path in [("POST", PATH), ("POST", "/v1/realtime/sessions"), ("GET", "/v1/models")]:
        assert locked.request(method, path, headers=bearer(secret)).status == 401
    assert locked.request("POST", PATH).status == 401


def test_a_secret_works_for_the_key_that_made_it(locked):
    def cached_tokens(key):
        question = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Why? " * 40}]}
        with locked.client(key) as client, client.realtime.connect(model="gpt-realtime") as call:
            call.response.create(response={"input": [question], "output_modalities": ["text"], "max_output_tokens": 1})
            return next(e for e in call if e.type == "response.done").response.usage.input_token_details.cached_tokens

    secrets = [locked.request("POST", PATH, headers=bearer(key)).json()["value"] for key in ("first", "second")]
    cached_tokens("first")
    assert cached_tokens(secrets[0]) > 80 > cached_tokens(secrets[1])


def test_a_secret_expires(locked):
    def is_refused():
        try:
            return not open_session(locked, secret["value"])
        except websockets.InvalidStatus as refusal:
            return refusal.response.status_code == 401

    start = time.monotonic()
    secret = locked.request("POST", PATH, {"expires_after": {"seconds": 10}}, bearer("first")).json()
    time.sleep(9.5)
    wait_until(is_refused)
    assert time.monotonic() - start >= 10


def test_an_unknown_secret_is_refused_even_where_no_key_is_needed(server):
    with pytest.raises(websockets.InvalidStatus, match="401"):
        open_session(server, "ek_myna_" + "0" * 48)


def test_the_beta_and_transcription_have_secrets_too(locked):
    with locked.client("first") as client:
        beta = client.beta.realtime.sessions.create(input_audio_format="g711_ulaw")
        dictation = client.realtime.client_secrets.create(session={"type": "transcription"})
    assert beta.input_audio_format == "g711_ulaw"
    assert open_session(locked, beta.client_secret.value)["audio"]["input"]["format"] == {"type": "audio/pcmu"}
    assert open_session(locked, dictation.value)["type"] == "transcription"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"expires_after": {"seconds": 7201}}, "7200"),
        ({"session": {"model": "absent"}}, "absent"),
        ({"session": {"audio": {"output": {"voice": "nobody"}}}}, "nobody"),
        ({"session": {"modalities": ["text"]}}, "beta"),
        ({"session": []}, "an object"),
    ],
)
def test_bad_settings_are_refused_at_once(locked, body, cause):
    reply = locked.request("POST", PATH, body, bearer("first"))
    assert reply.status in (400, 404) and cause in reply.error()["message"]


def test_one_key_cannot_crowd_out_another(locked):
    large = {"session": {"instructions": "a" * (256 << 10)}}
    statuses = [locked.request("POST", PATH, large, bearer("third")).status for _ in range(64)]
    assert statuses == [200] * 63 + [429]
    assert locked.request("POST", PATH, large, bearer("first")).status == 200
