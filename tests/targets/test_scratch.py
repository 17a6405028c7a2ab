"""`{scratch}` gives a command somewhere to keep its files for one run."""

import json
import sys
from contextlib import closing
from pathlib import Path

import httpx

from turnspec.harness.backends.external import External
from turnspec.harness.backends.target_file import load_target
from turnspec.replay import ScriptedProvider

COMMAND = f"""
echo "$DATA" >>{{scratch}}/starts
exec {sys.executable} -m http.server --bind 127.0.0.1 --directory "$DATA" {{port}}
"""


def test_the_folder_outlasts_a_restart_but_not_the_run(tmp_path):
    (file := tmp_path / "turnspec.toml").write_text(
        f'url = "http://127.0.0.1:{{port}}"\nprotocol = "ai-sdk"\ncommand = {json.dumps(COMMAND)}\n'
        '[environment]\nDATA = "{scratch}"\n'
    )
    with ScriptedProvider() as provider, closing(External(load_target(file), provider)) as backend:
        backend.start()
        backend.restart()
        first, second = httpx.get(f"{backend.url}/starts", trust_env=False).text.splitlines()
    assert first == second
    assert not Path(first).exists()
