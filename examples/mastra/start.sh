#!/bin/sh
set -e
test -x .conda/bin/node || micromamba create --quiet --yes --prefix ./.conda --channel conda-forge nodejs=22
export PATH="$PWD/.conda/bin:$PATH" MASTRA_TELEMETRY_DISABLED=1 MASTRA_OFFLINE=1
cmp -s package.json node_modules/installed || { npm install --no-package-lock --no-audit --no-fund; cp package.json node_modules/installed; }
exec node server.js
