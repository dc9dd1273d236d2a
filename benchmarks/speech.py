"""Get sentences as a recogniser writes them down. Transcripts are cached outside the project."""

import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

from benchmarks import BenchError
from benchmarks.report import progress
from demo import ROOT

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium"]
PACKAGES = [
    "ctranslate2==4.9.5",
    "faster-whisper==1.2.1",
    "onnxruntime==1.32.0",
    "piper-tts==1.8.0",
    "safetensors==0.8.0",
]
RECOGNISER = Path(__file__).with_name("recogniser.py")


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "achai" / "speech"


def environment(cache: Path) -> Path:
    """Return the Python that has the speech packages, and install them on first need."""
    folder = cache / "environment"
    python, stamp = folder / "bin/python", folder / "installed.txt"
    if python.exists() and stamp.exists() and stamp.read_text().split() == PACKAGES:
        return python
    progress(f"Installing Piper and Whisper's runtime into {folder}")
    places = [ROOT / ".tools/uv/bin", Path(sys.executable).parent, *os.get_exec_path()]
    if uv := shutil.which("uv", path=os.pathsep.join(map(str, places))):
        install = [uv, "pip", "install", "--python", python]
    else:
        install = [python, "-m", "pip", "install"]
    create = [sys.executable, "-m", "venv", "--clear", *(["--without-pip"] if uv else []), folder]
    for command in (create, [*install, "--quiet", *PACKAGES]):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            raise BenchError(f"Could not install {', '.join(PACKAGES)}; the cause is above.")
    stamp.write_text("\n".join(PACKAGES))
    return python


def transcripts_file(cache: Path, voice: str) -> Path:
    """Return where a voice's transcripts are kept. A changed recogniser starts a new file."""
    version = zlib.crc32(RECOGNISER.read_bytes() + " ".join(PACKAGES).encode())
    return cache / f"{voice}-{version:08x}.jsonl"


def read_transcripts(path: Path) -> dict[str, str]:
    """Read the pairs of sentence and transcript, except one that an interruption cut short."""
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(json.loads(line) for line in lines if line.endswith('"]'))


def hear(sentences: list[str], voice: str, cache: Path) -> dict[str, str]:
    """Map each sentence to its transcript. An interrupted run goes on where it stopped."""
    path = transcripts_file(cache, voice)
    known = read_transcripts(path)
    if missing := [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]:
        python = environment(cache)
        progress(f"{voice}: speaking and transcribing {len(missing):,} sentences into {path}")
        with path.open("a") as file:
            print(file=file, flush=True)  # Ends a line that was cut short.
            failed = subprocess.run(
                ["nice", python, "-I", RECOGNISER, voice],
                input="".join(f"{json.dumps(sentence)}\n" for sentence in missing).encode(),
                stdout=file,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                check=False,
            ).returncode
        if failed:
            raise BenchError(f"Could not transcribe the voice {voice}; the cause is above.")
    return read_transcripts(path)
