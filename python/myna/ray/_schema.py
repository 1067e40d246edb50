"""The columns that the stages add. Their types are stated, so that a batch of failures has them too."""

import pyarrow as pa

ERROR = pa.field("error", pa.string())

_TIMED_TEXT = [("start", pa.float64()), ("end", pa.float64()), ("text", pa.string())]
_WORD = pa.struct([*_TIMED_TEXT, ("probability", pa.float64()), ("overlapped", pa.bool_())])
_SPEAKER = [("speaker", pa.int32()), ("speaker_name", pa.string())]
_SEGMENT = pa.struct([*_TIMED_TEXT, *_SPEAKER, ("language", pa.string()), ("words", pa.list_(_WORD))])

TRANSCRIPT = pa.schema(
    [
        ("text", pa.string()),
        ("language", pa.string()),
        ("duration", pa.float64()),
        ("segments", pa.list_(_SEGMENT)),
        ("warnings", pa.list_(pa.string())),
        ERROR,
    ]
)
DOCUMENT = pa.field("document", pa.string())
SPEECH = pa.schema([("audio", pa.large_binary()), ERROR])

# The command's output.
RESULTS = pa.schema([("path", pa.string()), *TRANSCRIPT, ("stamp", pa.string()), ("settings", pa.string())])
