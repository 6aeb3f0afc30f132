"""Converts a SmolLM2 model to a Q8_0 GGUF file that llama-server loads."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np

QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocab = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocab)
    writer.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in vocab])
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"]
    )


def add_tensors(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    raw = np.memmap(folder / "model.safetensors", np.uint8, "r")
    data_start = 8 + int(raw[:8].view("<u8")[0])
    header = json.loads(bytes(raw[8:data_start]))
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for key, entry in header.items():
        if (name := names.get_name(key, try_suffixes=(".weight",))) is None:
            continue  # The config has fewer layers than the file.
        start, end = (data_start + offset for offset in entry["data_offsets"])
        bfloat16 = np.array(raw[start:end]).view("<u2")
        tensor = (bfloat16.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        if heads := rotated.get(key.split(".")[-2]):  # llama.cpp interleaves the rotary halves.
            tensor = (
                tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            )
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quantize(tensor, QUANTIZATION), raw_dtype=QUANTIZATION)


def convert(folder: Path, out: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, folder)
    add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
