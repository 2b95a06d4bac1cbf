"""A sentence-embedding model run by onnxruntime."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from docspider import cores
from docspider.embeddings import pooling, word_table
from docspider.embeddings.base import EmbeddingError, prefixes
from docspider.embeddings.files import TOKENIZER, ModelFiles

# These models' token vectors point the same way as their results, so they can stand in for the text that is not read.
WITH_WORD_TABLE = "all-minilm"
WORDS_WEIGHT = 0.4  # of the token vectors' sum, against 1 for the model's result
WORDS_TOKENS = 512  # how many of them are added up
PASSAGE_TOKENS = 64  # the fewest that any other model reads
QUERY_TOKENS = 128
LAST_LATIN = "\u024f"
MULTILINGUAL_BYTES = 2_500_000  # of a tokenizer; English ones take about 1 MB
THREADS = min(4, cores.usable())


class LocalModel:
    """An embedding model that runs in this process.

    Texts run one at a time: an int8 model scales each batch as a whole, so batching would change the vectors.
    """

    batch = 128

    def __init__(self, files: ModelFiles) -> None:
        self.name = files.name()
        self._query_prefix, self._passage_prefix = prefixes(self.name)
        self._graph = files.graph
        self._pooling = pooling.stated_in(files.folder)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(files.folder / TOKENIZER)
            self._multilingual = (files.folder / TOKENIZER).stat().st_size > MULTILINGUAL_BYTES
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(files.graph, options, providers=["CPUExecutionProvider"])
            self._inputs = [wanted.name for wanted in self._session.get_inputs()]
            self._outputs = [made.name for made in self._session.get_outputs()]
            self._dimension = len(self.query("test"))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise EmbeddingError(
                f"The model in {files.folder} does not run ({str(error).splitlines()[0][:200]}). "
                "Replace that folder, or run `docspider doctor --repair` if docspider downloaded it."
            ) from error

    def supports_script(self, text: str) -> bool:
        letters = [letter for letter in text if letter.isalpha()]
        return self._multilingual or sum(letter > LAST_LATIN for letter in letters) * 3 <= len(letters)

    def query(self, text: str) -> NDArray[np.float32]:
        return self._run(self._tokens(self._query_prefix + text, QUERY_TOKENS))

    def passages(self, texts: Sequence[str], lengths: Sequence[int] = ()) -> NDArray[np.float32]:
        embed = functools.partial(self._passage, self._word_table)
        with ThreadPoolExecutor(THREADS) as pool:
            return np.stack(list(pool.map(embed, texts, lengths or [PASSAGE_TOKENS] * len(texts))))

    @functools.cached_property
    def _word_table(self) -> word_table.WordTable | None:
        return word_table.read(self._graph, self._dimension) if WITH_WORD_TABLE in self.name.lower() else None

    def _passage(self, table: word_table.WordTable | None, text: str, length: int) -> NDArray[np.float32]:
        text = self._passage_prefix + text
        if not table:
            return self._run(self._tokens(text, max(length, PASSAGE_TOKENS)))
        *ids, end = self._tokens(text, WORDS_TOKENS)  # between the tokens for the start and the end
        return _unit(self._run([*ids[: length - 1], end])) + WORDS_WEIGHT * _unit(table.vector(ids[1:]))

    def _tokens(self, text: str, most: int) -> list[int]:
        return list(self._tokenizer.encode(text[: most * 12], padding=None, truncation=Truncation(max_length=most)).ids)

    def _run(self, token_ids: Sequence[int]) -> NDArray[np.float32]:
        ids = np.array([token_ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: given[name] for name in self._inputs})
        tokens = next((output[0] for output in outputs if output.ndim == 3), None)
        pooled = {name: output[0] for name, output in zip(self._outputs, outputs, strict=True) if output.ndim == 2}
        # Only `sentence_embedding` is known to follow the stated pooling. BERT's `pooler_output` does not.
        if tokens is None or (pooled and not self._pooling) or "sentence_embedding" in pooled:
            return np.asarray(pooled.get("sentence_embedding", next(iter(pooled.values()))), dtype=np.float32)
        return np.asarray(pooling.METHODS[self._pooling or "mean"](tokens), dtype=np.float32)


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
