"""Keeps the frameworks on this machine. They are imported after this."""

import os
import sys

import pytest

for name in [
    name for name in os.environ if name.startswith(("OPENAI_", "LIVEKIT_")) or name.lower().endswith("_proxy")
]:
    del os.environ[name]
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "OTEL_SDK_DISABLED": "true", "ORT_DISABLE_TELEMETRY": "1"}

refused_hosts = []


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        refused_hosts.append(host)
        raise PermissionError(f"the tests may not reach {host}")


sys.addaudithook(refuse_other_hosts)


@pytest.fixture(autouse=True)
def stays_on_this_machine():
    yield
    assert not refused_hosts
