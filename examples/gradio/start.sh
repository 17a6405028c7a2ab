#!/bin/sh
set -e
if ! cmp -s requirements.txt .venv/installed; then
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet -r requirements.txt
  cp requirements.txt .venv/installed
fi
GRADIO_ANALYTICS_ENABLED=False GRADIO_SERVER_PORT="$PORT" exec .venv/bin/python app.py
