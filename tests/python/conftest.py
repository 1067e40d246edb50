"""The models of tests/models.txt, each loaded once for a file's tests."""

import myna
import numpy as np
import pytest
from harness import CARDS, CHAT_MODEL, VOICE, samples_of


@pytest.fixture(scope="session")
def whisper():
    return myna.Transcriber("tiny", threads=1, offline=True)


@pytest.fixture(scope="session")
def speaker():
    return myna.Speaker(VOICE, threads=1, offline=True)


@pytest.fixture(scope="session")
def language_model():
    return myna.LanguageModel(CHAT_MODEL, threads=1, offline=True, context=2048)


@pytest.fixture(scope="session")
def embedder():
    return myna.Embedder("sentence-transformers/all-MiniLM-L6-v2", threads=1, offline=True)


@pytest.fixture(scope="session")
def cards():
    """The samples of CARDS, as 16-bit integers at 16 kHz."""
    return np.frombuffer(samples_of(CARDS), np.int16)
