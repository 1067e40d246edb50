"""What all kinds of model share."""

import os
from collections.abc import Callable
from typing import ClassVar, NoReturn, Self, TypeAlias, Unpack

from myna import _native
from myna._audio import FilePath
from myna._options import ModelOptions
from myna._settings import to_settings

ProgressCallback: TypeAlias = Callable[[str, float], object]
"""Takes a stage, such as "download", and how far it is, from 0 to 1. If it raises, so does the call it was given to."""


class Model:
    """Weights on a device. They are freed by `close`, by leaving a `with` block, or with the last reference."""

    _kind: ClassVar[_native.ModelRole]

    def __init__(
        self,
        name: FilePath | None = None,
        *,
        on_progress: ProgressCallback | None = None,
        **options: Unpack[ModelOptions],
    ) -> None:
        """`name` is a path or any name that the command line takes. The model is downloaded if need be."""
        self._handle = _native.Model(self._kind, name, to_settings("myna_model_load", options), on_progress)
        self._info = self._handle.info()

    @property
    def path(self) -> str:
        """Where the weights were read from. Empty for the built-in speech detector."""
        return os.fsdecode(self._info["path"])

    @property
    def device(self) -> str:
        """For people, such as "cuda:0 (NVIDIA H200)"."""
        return self._info["device"]

    def close(self) -> None:
        """Calls and streams that have begun go on, and keep the weights until they end."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<myna.{type(self).__name__} {self.path!r} on {self.device}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied; load it in the process that uses it")
