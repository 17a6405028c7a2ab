"""A real model on loopback: llama.cpp from conda-forge, serving SmolLM2-135M-Instruct from Hugging Face.

Both are fetched once, into the user's cache folder. A `llama-server` on PATH is used if there is one.
"""

import asyncio
import json
import shutil
from pathlib import Path

import gguf
import numpy as np
import rattler
from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path
from safetensors import deserialize

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = user_cache_path("turnspec") / "real-model"


def server_program():
    fetched = CACHE / "llama.cpp/bin/llama-server"
    if found := shutil.which("llama-server") or shutil.which(fetched):
        return found

    async def install():
        machine = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], ["llama.cpp >=9222 cpu*"], virtual_packages=machine)
        await rattler.install(packages, target_prefix=fetched.parents[1], show_progress=False)

    asyncio.run(install())
    return fetched


def model_file():
    if not (path := CACHE / "smollm2-135m-instruct.gguf").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        _convert(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def _fetch(name):
    return Path(hf_hub_download(REPOSITORY, name)).read_bytes()


def _convert(path):
    config = json.loads(_fetch("config.json"))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, config)
    _add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, config):
    tokenizer = json.loads(_fetch("tokenizer.json"))
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(_fetch("tokenizer_config.json"))["chat_template"])


def _add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in deserialize(_fetch("model.safetensors")):
        # A bfloat16 is the upper half of a float32.
        widened = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = widened.view(np.float32).reshape(tensor["shape"])
        # llama.cpp rotates neighbouring pairs of a head, where the original rotates its two halves.
        if count := heads.get(name.split(".")[-2]):
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        stored = weights.astype(np.float16) if weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)


if __name__ == "__main__":
    print(server_program(), "-m", model_file())
