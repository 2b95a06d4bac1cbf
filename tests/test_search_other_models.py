"""Endpoints and local models that differ from the default ones."""

import json

import numpy as np
import pytest
from searching import Endpoint, bag_of_words, settings

from docspider.embeddings import endpoint, files, models, pooling, word_table
from docspider.embeddings.base import EmbeddingError

TEXTS = [f"word{n} " * (1 + n % 3) for n in range(20)]


@pytest.fixture
def server():
    with Endpoint() as served:
        yield served


@pytest.mark.parametrize(
    "rows",
    [
        [{"embedding": [1, 0]}, {"index": 1, "embedding": [0, 1]}],
        [{"index": 1, "embedding": [0, 1]}, {"embedding": [1, 0]}],
        [{"embedding": [1, 0]}, {"embedding": [0, 1]}],
    ],
)
def test_a_row_without_an_index_keeps_its_place(server, rows):
    server.script = [(200, {}, json.dumps({"data": rows}))]
    assert models.load(server.settings()).passages(["a", "b"]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_refused_batch_is_split_and_only_the_long_text_is_cut(server, status):
    server.refuses = lambda inputs: status * (len(inputs) > 6 or max(map(len, inputs)) > 500)
    made = models.load(server.settings()).passages([*TEXTS, "long " * 400, *TEXTS])
    expected = [bag_of_words(text, 256) for text in (*TEXTS, "long " * 100, *TEXTS)]
    assert np.allclose(made, expected)


def test_an_endpoint_that_refuses_everything_is_soon_given_up(server):
    server.refuses = lambda _: 400
    with pytest.raises(EmbeddingError, match=r"answered 400.*offers the model"):
        models.load(server.settings()).passages(["long " * 600] * endpoint.BATCH)
    assert len(server.requests) < 15


def test_only_a_remote_endpoint_is_asked_through_the_proxy(server, monkeypatch):
    with Endpoint() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1").removeprefix("http://"))
        monkeypatch.setenv("no_proxy", "")
        for url in (server.url, "http://models.example/v1"):
            models.load(settings(embeddings="words", embeddings_url=url)).query("dog")
    assert [path for path, _, _ in proxy.requests] == ["http://models.example/v1/embeddings"]
    assert len(server.requests) == 1
    for host in ("localhost", "[::1]", "0.0.0.0", "127.0.0.2", "192.168.1.9", "gpu", "host.docker.internal"):
        assert endpoint._proxy_for(f"http://{host}:11434/v1") is None  # a decision only; nothing is sent


def write_pooling(folder, config):
    (folder / pooling.POOLING).parent.mkdir(exist_ok=True)
    (folder / pooling.POOLING).write_text(json.dumps(config), "utf-8")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False, "include_prompt": True}, [1, 8]),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, [2, 5]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, [2, 5]),
        ({"pooling_mode_max_tokens": True}, [3, 8]),
        ({"pooling_mode_weightedmean_tokens": True}, [7, 12]),
        ({"pooling_mode": "lasttoken"}, [3, 2]),
    ],
)
def test_the_pooling_comes_from_the_models_files(tmp_path, config, expected):
    write_pooling(tmp_path, config)
    assert pooling.METHODS[pooling.stated_in(tmp_path)](np.array([[1, 8], [3, 2]])).tolist() == expected


@pytest.mark.parametrize("config", [[], {}, {"pooling_mode": "median"}, {"pooling_mode": ["cls", "max"]}])
def test_an_unknown_pooling_is_named(tmp_path, config):
    write_pooling(tmp_path, config)
    with pytest.raises(EmbeddingError, match="exactly one of the poolings"):
        pooling.stated_in(tmp_path)


@pytest.mark.parametrize(
    ("outputs", "method", "is_same"),
    [(b"last_hidden_state", "mean", True), (b"last_hidden_state", "cls", False), (b"pooler_output", "mean", False)],
)
def test_a_pooling_that_changes_the_vectors_changes_the_models_name(tmp_path, outputs, method, is_same):
    model = files.ModelFiles(tmp_path, tmp_path / "model.onnx")
    model.graph.write_bytes(outputs)
    before = model.name()
    write_pooling(tmp_path, {"pooling_mode": method})
    assert (model.name() == before) == is_same


def field(number, value):
    """A protobuf field with a small number or a short message."""
    return bytes([number << 3, value]) if isinstance(value, int) else bytes([number << 3 | 2, len(value)]) + value


@pytest.mark.parametrize(("code", "kind"), [(1, "float32"), (2, "uint8"), (3, "int8"), (10, "float16")])
def test_the_word_table_is_found_among_a_models_tensors(tmp_path, code, kind):
    def tensor(name, rows):
        data = field(9, np.array(rows, dtype=kind).tobytes()) if rows else b""
        return field(5, field(1, 3) + field(1, 2) + field(2, code) + field(8, name) + data)

    def read(*tensors, dimension=2):
        (tmp_path / "model.onnx").write_bytes(field(1, 8) + field(7, b"".join(tensors)))
        return word_table.read(tmp_path / "model.onnx", dimension)

    other = tensor(b"positions", [[9, 9]] * 3)
    table = read(other, tensor(b"word_embeddings.weight", [[3, 2], [2, 4], [1, 0]]))
    assert table.vector([0, 1, 0, 0, 0]).tolist() == [2, 2]
    assert read(other, tensor(b"word_embeddings.in_another_file", None)) is None
    assert read(tensor(b"word_embeddings.packed", [[1, 2]] * 3), dimension=4) is None
