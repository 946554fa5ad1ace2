"""Real processes for tests: our own commands, and Redis."""

import os
import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest


def until(condition, timeout_s=60):
    """Wait for something that another process brings about, and return it."""
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def command_of(process):
    """A psutil process's arguments, or none once it has ended, which it may do at any moment."""
    try:
        return [] if process.status() == psutil.STATUS_ZOMBIE else process.cmdline()
    except psutil.NoSuchProcess:
        return []


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    """The path of a program that a test needs. Only outside CI may it be missing."""
    path = shutil.which(name)
    if path is None:
        assert not os.environ.get("CI"), f"{name} must be installed in CI"
        pytest.skip(f"{name} is not installed")
    return path


class Commands:
    """Runs `goalcrawl` with one set of settings, and ends whatever it started."""

    def __init__(self, settings, folder):
        self.folder = folder
        self.environment = {
            **os.environ,
            **{f"GOALCRAWL_{name.upper()}": str(value) for name, value in settings.items()},
        }
        self._started = []

    def run(self, *arguments, **options):
        command = [sys.executable, "-m", "goalcrawl", *map(str, arguments)]
        options = {"env": self.environment, "cwd": self.folder, "timeout": 180, **options}
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    def start(self, *arguments, launcher=("-m", "goalcrawl"), **options):
        """The process's stderr goes to the file `process.log`."""
        log = self.folder / f"process-{len(self._started)}.log"
        with log.open("wb") as stderr:
            process = subprocess.Popen(
                [sys.executable, *launcher, *map(str, arguments)],
                **{
                    "env": self.environment,
                    "cwd": self.folder,
                    "stdout": subprocess.PIPE,
                    "stderr": stderr,
                    **options,
                },
                encoding="utf-8",
            )
        process.log = log
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()


class Redis:
    def __init__(self, folder, certificate=None):
        self._command = [program("redis-server"), "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        self.port = free_port()
        self._command += ["--port", "0" if certificate else str(self.port)]
        if certificate:
            self._command += ["--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        until(lambda: is_listening(self.port))

    def kill(self):
        self._process.kill()
        self._process.wait()
