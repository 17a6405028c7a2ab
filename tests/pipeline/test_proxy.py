"""The pipeline behind a real nginx, which buffers what it compresses and hangs up on a silent upstream."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.pipeline.deployed import KEY, PATIENCE, eventually
from tests.pipeline.test_approval import hold

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
IDLE_SECONDS, KEEP_ALIVE_SECONDS = 2, 0.1
CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    gzip on; gzip_types text/event-stream;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen unix:{socket};
        location / {{
            proxy_pass {upstream}; proxy_read_timeout {idle}s; proxy_set_header Accept-Encoding ""; {more}
        }}
    }}
}}
"""

pytestmark = pytest.mark.skipif(NGINX is None, reason="nginx is not installed: apt-get install nginx-light")


@contextmanager
def nginx_before(deployed, more=""):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        socket, config = Path(folder, "socket"), Path(folder, "nginx.conf")
        config.write_text(CONFIG.format(socket=socket, upstream=deployed.url, idle=IDLE_SECONDS, more=more))
        with subprocess.Popen([NGINX, "-p", folder, "-c", config, "-e", "stderr"]) as nginx:
            try:
                eventually(lambda: socket.exists() or nginx.poll() is not None)
                with httpx.Client(
                    transport=httpx.HTTPTransport(uds=str(socket), retries=3),
                    base_url="http://localhost",
                    headers={"x-api-key": KEY},
                    timeout=PATIENCE,
                ) as http:
                    yield http
            finally:
                nginx.terminate()


def read_until(lines, words):
    assert any(words in line for line in lines), f"the stream closed before {words!r}"


def test_words_arrive_at_once_and_a_quiet_model_or_tool_outlasts_the_idle_limit(deployed):
    deployed.start(keep_alive_seconds=KEEP_ALIVE_SECONDS)
    deployed.refunding.clear()
    tool_run = deployed.client.decide(hold(deployed), approved=True)
    model_run, quiet = deployed.begin("One?", thread_id="other")

    with (
        nginx_before(deployed) as http,
        http.stream("GET", model_run.stream_url) as model_stream,
        http.stream("GET", tool_run.stream_url) as tool_stream,
    ):
        assert (model_stream.headers["server"][:5], model_stream.headers["content-encoding"]) == (
            "nginx",
            "gzip",
        )
        model_lines, tool_lines = model_stream.iter_lines(), tool_stream.iter_lines()
        read_until(model_lines, '"delta_content":"Half"')
        for _ in range(round(1.25 * IDLE_SECONDS / KEEP_ALIVE_SECONDS)):
            read_until(model_lines, ": keep-alive")
            read_until(tool_lines, ": keep-alive")
        deployed.model.release(quiet)
        deployed.refunding.set()
        read_until(model_lines, "response_done")
        read_until(tool_lines, "response_done")


def test_without_the_header_and_the_keep_alives_this_nginx_shows_nothing_until_it_hangs_up(deployed, capfd):
    deployed.start(keep_alive_seconds=3600)
    run, _ = deployed.begin("One?")

    with (
        nginx_before(deployed, "proxy_ignore_headers X-Accel-Buffering;") as http,
        http.stream("GET", run.stream_url) as stream,
    ):
        read_until(stream.iter_lines(), "response_start")
        assert "upstream timed out" in capfd.readouterr().err
