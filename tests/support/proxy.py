"""A loopback TCP proxy in front of Postgres, which breaks connections on request."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

_READY_FOR_QUERY = b"Z\x00\x00\x00\x05I"  # ends the answer to a committed statement


class Proxy:
    def __init__(self, url):
        parts = urlsplit(url)
        self._target = parts.hostname, parts.port or 5432
        self._listener = socket.create_server(("127.0.0.1", 0))
        user = parts.netloc.rpartition("@")[0]
        self.url = parts._replace(
            netloc=f"{user}@127.0.0.1:{self._listener.getsockname()[1]}"
        ).geturl()
        self.lost_answers = 0
        self._sockets = set()
        self._traps = []
        self._lock = threading.Lock()
        self._refusing = False
        self._flowing = threading.Event()
        self._flowing.set()

    def __enter__(self):
        _start(self._accept)
        return self

    def __exit__(self, *_):
        self.go_down()
        self._flowing.set()
        _hang_up(self._listener)
        self._listener.close()

    def cut(self):
        """Drop the connections that are open now."""
        _hang_up(*self._sockets.copy())

    def go_down(self):
        """Drop every connection, new ones too, until `recover`."""
        self._refusing = True
        self.cut()

    def freeze(self):
        """Accept connections, but pass nothing on until `recover`."""
        self._flowing.clear()

    def recover(self):
        self._refusing = False
        self._flowing.set()

    def lose_answer(self, *words, then=None):
        """Let the next statement that holds these words commit, and hang up instead of answering.

        `then` is called between the commit and the hanging up.
        """
        with self._lock:
            self._traps.append(([word.encode() for word in words], then or (lambda: None)))

    def _accept(self):
        with suppress(OSError):
            while True:
                _start(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets.add(client)
            sprung = []
            answers = _start(self._pass_answers, server, client, sprung)
            with suppress(OSError):
                while not self._refusing and (data := self._receive(client)):
                    sprung += self._spring(data)
                    server.sendall(data)
            _hang_up(client, server)
            answers.join()
            self._sockets.discard(client)

    def _pass_answers(self, server, client, sprung):
        withheld = b""
        with suppress(OSError):
            while data := self._receive(server):
                if not sprung:
                    client.sendall(data)
                elif (withheld := withheld + data).endswith(_READY_FOR_QUERY):
                    sprung[0]()
                    self.lost_answers += 1
                    break
        _hang_up(client, server)

    def _receive(self, peer):
        data = peer.recv(2**18)
        self._flowing.wait()
        return data

    def _spring(self, data):
        with self._lock:
            for index, (words, _) in enumerate(self._traps):
                if all(word in data for word in words):
                    return [self._traps.pop(index)[1]]
        return []


def _start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
