"""Speak each line of stdin with Piper, and print what Whisper tiny hears, as lines of JSON.

This runs in an environment of its own (see speech.py), so it imports nothing of the project.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import onnxruntime
from av import AudioFrame, AudioResampler
from faster_whisper.feature_extractor import FeatureExtractor
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig
from safetensors.numpy import load_file
from tokenizers import Tokenizer

WHISPER = "openai/whisper-tiny"
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
RATE = 16_000
# The window that Whisper learnt on. A shorter one saves little, and makes it repeat itself.
WINDOW_SECONDS = 30
LEAD_IN_SECONDS = 0.3
MOST_TOKENS = 64


def load_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    path = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return PiperVoice(
        session=onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]),
        config=PiperConfig.from_dict(json.loads(Path(config).read_bytes())),
    )


def speak(voice: PiperVoice, sentence: str) -> np.ndarray:
    """Return the samples at Whisper's rate. With no random noise, every run gives the same."""
    chunks = voice.synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    frame = AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = voice.config.sample_rate
    resampler = AudioResampler("flt", "mono", RATE)
    frames = resampler.resample(frame) + resampler.resample(None)
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def convert_whisper(tokenizer: Tokenizer, folder: str) -> None:
    """Write the weights in CTranslate2's format. Its own converter would need PyTorch."""
    weights = load_file(hf_hub_download(WHISPER, "model.safetensors"))
    config = json.loads(Path(hf_hub_download(WHISPER, "config.json")).read_bytes())

    def fill(part: Any, *names: str) -> None:
        """Copy a layer, or several as one. Keys have no bias."""
        found = [weights[f"model.{name}.weight"] for name in names]
        biases = [weights.get(f"model.{name}.bias", np.zeros(len(found[0]), "f")) for name in names]
        weight, bias = ("gamma", "beta") if hasattr(part, "gamma") else ("weight", "bias")
        setattr(part, weight, np.concatenate(found))
        setattr(part, bias, np.concatenate(biases))

    def fill_attention(part: Any, name: str, *groups: str) -> None:
        fill(part.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(part.linear, (*groups, "out"), strict=True):
            fill(linear, *(f"{name}.{role}_proj" for role in group.split()))

    sides = ("encoder", "decoder")
    spec = ctranslate2.specs.WhisperSpec(
        *(config[f"{side}_{size}"] for side in sides for size in ("layers", "attention_heads"))
    )
    for side in sides:
        stack = getattr(spec, side)
        stack.position_encodings.encodings = weights[f"model.{side}.embed_positions.weight"]
        fill(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            fill_attention(layer.self_attention, f"{name}.self_attn", "q k v")
            if side == "decoder":
                fill_attention(layer.attention, f"{name}.encoder_attn", "q", "k v")
            fill(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            fill(layer.ffn.linear_0, f"{name}.fc1")
            fill(layer.ffn.linear_1, f"{name}.fc2")
    fill(spec.encoder.conv1, "encoder.conv1")
    fill(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = spec.decoder.embeddings.weight
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    spec.register_vocabulary([tokenizer.id_to_token(id_) for id_ in range(config["vocab_size"])])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(folder)


def transcribe(whisper: Any, tokenizer: Tokenizer, samples: np.ndarray) -> str:
    before = int(LEAD_IN_SECONDS * RATE)
    padded = np.pad(samples, (before, max(0, WINDOW_SECONDS * RATE - before - len(samples))))
    features = np.ascontiguousarray(FeatureExtractor()(padded, padding=0)[None])
    [result] = whisper.generate(
        ctranslate2.StorageView.from_array(features),
        [PROMPT],
        beam_size=1,
        max_length=2 * MOST_TOKENS,  # It generates half of this at most.
    )
    return str(tokenizer.decode(result.sequences_ids[0])).strip()


def main(voice_name: str) -> None:
    voice = load_voice(voice_name)
    tokenizer = Tokenizer.from_file(hf_hub_download(WHISPER, "tokenizer.json"))
    with tempfile.TemporaryDirectory() as folder:
        convert_whisper(tokenizer, folder)
        whisper = ctranslate2.models.Whisper(folder, compute_type="int8", intra_threads=1)
    for sentence in map(json.loads, sys.stdin):
        heard = transcribe(whisper, tokenizer, speak(voice, sentence))
        print(json.dumps([sentence, heard]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
