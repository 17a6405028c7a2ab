"""Requests as a backend would send them, with nothing of ours in between."""

import json
from contextlib import closing
from http.client import HTTPConnection

from turnspec.common.suite_files import SUITE

FIXTURES = SUITE / "fixtures"
PATHS = {"openai": "/v1/responses", "anthropic": "/v1/messages", "chat": "/v1/chat/completions"}
HEADERS = {"authorization": "Bearer sk-test-0123456789abcdefghij", "anthropic-version": "2023-06-01"}


def user(text):
    return {"role": "user", "content": text}


def send(url, api, history, headers=HEADERS, **fields):
    """The open connection, for tests that read slowly or hang up."""
    history = [user(history)] if isinstance(history, str) else history
    usual = {
        "openai": {"model": "gpt-5-mini", "input": history, "store": False},
        "anthropic": {"model": "claude-haiku-4-5", "messages": history, "max_tokens": 4096},
        "chat": {"model": "gpt-5-mini", "messages": history},
    }
    connection = HTTPConnection(url.removeprefix("http://"), timeout=10)
    connection.request("POST", PATHS[api], json.dumps({"stream": True, **usual[api], **fields}), headers)
    return connection


def post(url, api, history, headers=HEADERS, **fields):
    with closing(send(url, api, history, headers, **fields)) as connection:
        response = connection.getresponse()
        return response.status, response.read()
