#!/bin/sh
# Usage: start.sh FOLDER. PostgreSQL keeps its data and its socket there. Needs micromamba.
set -e
test -x .conda/bin/postgres || micromamba create -qy -p "$PWD/.conda" -c conda-forge python=3.12 pip postgresql=18
cmp -s requirements.txt .conda/installed || { .conda/bin/pip install --quiet -r requirements.txt; cp requirements.txt .conda/installed; }
PATH="$PWD/.conda/bin:$PATH"

if [ "$(id -u)" = 0 ]; then # PostgreSQL will not run as root
  chown nobody "$1"
  unprivileged="setpriv --reuid=nobody"
fi
test -d "$1/data" || $unprivileged initdb --no-sync --username=postgres --encoding=UTF8 "$1/data" >/dev/null
rm -f "$1/data/postmaster.pid" "$1"/.s.PGSQL.* # left by a server that was killed
$unprivileged postgres -D "$1/data" -k "$1" -c listen_addresses= -c dynamic_shared_memory_type=mmap &
until pg_isready --quiet --host="$1" --username=postgres; do kill -0 $! && sleep 0.2 || exit 1; done

export DATABASE_URL="postgresql://postgres@/postgres?host=$1" ENV_MODE=PRODUCTION LANGSMITH_TRACING=false
exec uvicorn aegra_api.main:app --host 127.0.0.1 --port "$PORT"
