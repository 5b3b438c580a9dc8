"""Runs inside a sandbox, as `PORT=SOCKET... -- COMMAND...`: joins loopback ports to Unix sockets.

It is started as source text by a bare interpreter, so it may import only the standard library.
"""

import contextlib
import socket
import subprocess
import sys
import threading


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _join(inside: socket.socket, path: str) -> None:
    with contextlib.suppress(OSError), inside, socket.socket(socket.AF_UNIX) as outside:
        inside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outside.connect(path)
        back = threading.Thread(target=_copy, args=(outside, inside), daemon=True)
        back.start()
        _copy(inside, outside)
        back.join()


def _serve(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=_join, args=(listener.accept()[0], path), daemon=True).start()


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    for join in arguments[:split]:
        port, _, path = join.partition("=")
        listener = socket.create_server(("127.0.0.1", int(port)))
        threading.Thread(target=_serve, args=(listener, path), daemon=True).start()
    try:
        return subprocess.call(arguments[split + 1 :])
    except OSError as error:
        print(error, file=sys.stderr)
        return 127


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
