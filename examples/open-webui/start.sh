#!/bin/sh
set -e
# Open WebUI is installed as published, less the packages that run models on this machine: PyTorch takes gigabytes.
if ! cmp -s requirements.txt .venv/installed; then
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet --no-deps -r requirements.txt
  sed -n 's/^Requires-Dist: //p' .venv/lib/*/site-packages/open_webui-*.dist-info/METADATA |
    grep -Ev 'extra ==|^(accelerate|faster-whisper|rapidocr|sentence-transformers|transformers)==' >.venv/needed.txt
  .venv/bin/pip install --quiet --no-warn-conflicts -r .venv/needed.txt
  cp requirements.txt .venv/installed
fi
export OFFLINE_MODE=true ANONYMIZED_TELEMETRY=false ENABLE_OLLAMA_API=false RAG_EMBEDDING_ENGINE=openai
exec .venv/bin/open-webui serve --host 127.0.0.1 --port "$PORT"
