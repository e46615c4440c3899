"""Semantic search over notes, with embeddings. Vectors are stored by content hash, so a note is embedded once."""

import json
import os
import sqlite3
import time
import urllib.request
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any
from urllib.error import HTTPError

from omc.config import keys
from omc.core.errors import OmcError
from omc.core.extras import how_to_add
from omc.core.redact import MASK, redact
from omc.core.state import state_path
from omc.knowledge import index_files
from omc.knowledge.memory import notes

try:
    import numpy as np
except ImportError:
    raise OmcError(f"Embeddings need an extra. {how_to_add('embeddings')}") from None

SCHEMA = "CREATE TABLE vectors (model TEXT, digest TEXT, passages INTEGER, data BLOB, PRIMARY KEY (model, digest))"
LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
# The base URL, the variable with the key, and the usual model.
ENDPOINTS = {
    "custom": ("", "EMBEDDING_API_KEY", "text-embedding-3-small"),
    "zhipu": ("https://open.bigmodel.cn/api/paas/v4", "ZHIPU_API_KEY", "embedding-3"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/text-embedding-3-small"),
}
BATCH = 32
MAX_PASSAGES = 200
NEAREST = 400
FEW_PASSAGES = 10
REQUEST_SECONDS = 20

_loaded: dict[str, tuple[object, Any]] = {}


class Embedder:
    """Embeds notes and queries with a local model or an OpenAI-compatible endpoint."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._embed: Callable[[list[str]], Any]
        if settings["provider"] == "local":
            self.name = settings["model"] or LOCAL_MODEL
            self._embed = lambda texts: list(_local_model(self.name).embed(texts))
            return
        url, key, model = ENDPOINTS[settings["provider"]]
        if not url:
            url, model = os.environ.get("EMBEDDING_API_BASE", ""), os.environ.get("EMBEDDING_MODEL") or model
        url, key, model = settings["baseUrl"] or url, settings["apiKeyEnv"] or key, settings["model"] or model
        if not url.startswith(("http://", "https://")):
            raise OmcError("Set memory.embedding.baseUrl, or EMBEDDING_API_BASE, to the endpoint's URL.")
        self.name = redact(f"{model} at {url}")
        # A provider of the gateway's may be named `custom` too, and its key is not for this endpoint.
        stored_as = "" if settings["provider"] == "custom" else settings["provider"]
        recipient = keys.Recipient(stored_as, key, url, official_url=ENDPOINTS[settings["provider"]][0])
        self._embed = lambda texts: _request(url, keys.find(recipient), model, texts)

    def embed_new_notes(self, index: sqlite3.Connection, seconds: float) -> int:
        """Embeds notes without vectors, newest first, for about that long. Returns how many are left."""
        with index_files.opened("vectors", SCHEMA) as store:
            done = {row[0] for row in store.execute("SELECT digest FROM vectors WHERE model = ?", (self.name,))}
            rows = index.execute("SELECT digest, max(number) FROM notes GROUP BY digest ORDER BY 2").fetchall()
            waiting = [row for row in rows if row[0] not in done]
            deadline = time.monotonic() + seconds
            while waiting and time.monotonic() < deadline:
                batch: dict[str, list[str]] = {}
                while waiting and sum(map(len, batch.values())) < BATCH:
                    digest, number = waiting.pop()
                    query = "SELECT title, content FROM notes WHERE number = ?"
                    for title, content in index.execute(query, (number,)):
                        batch[digest] = notes.passages(content or title)[:MAX_PASSAGES]
                vectors = self._vectors([text for texts in batch.values() for text in texts])
                for digest, texts in batch.items():
                    own, vectors = vectors[: len(texts)], vectors[len(texts) :]
                    row = (self.name, digest, len(texts), own.astype(np.float16).tobytes())
                    store.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)
            return len(waiting)

    def similarity(self, index: sqlite3.Connection, query: str, condition: str, seconds: float) -> dict[int, float]:
        """For the notes closest to the query, by number: the cosine of their best two adjacent passages."""
        state = (index.execute("SELECT sweep FROM totals").fetchone()[0], condition)
        loaded, table = _loaded.get(self.name, (None, None))
        if loaded != state:
            left = self.embed_new_notes(index, seconds)
            table = self._table(index, condition)
            _loaded[self.name] = None if left else state, table
        if table is None:
            return {}
        numbers, starts, windows, centre = table
        best = np.maximum.reduceat(windows @ _unit(self._vectors([redact(query)[:2000]]) - centre)[0], starts)
        return {numbers[at]: float(best[at]) for at in np.argsort(-best)[:NEAREST]}

    def _table(self, index: sqlite3.Connection, condition: str) -> Any:
        """The note numbers, each note's first row, a vector for each pair of adjacent passages, and the mean."""
        numbers = dict(map(tuple, index.execute(f"SELECT digest, number FROM notes WHERE {condition}")))
        with index_files.opened("vectors", SCHEMA) as store:
            rows = store.execute("SELECT digest, passages, data FROM vectors WHERE model = ?", (self.name,))
            kept = [row for row in rows if row[0] in numbers]
        if not kept:
            return None
        counts = np.array([row[1] for row in kept])
        passages = np.frombuffer(b"".join(row[2] for row in kept), np.float16).reshape(counts.sum(), -1)
        # Subtract the mean, which tells no note from another. With few notes it is unreliable, and is shrunk.
        centre = passages.sum(axis=0, dtype=np.float32) / (len(passages) + FEW_PASSAGES)
        centred = _unit(passages - centre)
        following = np.roll(centred, -1, axis=0)
        following[counts.cumsum() - 1] = 0
        return [numbers[row[0]] for row in kept], counts.cumsum() - counts, _unit(centred + following), centre

    def _vectors(self, texts: list[str]) -> Any:
        rows = [row for at in range(0, len(texts), BATCH) for row in self._embed(texts[at : at + BATCH])]
        return _unit(np.array(rows, np.float32).reshape(len(texts), -1))


def _unit(vectors: Any) -> Any:
    """Scales each row to length 1."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


@cache
def _local_model(name: str) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name == LOCAL_MODEL:
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    return TextEmbedding(name, cache_dir=state_path("models"), threads=max(1, (os.cpu_count() or 1) // 2))


def _request(url: str, key: str | None, model: str, texts: list[str]) -> list[list[float]]:
    body = json.dumps({"model": model, "input": texts}).encode()
    request = urllib.request.Request(f"{url.rstrip('/')}/embeddings", body, {"Content-Type": "application/json"})
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    try:
        with urllib.request.urlopen(request, timeout=REQUEST_SECONDS) as response:
            data = json.load(response)["data"]
    except HTTPError as error:
        said = error.read(2000).decode(errors="replace")
        raise OmcError(f"the endpoint answered {error.code}: {said.replace(key, MASK) if key else said}") from None
    if len(data) != len(texts):
        raise OmcError(f"the endpoint gave {len(data)} vectors for {len(texts)} texts")
    return [item["embedding"] for item in sorted(data, key=lambda item: item.get("index", 0))]
