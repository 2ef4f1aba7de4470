"""A real llama.cpp server with a small public model. Both are fetched on first use, then cached."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

TINY, SMALL = "SmolLM2-135M-Instruct", "SmolLM2-1.7B-Instruct"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "patchwall-tests/llama"
_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_START_SECONDS = 300


@dataclass(frozen=True)
class LlamaServer:
    url: str
    model: str

    @property
    def env(self):
        return {"PATCHWALL_MODEL_URL": self.url, "PATCHWALL_MODEL": self.model}

    def output_tokens(self):
        """All that it has generated, by its own count."""
        metrics = httpx.get(self.url.removesuffix("/v1") + "/metrics", timeout=60).text
        name = "llamacpp:tokens_predicted_total "
        return next(int(float(line.split()[1])) for line in metrics.splitlines() if line.startswith(name))


def _run(*command):
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)


def _program():
    if found := shutil.which("llama-server"):
        return found
    program = CACHE / "env/bin/llama-server"
    if not program.exists():
        if not shutil.which("micromamba"):
            raise RuntimeError("Put llama-server on PATH, or install micromamba so that it can be fetched.")
        _run("micromamba", "create", "-yq", "-p", CACHE / "env", "-c", "conda-forge", "llama.cpp=*=cpu*")
    return program


def _weights(model):
    weights, tools, checkpoint = CACHE / f"{model}-Q8_0.gguf", CACHE / "tools", CACHE / model
    if weights.exists():
        return weights
    if not (tools / "bin/hf").exists():
        uv = shutil.which("uv") or Path(__file__).parents[2] / ".tools/bin/uv"
        _run(uv, "venv", "-q", "--allow-existing", "-p", sys.executable, tools)
        _run(uv, "pip", "install", "-q", "-p", tools / "bin/python", "huggingface_hub", "gguf")
    _run(
        tools / "bin/hf", "download", f"HuggingFaceTB/{model}", *_CHECKPOINT_FILES, "--local-dir", checkpoint
    )
    partial = weights.with_suffix(".partial")
    _run(tools / "bin/python", "-I", Path(__file__).with_name("smollm_gguf.py"), checkpoint, partial)
    partial.replace(weights)
    shutil.rmtree(checkpoint)
    return weights


@contextmanager
def llama_server(model=TINY, *, threads=1, context=4096):
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        program, weights = _program(), _weights(model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c {context} -np 1 -t {threads} --no-webui --metrics"
    log = CACHE / f"{model}.log"
    with (
        log.open("w") as output,
        subprocess.Popen([program, "-m", weights, *options.split()], stdout=output, stderr=output) as process,
    ):
        try:
            _wait_until_ready(f"http://127.0.0.1:{port}/health", process, log)
            yield LlamaServer(f"http://127.0.0.1:{port}/v1", model)
        finally:
            process.kill()


def _wait_until_ready(url, process, log):
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(url).status_code == 200:
                return
        time.sleep(0.2)
    raise RuntimeError(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
