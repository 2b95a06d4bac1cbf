"""Search a real index, and stand in for an embeddings endpoint."""

import dataclasses
import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stored import store

from docspider.config import load_config
from docspider.search import Searcher
from docspider.store.reader import Index

ROOT = "https://docs.example/"


def put(pages, **options):
    return store({ROOT + name: text for name, text in pages.items()}, **options)


def settings(**changes):
    return dataclasses.replace(load_config().settings, **changes)


def search(query, *, searcher=None, sources=None, **options):
    index = Index(settings().database)
    try:
        with index.snapshot() as snapshot:
            versions = [version for version in snapshot.versions() if not sources or version.source in sources]
            return (searcher or Searcher(settings())).search(snapshot, versions, query, **options)
    finally:
        index.close()


def found(query, **options):
    return [hit.url.removeprefix(ROOT) for hit in search(query, **options).hits]


def bag_of_words(text, dimension):
    """A vector in which `hound` means the same as `dog`."""
    vector = [0.0] * dimension
    for word in text.lower().replace("hound", "dog").split():
        vector[zlib.crc32(word.strip(".,:").encode()) % dimension] += 1
    return vector


class Endpoint(ThreadingHTTPServer):
    """Speaks OpenAI's embeddings protocol. `script` holds replies to give first, as (status, headers, body).

    `refuses` may give a status for a request's inputs.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Embeddings)
        self.dimension, self.script, self.requests = 256, [], []
        self.refuses = lambda inputs: 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def settings(self, model="words"):
        return settings(embeddings=model, embeddings_url=self.url)

    def inputs(self):
        return [text for _, _, body in self.requests for text in body["input"]]


class _Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, asked))
        vectors = [bag_of_words(text, self.server.dimension) for text in asked["input"]]
        rows = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)][::-1]
        scripted = self.server.script.pop(0) if self.server.script else None
        status, headers, body = scripted or (self.server.refuses(asked["input"]) or 200, {}, json.dumps({"data": rows}))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
