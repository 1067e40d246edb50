"""Embedding and reranking texts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from myna._model import Model, ProgressCallback
from myna._native import ModelRole

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Embedder(Model):
    _kind = ModelRole.EMBEDDING

    @property
    def dimensions(self) -> int:
        return self._info["dimensions"]

    def embed(self, texts: str | Iterable[str], *, on_progress: ProgressCallback | None = None) -> NDArray[np.float32]:
        """Gives [texts, dimensions], or [dimensions] for one string. A text that is too long is cut, with a warning."""
        import numpy as np

        batch = [texts] if isinstance(texts, str) else list(texts)
        vectors = np.frombuffer(self._handle.embed(batch, on_progress), np.float32)
        return vectors if isinstance(texts, str) else vectors.reshape(len(batch), self.dimensions)


class Reranker(Model):
    _kind = ModelRole.RERANKING

    def score(
        self, query: str, documents: Iterable[str], *, on_progress: ProgressCallback | None = None
    ) -> NDArray[np.float32]:
        """Gives a logit for each document: the higher, the more relevant."""
        import numpy as np

        batch = [documents] if isinstance(documents, str) else list(documents)
        return np.frombuffer(self._handle.rerank(query, batch, on_progress), np.float32)
