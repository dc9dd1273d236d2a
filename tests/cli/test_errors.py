"""What a wrong address, token or flag says. These run in this process, which is quicker."""

import asyncio
import datetime
import ipaddress
import socket
import ssl

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from achai_cli.main import main
from demo import HOST

TOKEN = "eyJhbGci.eyJpc3Mi.c2VjcmV0"


@pytest.fixture
def failure(folder, capsys):
    async def run(url, *arguments, token=TOKEN):
        status = await asyncio.to_thread(main, [f"--url={url}", f"--token={token}", *arguments])
        out, err = capsys.readouterr()
        assert token not in out + err
        return f"{status} {err}"

    return run


def self_signed(path):
    key, now = Ed25519PrivateKey.generate(), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=home"), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(
        builder.add_extension(names, critical=False).sign(key, None).public_bytes(pem)
        + key.private_bytes(pem, form, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def test_a_token_an_integration_or_an_agent_that_is_not_there(achai, furnished, failure):
    url, token = achai.environment["ACHAI_HA_URL"], achai.token
    assert "5 achai: Achai is not running" in await failure(url, token=token)
    assert "5 achai: Achai is not running" in await failure(url, "receipts", token=token)
    await furnished.start()
    assert "6 achai: The token is not valid" in await failure(f"{url}/lovelace/0")
    assert "There are: Achai (conversation.achai)" in await failure(url, "--agent=x", token=token)
    assert "2 achai: Cannot read" in await failure(url, "ask", "--attach=no", "hi", token=token)
    assert "1 achai: " in await failure(url, "reconcile", "none", "failed", token=token)
    await furnished.hass.config_entries.async_unload(furnished.entry.entry_id)
    assert "5 achai: Achai is not running" in await failure(url, token=token)
    assert "5 achai: Achai is not running" in await failure(url, "receipts", token=token)


async def test_an_address_that_is_not_home_assistants(failure, folder, socket_enabled):
    with socket.socket() as deaf:
        deaf.bind((HOST, 0))
        assert "5 achai: Nothing answers" in await failure(f"http://{HOST}:{deaf.getsockname()[1]}")

    async def redirect(request):
        raise web.HTTPFound("/login")

    app = web.Application()
    app.router.add_get("/api/websocket", redirect)
    async with TestServer(app, host=HOST) as server:
        assert "5 achai: The address redirects to /login" in await failure(server.make_url(""))

    server = TestServer(web.Application(), host=HOST)
    await server.start_server(ssl=self_signed(folder / "own.pem"))
    async with server:
        assert "not trusted: self-signed" in await failure(server.make_url(""))
        assert "answered HTTP 404" in await failure(server.make_url(""), "--ca-file=own.pem")
        assert "whether it needs https" in await failure(f"http://{HOST}:{server.port}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--tokn", TOKEN], "invalid choice"),
        (["ask", "--request-id=", "hi"], "1 to 200"),
        (["receipts", "--limit=0"], "1 to 1000"),
        ([], "should look like"),
    ],
)
async def test_bad_flags_name_the_cause_but_not_the_token(failure, arguments, cause):
    said = await failure(TOKEN, *arguments)
    assert said.startswith("2 ")
    assert cause in said
