"""Turns a Llama's or SmolLM3's safetensors into a quantised GGUF, without torch."""

import json
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from hierdebug_core._errors import HierdebugError
from hierdebug_core._model.hub import Repository
from hierdebug_core._model.store import OnProgress

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_ROWS_AT_ONCE = 64
# Four bits are faster on a CPU than eight. These tensors lose least by it, unless the network is
# so narrow that it is fast anyway.
_COARSE = (".ffn_gate.", ".ffn_up.", ".attn_q.", ".attn_k.")
_NARROW = 1024
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp splits text by rules that it knows by name, so we must recognise the repository's.
_PRE_TOKENIZERS: dict[str, list[dict[str, object]]] = {
    "smollm": [{"type": "Digits", "individual_digits": True}, _BYTE_LEVEL],
    "gpt-2": [_BYTE_LEVEL],
    "llama-bpe": [
        {"type": "Split", "pattern": {"Regex": _LLAMA_3_WORDS}, "behavior": "Isolated"},
        _BYTE_LEVEL | {"use_regex": False},
    ],
}


@dataclass(frozen=True)
class _Tensor:
    name: str
    stored: NDArray[Any]

    @property
    def encoding(self) -> Encoding:
        if self.stored.ndim == 1 or self.stored.shape[-1] % 32:
            return Encoding.F32
        is_coarse = any(part in self.name for part in _COARSE) and self.stored.shape[-1] > _NARROW
        return Encoding.Q4_0 if is_coarse else Encoding.Q8_0


def convert(repository: Repository, target: Path, on_progress: OnProgress) -> None:
    """Downloads the weights only once the small files show that they can be converted."""
    draft = target.with_name(f"{target.name}.part")
    try:
        _write(draft, repository, on_progress)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise HierdebugError(
            f"{repository.name} can't be converted: {reason}. Name a GGUF instead, as "
            "OWNER/REPOSITORY/FILE.gguf.",
            slug="unsupported-model",
        ) from None
    draft.replace(target)


def _write(path: Path, repository: Repository, on_progress: OnProgress) -> None:
    files = repository.files()
    shards = [file for file in files if file.startswith("model") and file.endswith(".safetensors")]
    if not shards:
        raise ValueError("it has no safetensors")

    def read(file: str) -> Any:
        if file not in files:
            raise KeyError(file)
        return json.loads(repository.download(file).read_bytes())

    config = read("config.json")
    kind = config.get("model_type")
    if kind not in _ARCHITECTURES:
        raise ValueError(f"its architecture is {kind}, not {' or '.join(_ARCHITECTURES)}")
    with closing(gguf.GGUFWriter(path, kind)) as writer:
        writer.add_name(repository.name)
        _describe_network(writer, config)
        _describe_tokenizer(writer, config, read("tokenizer.json"))
        if "chat_template.jinja" in files:
            writer.add_chat_template(repository.download("chat_template.jinja").read_text("utf-8"))
        elif template := read("tokenizer_config.json").get("chat_template"):
            writer.add_chat_template(template)
        tensors = [
            each for shard in shards for each in _tensors(repository.download(shard), config)
        ]
        _write_tensors(writer, tensors, config, on_progress)


def _tensors(shard: Path, config: dict[str, Any]) -> Iterator[_Tensor]:
    kind = config["model_type"]
    names = gguf.get_tensor_name_map(_ARCHITECTURES[kind], config["num_hidden_layers"])
    for stored_name, stored in _read_safetensors(shard):
        if not stored_name.endswith("inv_freq"):
            name = names.get_name(stored_name, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise ValueError(f"its tensor {stored_name} is not part of a {kind}")
            yield _Tensor(name, stored)


def _write_tensors(
    writer: gguf.GGUFWriter, tensors: list[_Tensor], config: dict[str, Any], on_progress: OnProgress
) -> None:
    for tensor in tensors:
        shape = gguf.quant_shape_to_byte_shape(tensor.stored.shape, tensor.encoding)
        writer.add_tensor_info(
            tensor.name, shape, np.dtype(np.uint8), math.prod(shape), tensor.encoding
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    done, total = 0, sum(tensor.stored.nbytes for tensor in tensors)
    for tensor in tensors:
        writer.write_tensor_data(_encode(tensor, config))
        done += tensor.stored.nbytes
        on_progress("Converting to GGUF", done, total)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    rope = config.get("rope_parameters") or config
    if config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
        raise ValueError("it scales its rotary embeddings")
    if config["model_type"] == "smollm3":
        # A GGUF can't say which layers have no rotary embeddings: llama.cpp takes every fourth.
        rotary = [int(layer % 4 != 3) for layer in range(config["num_hidden_layers"])]
        if config["no_rope_layers"] != rotary or config.get("use_sliding_window"):
            raise ValueError("its layers are not laid out like SmolLM3-3B's")
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(float(rope.get("rope_theta", 10_000)))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer_name(tokenizer))
    # The embedding can have more rows than there are tokens.
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    ends = config["eos_token_id"]
    writer.add_eos_token_id(ends[-1] if isinstance(ends, list) else ends)
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    template = (tokenizer.get("post_processor") or {}).get("single") or [{}]
    writer.add_add_bos_token("SpecialToken" in template[0])


def _pre_tokenizer_name(tokenizer: dict[str, Any]) -> str:
    whole = tokenizer.get("pre_tokenizer") or {}
    steps = whole.get("pretokenizers", [whole])
    for name, wanted in _PRE_TOKENIZERS.items():
        if (
            tokenizer["model"]["type"] == "BPE"
            and len(steps) == len(wanted)
            and all(want.items() <= step.items() for want, step in zip(wanted, steps, strict=True))
        ):
            return name
    raise ValueError("its tokenizer is not SmolLM's, GPT-2's or Llama 3's")


def _read_safetensors(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    """The `safetensors` package can't give bfloat16 to NumPy, which lacks the type."""
    for name, tensor in SafetensorsLocal(path).tensors.items():
        if tensor.dtype not in _STORED_AS:
            raise ValueError(f"its tensor {name} is of the type {tensor.dtype}")
        # Windows would call this a lack of memory.
        if tensor.data_range.offset + tensor.data_range.size > path.stat().st_size:
            raise ValueError(f"{path.name} is cut short")
        yield name, tensor.mmap_bytes().view(_STORED_AS[tensor.dtype]).reshape(tensor.shape)


def _encode(tensor: _Tensor, config: dict[str, Any]) -> NDArray[np.uint8]:
    values = np.asarray(tensor.stored)
    heads = config["num_attention_heads"]
    if ".attn_q." in tensor.name:
        values = _interleave_halves(values, heads)
    elif ".attn_k." in tensor.name:
        values = _interleave_halves(values, config.get("num_key_value_heads") or heads)
    parts = (values[row : row + _ROWS_AT_ONCE] for row in range(0, len(values), _ROWS_AT_ONCE))
    encoded = [gguf.quantize(_as_float32(part), tensor.encoding) for part in parts]
    return np.concatenate(encoded).view(np.uint8)


def _interleave_halves(values: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates the two halves of a head together, and llama.cpp neighbouring rows."""
    return values.reshape(heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)


def _as_float32(values: NDArray[Any]) -> NDArray[np.float32]:
    if values.dtype == np.uint16:
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)
