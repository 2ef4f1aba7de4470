"""Writes a SmolLM2 checkpoint as an 8-bit GGUF file: smollm_gguf.py CHECKPOINT_FOLDER OUTPUT.

llama.cpp's own converter needs torch and is not in its conda package. This runs in an environment of its
own, which has gguf and numpy.
"""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np

EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def tensors(path):
    """Each bfloat16 tensor of a safetensors file, as float32."""
    with path.open("rb") as file:
        (index_bytes,) = struct.unpack("<Q", file.read(8))
        index = json.loads(file.read(index_bytes))
        for name, entry in index.items():
            if name != "__metadata__":
                first, end = entry["data_offsets"]
                file.seek(8 + index_bytes + first)
                halves = np.frombuffer(file.read(end - first), "<u2").reshape(entry["shape"])
                yield name, np.left_shift(halves, 16, dtype=np.uint32).view(np.float32)


def pair_rotary_rows(weights, head_size):
    """The checkpoint rotates row i of a head with row i + size/2; llama.cpp rotates neighbours."""
    order = np.arange(head_size).reshape(2, -1).T.ravel()
    return weights.reshape(-1, head_size, weights.shape[1])[:, order].reshape(weights.shape)


def add_shape(writer, config, head_size):
    for add, key in (
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])
    writer.add_rope_dimension_count(head_size)


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    types = dict.fromkeys(range(len(by_id)), gguf.TokenType.NORMAL)
    types.update({added["id"]: gguf.TokenType.CONTROL for added in tokenizer["added_tokens"]})
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in types])
    writer.add_token_types(list(types.values()))
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(folder, output):
    config = json.loads((folder / "config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(output, "llama")
    add_shape(writer, config, head_size)
    add_vocabulary(writer, folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(folder / "model.safetensors"):
        renamed = names.get_name(name.removesuffix(".weight")) + ".weight"
        if ".attn_q." in renamed or ".attn_k." in renamed:
            weights = pair_rotary_rows(weights, head_size)
        if weights.ndim == 1:
            writer.add_tensor(renamed, weights)
        else:
            writer.add_tensor(renamed, gguf.quantize(weights, EIGHT_BITS), raw_dtype=EIGHT_BITS)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2])
