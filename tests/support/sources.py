"""Folders and git repositories for tests."""

import os
import subprocess

from tests.support.site import Reply

GUIDE = """\
---
title: Guide
---

# Guide

Widgets are small programs.

## Timeouts

A request times out after 30 seconds. Set `timeout` to change that.

## Retries

A failed request is tried three more times, with a growing pause.
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return done.stdout.decode().strip()


def commit(folder, files, tag=None):
    """Returns the commit's hash. The first call makes the repository."""
    write(folder, files)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Change the docs")
    if tag:
        git(folder, "tag", "-a", tag, "-m", tag)
    return git(folder, "rev-parse", "HEAD")


def serve_repository(site, repository, needs_password=True):
    """git's smart protocol."""

    def reply(handler):
        if needs_password and "Authorization" not in handler.headers:
            return Reply(status=401, headers={"WWW-Authenticate": "Basic"})
        is_first = handler.command == "GET"
        command = ["git", "upload-pack", "--stateless-rpc", *["--advertise-refs"] * is_first, repository]
        body = subprocess.run(command, input=b"" if is_first else handler.body, capture_output=True).stdout
        kind = f"application/x-git-upload-pack-{'advertisement' if is_first else 'result'}"
        return Reply(b"001e# service=git-upload-pack\n0000" * is_first + body, headers={"Content-Type": kind})

    site.fallback = reply
