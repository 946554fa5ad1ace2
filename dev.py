#!/usr/bin/env python3
"""Run goalcrawl from this checkout, with nothing installed but Python and pip.

    python3 dev.py demo          any goalcrawl command
    python3 dev.py test [...]    the tests; further arguments go to pytest

The first run makes the environment .venv and installs the pinned packages there, with uv if it is
on PATH.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    wanted = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    stamp = VENV / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV}. This takes a minute or two, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    # Python compiles a module when it is first imported, and most never are. If it may not keep the
    # result, compiling all of them now saves seconds at each start.
    compiling = "--compile" if sys.dont_write_bytecode else "--no-compile"
    if uv := shutil.which("uv"):
        installer = [uv, "pip", "install", "--python", PYTHON, compiling]
    else:
        installer = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", compiling]
    packages = ["--quiet", "--constraint", "constraints.txt", "--editable", f".{extras}"]
    if subprocess.call([*installer, *packages], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The packages could not be installed. The message above says why.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("goalcrawl needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("[dev]")
        os.chdir(ROOT)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start Python hundreds of times
        os.environ.setdefault(
            "OPENBLAS_NUM_THREADS", "1"
        )  # its idle threads spin, on cores that are all in use
        # More processes than cores, since many tests wait for a server or a lease.
        command = ["pytest", "-q", "--numprocesses", "3", "--dist", "worksteal", *arguments[1:]]
    else:
        install("")
        command = ["goalcrawl", *arguments]
    command = [str(PYTHON), "-P", "-m", *command]
    if os.name == "nt":  # there, exec neither waits for the program nor quotes its arguments
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
