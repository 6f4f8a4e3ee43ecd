import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tickgate import Client
from tickgate.client.transport import Transport, over_http
from tickgate.errors import Unavailable


def client_of(port):
    return Client(transport=Transport(over_http(f"http://127.0.0.1:{port}/", 5), "k", sleep=str))


def test_a_connection_cut_after_the_request_is_not_taken_for_one_never_made():
    heard = []

    class HangsUp(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append((self.path, self.headers["Authorization"]))

    with HTTPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            with pytest.raises(Unavailable) as raised:
                client_of(server.server_port).tenant("acme").enqueue("work")
        finally:
            server.shutdown()

    assert raised.value.code == "unreachable"
    assert heard == [("/v1/schedulers/default/tenants/acme/runs", "Bearer k")]


def test_a_refused_connection_is_known_to_have_done_nothing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable) as raised:
            client_of(unheard.getsockname()[1]).tenant("acme").enqueue("work")

    assert raised.value.code == "not_connected"
