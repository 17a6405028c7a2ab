#!/bin/sh
set -e
if ! cmp -s requirements.txt .venv/installed; then
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet -r requirements.txt
  cp requirements.txt .venv/installed
fi
export LITELLM_LOCAL_MODEL_COST_MAP=True LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True LITELLM_LOCAL_BLOG_POSTS=True
exec .venv/bin/litellm --config config.yaml --host 127.0.0.1 --port "$PORT" --telemetry False
