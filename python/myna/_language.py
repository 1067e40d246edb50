"""Chat and completion."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

from myna._audio import FilePath
from myna._model import Model
from myna._native import EventType, ModelRole
from myna._options import ChatOptions, CompleteOptions
from myna._settings import to_settings
from myna._stream import Stream

Messages: TypeAlias = str | Sequence[Mapping[str, Any]]
"""As in OpenAI's chat API. A string is one message from the user."""


@dataclass(frozen=True, slots=True)
class Delta:
    """More of a reply's text, or of the reasoning before it. The other is empty."""

    text: str = ""
    reasoning: str = ""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    reasoning: str
    message: dict[str, Any]  # Append it to the messages to go on. It holds any "tool_calls". Empty for a completion.
    finish_reason: str  # "stop", "length" or "tool_calls".
    prompt_tokens: int
    cached_tokens: int  # Those of the prompt that an earlier job had already computed.
    generated_tokens: int


READERS = {EventType.TEXT: lambda text: Delta(text=text), EventType.REASONING: lambda text: Delta(reasoning=text)}


def gather(stream: Stream[Delta]) -> Reply:
    with stream:
        deltas = list(stream)
    info = stream.info
    return Reply(
        text="".join(delta.text for delta in deltas),
        reasoning="".join(delta.reasoning for delta in deltas),
        message=info.message or {},
        finish_reason=info.finish_reason,
        prompt_tokens=info.prompt_tokens,
        cached_tokens=info.cached_tokens,
        generated_tokens=info.generated_tokens,
    )


class LanguageModel(Model):
    """It remembers what it computed for earlier prompts, so a conversation pays only for its new messages."""

    _kind = ModelRole.LANGUAGE

    @property
    def context(self) -> int:
        """The most tokens that the model was made for."""
        return self._info["context"]

    def chat(self, messages: Messages, **options: Unpack[ChatOptions]) -> Reply:
        """Answers messages as in OpenAI's chat API, or a string from the user. `ChatOptions` lists the keywords."""
        return gather(self.stream_chat(messages, **options))

    def stream_chat(self, messages: Messages, **options: Unpack[ChatOptions]) -> Stream[Delta]:
        """As `chat`, piece by piece. At the end the stream's `info` has the message."""
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        return Stream(self._handle.chat(json.dumps(messages), to_settings("myna_chat", options)), READERS)

    def complete(self, prompt: str, **options: Unpack[CompleteOptions]) -> Reply:
        """Continues `prompt`, to which no template is applied. `CompleteOptions` lists the keywords.

        With `suffix`, it fills in the text between the two.
        """
        return gather(self.stream_completion(prompt, **options))

    def stream_completion(self, prompt: str, **options: Unpack[CompleteOptions]) -> Stream[Delta]:
        """As `complete`, piece by piece."""
        return Stream(self._handle.complete(prompt, to_settings("myna_complete", options)), READERS)

    def save_state(self, path: FilePath) -> None:
        """Saves what the model has computed for its latest chat or completion. Keep the messages yourself."""
        self._handle.save_state(path)

    def load_state(self, path: FilePath) -> None:
        """Loads a file of `save_state`, so that a chat or a prompt that begins like its text skips that part."""
        self._handle.load_state(path)
