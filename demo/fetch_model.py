# /// script
# # Later releases of the client start an interrupted download again from its first byte.
# dependencies = ["huggingface-hub>=0.36,<1", "gguf>=0.17,<1", "numpy>=2.3", "tqdm"]
# ///
"""Download a dense Granite 4 model from Hugging Face, and write it as an 8-bit GGUF file.

Usage: fetch_model.py REPOSITORY FILE. uv runs this in an environment of its own, so that Home
Assistant's pins do not bind these libraries.
"""

import errno
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import constants, hf_hub_download, logging
from tqdm import tqdm

FILES = ("config.json", "chat_template.jinja", "tokenizer.json", "model.safetensors")
Q8 = gguf.GGMLQuantizationType.Q8_0
ROWS_AT_ONCE = 4096

type Tensors = dict[str, np.ndarray]


def download(repository: str) -> dict[str, Path]:
    logging.set_verbosity_error()  # Or each retry prints the whole error.
    try:
        return {name: Path(hf_hub_download(repository, name)) for name in FILES}
    except Exception as err:  # noqa: BLE001  Its errors, and those of its HTTP library, are many.
        if getattr(err, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
            sys.exit(
                f"Cannot write to {constants.HF_HUB_CACHE}: {err.strerror}. "
                "The download takes 0.7 GB. HF_HOME names another folder."
            )
        cause: BaseException = err  # Without a network, the client blames its empty cache.
        while earlier := cause.__cause__ or cause.__context__:
            cause = earlier
        sys.exit(
            f"Cannot download {repository} from {constants.ENDPOINT}: {cause}\n"
            "Check the network, or set HF_ENDPOINT to a mirror."
        )


def read_safetensors(path: Path) -> Tensors:
    """Map the file's bfloat16 tensors as integers, since numpy has no such type."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, not BF16")
        first, last = entry["data_offsets"]
        tensors[name] = data[start + first : start + last].view("<u2").reshape(entry["shape"])
    return tensors


def as_floats(bfloats: np.ndarray) -> np.ndarray:
    return (np.asarray(bfloats, np.uint32) << 16).view(np.float32)


def interleaved(weights: np.ndarray, heads: int) -> np.ndarray:
    """Reorder each head's rows: transformers rotates its two halves, and llama.cpp neighbours."""
    order = np.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return weights[order.ravel()]


def renamed(tensors: Tensors, config: dict) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the tensors as llama.cpp names them. The output layer shares the embeddings."""
    yield "token_embd", tensors["model.embed_tokens.weight"]
    yield "output_norm", tensors["model.norm.weight"]
    for number in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{number}."
        layer = {n.removeprefix(prefix).removesuffix(".weight"): t for n, t in tensors.items()}
        gate, up = np.split(layer["shared_mlp.input_linear"], 2)
        parts = {
            "attn_norm": layer["input_layernorm"],
            "attn_q": interleaved(layer["self_attn.q_proj"], config["num_attention_heads"]),
            "attn_k": interleaved(layer["self_attn.k_proj"], config["num_key_value_heads"]),
            "attn_v": layer["self_attn.v_proj"],
            "attn_output": layer["self_attn.o_proj"],
            "ffn_norm": layer["post_attention_layernorm"],
            "ffn_gate": gate,
            "ffn_up": up,
            "ffn_down": layer["shared_mlp.output_linear"],
        }
        yield from ((f"blk.{number}.{name}", weights) for name, weights in parts.items())


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict, config: dict) -> None:
    kinds = gguf.TokenType
    tokens = {id_: (text, kinds.NORMAL) for text, id_ in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        # A server drops control tokens from a reply, and <tool_call> has to stay in it.
        kind = kinds.CONTROL if added["special"] else kinds.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, types = zip(*(tokens[id_] for id_ in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")  # llama.cpp's name for the pattern that splits its text.
    writer.add_token_list(texts)
    writer.add_token_types([int(kind) for kind in types])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def convert(files: dict[str, Path], target: Path) -> None:
    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(target, "granite")
    add_architecture(writer, config)
    add_tokenizer(writer, json.loads(files["tokenizer.json"].read_bytes()), config)
    writer.add_chat_template(files["chat_template.jinja"].read_text("utf-8"))
    tensors = list(renamed(read_safetensors(files["model.safetensors"]), config))
    for name, weights in tqdm(tensors, "Converting", unit=" tensors"):
        if weights.ndim == 1:
            writer.add_tensor(f"{name}.weight", as_floats(weights))
            continue
        pieces = np.split(weights, range(ROWS_AT_ONCE, len(weights), ROWS_AT_ONCE))
        packed = np.concatenate([gguf.quantize(as_floats(piece), Q8) for piece in pieces])
        writer.add_tensor(f"{name}.weight", packed, raw_dtype=Q8)
    # numpy's error for a full disk does not say that it is one.
    needed = sum(info.nbytes for info in writer.tensors[0].values()) + 2**24
    if shutil.disk_usage(target.parent).free < needed:
        raise OSError(errno.ENOSPC, f"the disk has less than {needed // 10**6} MB free")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(repository: str, target: Path) -> None:
    files, partial = download(repository), target.with_suffix(".partial")
    try:
        convert(files, partial)
        partial.replace(target)
    except OSError as err:
        sys.exit(f"Cannot write {target}: {err.strerror or err}.")
    except (KeyError, ValueError) as err:
        folder = files["config.json"].parents[2]
        sys.exit(f"Cannot convert {repository}: {err!r}. If it is damaged, delete {folder}.")
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except KeyboardInterrupt:
        sys.exit(130)
