"""Skill folders, a repository and a scripted Chat Completions server for the skill command."""

import contextlib
import json
import subprocess

import pytest
from chat_server import chat_server, completion


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file below the working folder: text as it is, anything else as JSON."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return write_file


@pytest.fixture
def make_skill(write):
    def make(folder="totals", description="Adds up invoices.", body="ALPHA"):
        name = folder.rpartition("/")[2]
        return write(
            f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        ).parent

    return make


@pytest.fixture
def commit(tmp_path):
    def commit_all(folder=tmp_path):
        author = (
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        )
        for step in (("init", "-q"), ("add", "-A"), (*author, "commit", "-qm", "Save")):
            subprocess.run(["git", "-C", str(folder), *step], check=True)

    return commit_all


@pytest.fixture
def model_server():
    """Start a server whose answers come from a function of the request's text. Gives its base URL."""

    def start(answer):
        def respond(request):
            text = "\n".join(message["content"] for message in request["messages"])
            return completion(answer(text), usage={"prompt_tokens": len(text) // 4, "completion_tokens": 5})

        return stack.enter_context(chat_server(respond)).url

    with contextlib.ExitStack() as stack:
        yield start
