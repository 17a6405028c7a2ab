#!/bin/sh
set -e
if ! cmp -s requirements.txt .venv/installed; then
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet -r requirements.txt
  cp requirements.txt .venv/installed
fi
# Chainlit writes its settings and translations to this folder.
CHAINLIT_APP_ROOT=.venv exec .venv/bin/chainlit run app.py --headless --port "$PORT"
