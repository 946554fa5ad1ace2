"""`python -m bench.confined PORT COMMAND...` runs goalcrawl so that it can reach 127.0.0.1:PORT alone.

A fuzzer makes up URLs, and none of them may be looked up or called. Postgres is on a Unix socket.
"""

import ipaddress
import os
import socket
import sys

from goalcrawl.cli import main

SITE = ("127.0.0.1", int(sys.argv.pop(1)))


def confine(event: str, arguments: tuple) -> None:
    if event == "socket.connect" and isinstance(arguments[1], tuple) and arguments[1][:2] != SITE:
        raise ConnectionRefusedError("only the test site may be called")
    if event == "socket.getaddrinfo":
        try:
            ipaddress.ip_address(str(arguments[0]))
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, "no name may be looked up") from None


os.environ["HF_HUB_OFFLINE"] = "1"
sys.addaudithook(confine)
main()
