"""Given the run's variables, a client finds the scripted model, and opens none of the user's credentials."""

import json
import subprocess
import sys
from contextlib import ExitStack

from turnspec.replay import Reply, Say, ScriptedProvider, provider_environment

# It runs with no connection allowed but to the two servers of this test.
CLIENTS = """
import json, os, sys
opened, ports = [], json.loads(sys.argv[1])

def watch(event, arguments):
    if event == "open" and str(arguments[0]).startswith(os.environ["HOME"]):
        opened.append(str(arguments[0]))
    if event == "socket.getaddrinfo" and (arguments[0] != "127.0.0.1" or int(arguments[1]) not in ports):
        os._exit(3)

sys.addaudithook(watch)
import boto3, google.auth, ollama
from google import genai

with genai.Client() as client:
    said = [client.models.generate_content(model="gemini-2.5-flash", contents="Go.").text]
messages = [{"role": "user", "content": [{"text": "Go."}]}]
reply = boto3.Session().client("bedrock-runtime").converse(modelId="m", messages=messages)
said.append(reply["output"]["message"]["content"][0]["text"])
said.append(ollama.chat("qwen3", [{"role": "user", "content": "Go."}]).message.content)

# Those who look past the keys in the environment find nothing.
del os.environ["AWS_ACCESS_KEY_ID"]
found = [boto3.Session().get_credentials()]
try:
    found.append(google.auth.default())
except google.auth.exceptions.DefaultCredentialsError:
    found.append(None)
print(json.dumps({"said": said, "opened": opened, "found": [*map(bool, found)]}))
"""
KEYS = "aws_access_key_id = users-own\naws_secret_access_key = users-own\n"
LOGIN = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "users-own"}
FILES = {
    ".aws/credentials": f"[default]\n{KEYS}",
    ".aws/config": f"[default]\n{KEYS}",
    ".boto": f"[Credentials]\n{KEYS}",
    ".config/gcloud/application_default_credentials.json": json.dumps(LOGIN),
}


def test_no_credentials_file_is_opened_and_no_metadata_service_is_asked(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    with ExitStack() as stack:
        model, metadata = (stack.enter_context(ScriptedProvider()) for _ in range(2))
        model.script("Go.", [Reply((Say("Gone."),))] * 3)
        stand_in = metadata.url.removeprefix("http://")
        environment = {
            "HOME": str(tmp_path),
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata.url,
            **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), stand_in),
            **provider_environment(model.url, model.key),
        }
        ports = json.dumps([int(each.url.rpartition(":")[2]) for each in (model, metadata)])
        command = [sys.executable, "-c", CLIENTS, ports]
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=120, check=False
        )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"said": ["Gone."] * 3, "opened": [], "found": [False, False]}
    assert (model.keys, metadata.unserved) == ({model.key}, [])
