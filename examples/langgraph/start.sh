#!/bin/sh
# Usage: start.sh FOLDER. The server keeps its state in the folder that it runs in.
set -e
if ! cmp -s requirements.txt .venv/installed; then
  python3 -m venv --clear .venv
  .venv/bin/pip install --quiet -r requirements.txt
  cp requirements.txt .venv/installed
fi
export LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true LANGSMITH_TRACING=false
PATH="$PWD/.venv/bin:$PATH"
cp agent.py auth.py langgraph.json "$1"
cd "$1"
exec langgraph dev --no-browser --no-reload --port "$PORT" --n-jobs-per-worker 60
