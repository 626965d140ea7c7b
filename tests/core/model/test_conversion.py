import json
import struct

import gguf
import numpy as np
import pytest

from hierdebug_core._errors import HierdebugError
from hierdebug_core._model.conversion import convert

WIDTH = 2048
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "head_dim": 4,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "vocab_size": 4,
    "eos_token_id": 2,
}
TOKENIZER = {
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]},
    "added_tokens": [{"id": 2, "content": "<end>", "special": True}],
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
}


NUMBERED_ROWS = {"model.layers.0.self_attn.q_proj.weight": np.arange(8)[:, None] * np.ones(WIDTH)}


def safetensors(tensors=NUMBERED_ROWS):
    entries, data = {}, b""
    for name, values in tensors.items():
        stored = (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(stored)]
        entries[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += stored
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + data


class Folder:
    name = "owner/tiny"

    def __init__(self, path, changes):
        self._path = path
        self._files = {
            "config.json": CONFIG,
            "tokenizer.json": TOKENIZER,
            "tokenizer_config.json": {"chat_template": "{{ messages }}"},
            "model.safetensors": safetensors(),
            **changes,
        }

    def files(self):
        return list(self._files)

    def download(self, file):
        content = self._files[file]
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (self._path / file).write_bytes(data)
        return self._path / file


def converted(folder, changes):
    convert(Folder(folder, changes), folder / "out.gguf", lambda *progress: None)
    return gguf.GGUFReader(folder / "out.gguf")


def test_queries_are_reordered_and_quantised(tmp_path):
    reader = converted(tmp_path, {})
    (tensor,) = reader.tensors
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.attn_q.weight", "Q4_0")
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)
    assert rows[:, 0].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert reader.fields["tokenizer.ggml.tokens"].contents() == ["a", "b", "<end>", "[PAD3]"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"config.json": CONFIG | {"model_type": "bert"}}, "bert"),
        ({"config.json": CONFIG | {"rope_scaling": {"factor": 8}}}, "rotary"),
        ({"config.json": CONFIG | {"model_type": "smollm3", "no_rope_layers": [0]}}, "layers"),
        ({"config.json": {"model_type": "llama"}}, "is missing"),
        ({"tokenizer.json": TOKENIZER | {"pre_tokenizer": None}}, "tokenizer"),
        ({"model.safetensors": safetensors()[:-64]}, "is cut short"),
    ],
)
def test_what_cannot_be_converted_is_a_clear_error(tmp_path, changes, cause):
    with pytest.raises(HierdebugError, match=cause):
        converted(tmp_path, changes)
    assert not (tmp_path / "out.gguf").exists()
