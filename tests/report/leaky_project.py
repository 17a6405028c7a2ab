"""A project around leaky.py. Each of its secrets holds MARK, and the model's key holds KEY_MARK."""

import json
import sys
from pathlib import Path

MARK, KEY_MARK = "Zq7", "sk-turnspec-"
LEAKY = [sys.executable, str(Path(__file__).with_name("leaky.py"))]
TARGET = """edition = 2
protocol = "ai-sdk"
url = "http://127.0.0.1:{port}"
capabilities = []
environment = { SIGNING_KEY = "Zq7-signing", USE_AUTH = "true", AUTH_TOKEN = "1" }
login = { route = "/login", form = { email = "a@example.com", password = "Zq7 first" }, token = "token" }
other_user = { email = "b@example.com", password = "Zq7 second" }
"""


def asking(question):
    steps = f'Given the model will answer "Yes"\nWhen the reader asks "{question}"\n'
    return f'Scenario: {question}\n{steps}Then the finished answer reads "Yes"\n'


def project(shell, habit, *scenarios):
    (shell.folder / "turnspec.toml").write_text(f"command = {json.dumps([*LEAKY, habit])}\n{TARGET}")
    (shell.folder / ".env").write_text("DATABASE_URL=postgres://app:Zq7-database@localhost/app\n")
    (shell.folder / "own.feature").write_text("Feature: Own\n" + "".join(scenarios))


def results(shell, folder="reports"):
    return json.loads((shell.folder / folder / "results.json").read_text())
