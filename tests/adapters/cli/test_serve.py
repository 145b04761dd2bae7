import os
import signal

import click
import pytest
import uvicorn


@pytest.fixture
def serve(cli, monkeypatch):
    """Runs `eyeball serve` up to where it would answer requests. Gives its output and server."""
    servers = []
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    monkeypatch.setattr("eyeball.cli.serve.start_logging", lambda: None)
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: servers.append(server))
    yield lambda: (cli("serve --port 0").stdout, servers.pop())
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(("given", "meant"), [("", "127.0.0.1"), (" [::1] ", "::1")])
def test_a_blank_host_means_loopback_and_brackets_are_dropped(
    serve, cli, monkeypatch, given, meant
):
    def listen(host, port):
        raise click.ClickException(f"<{host}>")

    monkeypatch.setattr("eyeball.cli.serve.listen", listen)
    assert f"<{meant}>" in cli("serve --host", given, code=1).stderr


def test_a_program_that_a_tool_starts_cannot_inherit_the_key_that_serve_made(serve):
    greeting, _ = serve()
    assert "eyk_" in greeting
    assert [name for name, value in os.environ.items() if "eyk_" in value] == []


def test_a_signal_stops_the_server_as_soon_as_its_handler_is_set(serve, monkeypatch):
    def stop_at_once(number, handler):
        if number == signal.SIGTERM:
            handler(number, None)

    with monkeypatch.context() as patch:
        patch.setattr(signal, "signal", stop_at_once)
        _, server = serve()
    assert server.should_exit
