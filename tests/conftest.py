"""Fixtures for the tests that drive `myna serve`."""

import contextlib

import pytest
from harness import THINKING_TEMPLATE, Server


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture(scope="session")
def thinking_server(tmp_path_factory):
    """Its model begins each reply in reasoning, which only a budget ends. It has a short context."""
    template = tmp_path_factory.mktemp("thinking") / "template.jinja"
    template.write_text(THINKING_TEMPLATE)
    with Server("--template", template, "--context", 256) as running:
        yield running


@pytest.fixture
def start_server():
    """Starts servers with further flags, and stops them after the test."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **options: servers.enter_context(Server(*flags, **options))
