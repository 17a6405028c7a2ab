#!/bin/sh
set -e
if ! cmp -s requirements.txt .venv/installed; then
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet -r requirements.txt
  cp requirements.txt .venv/installed
fi
exec .venv/bin/uvicorn app:app --port "$PORT"
