"""A sandbox's only way to the network: a proxy for named hosts, and a join for named loopback ports."""

import asyncio
import base64
import contextlib
import tempfile
import urllib.request
from collections.abc import Awaitable, Callable, Iterable
from fnmatch import fnmatchcase
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

LOOPBACK = ("127.0.0.1", "localhost")

_Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_WEB_PORTS = (80, 443)
_END_OF_HEAD = b"\r\n\r\n"


def host_and_port(entry: str) -> tuple[str, int | None]:
    """Reads HOST or HOST:PORT. Raises ValueError for anything else."""
    address = urlsplit(f"//{entry}")
    if not address.hostname or address.netloc != entry or address.username:
        raise ValueError(entry)
    return address.hostname, address.port


class Gateway:
    """`allowed` holds HOST (ports 80 and 443), HOST:PORT or *.DOMAIN."""

    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = [host_and_port(entry) for entry in allowed]
        self._local = {port: host for host, port in self._allowed if host in LOOPBACK and port}
        self._proxy_port = next(port for port in count(3128) if port not in self._local)
        self._servers: list[asyncio.Server] = []
        self._open: set[asyncio.Task[None]] = set()
        self.ports: dict[int, Path] = {}
        self.refused: list[str] = []

    @property
    def environment(self) -> dict[str, str]:
        proxy = f"http://127.0.0.1:{self._proxy_port}"
        names = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": ",".join(LOOPBACK)}
        return names | {name.lower(): value for name, value in names.items()}

    async def __aenter__(self) -> Self:
        # Not in TMPDIR, which may be longer than a socket's path can be.
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")
        await self._listen(self._proxy_port, self._proxy)
        for port, host in self._local.items():
            await self._listen(port, partial(_forward, host, port))
        return self

    async def __aexit__(self, *_: object) -> None:
        for server in self._servers:
            server.close()
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)
        self._folder.cleanup()

    async def _listen(self, port: int, handle: Callable[[_Stream], Awaitable[None]]) -> None:
        async def serve(client: _Stream) -> None:
            broken = (OSError, ValueError, EOFError, asyncio.LimitOverrunError)
            with contextlib.suppress(*broken), contextlib.closing(client[1]):
                await handle(client)

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.create_task(serve((reader, writer)))
            self._open.add(task)
            task.add_done_callback(self._open.discard)

        self.ports[port] = Path(self._folder.name, f"{port}.sock").resolve()
        self._servers.append(await asyncio.start_unix_server(accept, self.ports[port]))

    def _allows(self, host: str, port: int) -> bool:
        return any(
            fnmatchcase(host, pattern) and port in ((only,) if only else _WEB_PORTS)
            for pattern, only in self._allowed
        )

    async def _proxy(self, client: _Stream) -> None:
        first, *headers = (await client[0].readuntil(_END_OF_HEAD)).decode("latin-1").split("\r\n")[:-2]
        method, target, version = first.split(" ")
        tunnel = method == "CONNECT"
        address = urlsplit(f"//{target}" if tunnel else target)
        host, port = address.hostname or "", address.port or 80
        if not self._allows(host, port):
            self.refused.append(f"{host}:{port}")
            client[1].write(_response("403 Forbidden", f"{host}:{port} is not in allow_hosts\n"))
            return
        onward = urllib.request.getproxies().get("https" if tunnel else "http")
        try:
            if onward and host not in LOOPBACK and not urllib.request.proxy_bypass(host):
                # The user's own proxy is the way out of this machine, so the request is handed on whole.
                via = urlsplit(onward if "//" in onward else f"//{onward}")
                server = await asyncio.open_connection(via.hostname, via.port or 80)
                if via.username:
                    login = f"{unquote(via.username)}:{unquote(via.password or '')}".encode()
                    headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
                server[1].write(_head(first, headers, close=not tunnel))
            else:
                server = await asyncio.open_connection(host, port)
                if tunnel:
                    client[1].write(b"HTTP/1.1 200 Connected" + _END_OF_HEAD)
                else:
                    path = address._replace(scheme="", netloc="").geturl() or "/"
                    server[1].write(_head(f"{method} {path} {version}", headers, close=True))
        except OSError as error:
            client[1].write(_response("502 Bad Gateway", f"{host}:{port} cannot be reached ({error})\n"))
            return
        await _splice(client, server)


def _head(first: str, headers: list[str], *, close: bool) -> bytes:
    if close:
        # Only a connection's first request is checked, so it must not be used for another.
        kept = [line for line in headers if not line.lower().startswith(("connection:", "proxy-connection:"))]
        headers = [*kept, "Connection: close"]
    return "\r\n".join([first, *headers]).encode("latin-1") + _END_OF_HEAD


def _response(status: str, text: str) -> bytes:
    body = text.encode()
    return _head(f"HTTP/1.1 {status}", [f"Content-Length: {len(body)}"], close=True) + body


async def _forward(host: str, port: int, client: _Stream) -> None:
    await _splice(client, await asyncio.open_connection(host, port))


async def _splice(client: _Stream, server: _Stream) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
        with contextlib.suppress(OSError):
            writer.write_eof()

    with contextlib.closing(server[1]):
        await asyncio.gather(copy(client[0], server[1]), copy(server[0], client[1]))
