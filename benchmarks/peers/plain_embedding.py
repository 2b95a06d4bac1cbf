"""The plain way to embed a data folder's sections: each alone, cut at 128 tokens, with the same model.

It embeds every tenth section, and prints the CPU seconds for 1,000.
"""

import sqlite3
import time

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from docspider.config import load_config
from docspider.embeddings import files

settings = load_config().settings
model = files.require(settings)
tokenizer = Tokenizer.from_file(model.folder / files.TOKENIZER)
tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=128)
encoder = tokenizer.compile()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(model.graph, options)
rows = list(sqlite3.connect(settings.database).execute("SELECT title, parents, heading, text FROM sections"))[::10]
began = time.process_time()
for row in rows:
    ids = np.array([encoder.encode("{} > {} > {}: {}".format(*row)[:2000]).ids], dtype=np.int64)
    session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)})
print(1000 * (time.process_time() - began) / len(rows))
