"""Both kinds of connection, to a broker that stops, hangs and comes back."""

import asyncio
import datetime as dt
import ipaddress
import json
import logging
import re
import ssl
from contextlib import closing, suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from homeassistant.components import mqtt
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import issue_registry as ir

from custom_components.achai.features.mqtt import connection, own_connection
from custom_components.achai.features.mqtt.broker import Broker, check_broker
from custom_components.achai.language import TranslatedError
from tests.broker import until
from tests.features.mqtt.conftest import FAN, PUMP, TEMP, either_connection
from tests.flows.forms import Dialog


async def cause_of(hass, options):
    with pytest.raises(TranslatedError) as caught:
        await check_broker(hass, options)
    return caught.value.key


@either_connection
async def test_a_write_with_the_broker_down_fails_aloud_and_is_never_sent(site):
    house = await site.start(TEMP, *(FAN | {"name": f"fan{q}", "qos": q} for q in range(3)))
    await site.peer.publish("t/temp", "21.5")
    await site.shows("sensor.living_room_temp", "21.5")
    await site.broker.stop()
    await site.shows("sensor.living_room_temp", "unavailable")
    assert (await site.get("living_room_temp"))["value"] == 21.5
    for qos in range(3):
        with pytest.raises(HomeAssistantError, match="othing was sent"):
            await house.act("set_iot", name=f"fan{qos}", value=1)
    with pytest.raises(HomeAssistantError, match="othing was sent"):
        await site.hass.services.async_call(
            "number", "set_value", {"entity_id": "number.fan1", "value": 2}, blocking=True
        )

    await site.come_back("t/fan")
    await site.peer.publish("t/temp", "22")
    await site.shows("sensor.living_room_temp", "22.0")
    for qos in range(3):
        await house.act("set_iot", name=f"fan{qos}", value=900 + qos)
    assert await site.peer.hear(3) == ["900", "901", "902"]
    assert await site.reload() == []


@either_connection
async def test_a_command_to_a_hung_broker_is_not_resent(site, monkeypatch):
    house = await site.start(FAN | {"qos": 1})
    await site.broker.hang()
    with monkeypatch.context() as patch:
        for module in (own_connection, connection):
            patch.setattr(module, "ANSWER_SECONDS", 0.2)
        response = await house.call("iot__set", name="fan_speed", value=1)
    assert response["status"] == ("failed" if site.shared else "unknown")
    await site.broker.stop()
    await until(lambda: not site.hub.broker.connected)
    await site.come_back("t/fan")
    await house.act("set_iot", name="fan_speed", value=2)
    assert await site.peer.hear() == ["2"]


async def test_home_assistants_connection_is_needed_only_for_devices_and_may_come_later(site):
    house = await site.house.start()
    assert await site.reload() == []
    assert (await house.act("status"))["mqtt"]["state"] == "unused"
    assert await cause_of(site.hass, {}) == "no_mqtt"
    (problem,) = await site.edit(TEMP)
    assert "There is no MQTT broker" in problem

    peer = await site.broker.client()
    await peer.publish("t/temp", "19", retain=True)
    entry = await site.add_mqtt()
    await site.shows("sensor.living_room_temp", "19.0")
    assert not ir.async_get(site.hass).async_get_issue("achai", "not_loaded")
    await check_broker(site.hass, {})

    await site.hass.config_entries.async_reload(entry.entry_id)
    await peer.publish("t/temp", "20", retain=True)
    await site.shows("sensor.living_room_temp", "20.0")


async def test_a_topic_that_home_assistant_reads_at_a_higher_qos_settles(site, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 60)
    await site.add_mqtt()
    await mqtt.async_subscribe(site.hass, "t/temp", lambda _: None, 2)
    ours = Broker(site.hass, {}, lambda: None)
    ours.subscribe("t/temp", lambda _: None)
    await asyncio.wait_for(ours.settle(), 10)
    assert ours.connected
    await ours.stop()


async def test_the_default_client_id_is_one_that_every_broker_must_accept(hass, socket_enabled):
    async def greet(reader, writer):
        id_ = (await reader.read(100))[14:]  # All that follows CONNECT's headers.
        writer.write(b"\x20\x02\x00" + (b"\x00" if id_.isalnum() and len(id_) <= 23 else b"\x02"))
        await reader.read()
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        options = {"mqtt_host": "127.0.0.1", "mqtt_port": server.sockets[0].getsockname()[1]}
        await check_broker(hass, options)
        assert await cause_of(hass, options | {"mqtt_client_id": "my-home"}) == "refused"


async def test_a_bad_login_is_told_from_a_bad_address_and_the_password_is_kept(site, caplog):
    caplog.set_level(logging.DEBUG, "custom_components.achai")
    site.broker.login = ("achai", "right-secret")
    await site.broker.restart()
    good, hass = site.broker.options, site.hass
    await check_broker(hass, good | {"mqtt_port": float(site.broker.port)})
    assert await cause_of(hass, good | {"mqtt_password": "wrong-secret"}) == "bad_login"
    house = await site.start(FAN, mqtt_password="wrong-secret")
    (problem,) = await site.reload()
    assert "refused the user name or the password" in problem
    ours = [r.getMessage() for r in caplog.records if r.name.startswith("custom_components")]
    assert "secret" not in json.dumps([problem, await house.act("status"), ours])
    for given, cause in (
        ({"mqtt_password": "typo"}, "refused the user name or the password"),
        ({"mqtt_password": "", "mqtt_username": "other"}, "enter the password again"),
    ):
        dialog = await Dialog.options_of(hass, house.entry, "broker")
        await dialog.answer(**good | given)
        assert cause in dialog.result["description_placeholders"]["detail"]
        assert house.entry.options["mqtt_password"] == "wrong-secret"
    assert await site.edit() == []
    await site.broker.stop()
    assert await cause_of(hass, good) == "bad_address"


async def test_a_server_of_another_kind_is_no_broker(hass, socket_enabled):
    async def greet(reader, writer):
        await reader.read(100)
        writer.write(b"\x20\x07HTTP/1.1 400 Bad Request\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        options = {"mqtt_host": "127.0.0.1", "mqtt_port": server.sockets[0].getsockname()[1]}
        assert await cause_of(hass, options) == "not_a_broker"


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), dt.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + secret)


async def test_tls_checks_the_certificate_and_carries_a_burst(hass, broker, tmp_path, monkeypatch):
    broker.tls = tmp_path / "broker.pem"
    write_certificate(broker.tls)
    await broker.restart()
    assert await cause_of(hass, broker.options) == "bad_tls"

    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.load_verify_locations(broker.tls)
    monkeypatch.setattr(own_connection, "client_context", lambda: trusting)
    ours, heard = Broker(hass, broker.options, lambda: None), []
    ours.subscribe("t/+", heard.append)
    await ours.settle()
    await asyncio.gather(*(ours.publish("t/x", str(number)) for number in range(150)))
    await until(lambda: len(heard) == 150)
    await ours.stop()


@either_connection
async def test_a_topic_that_the_broker_refuses_is_named(site):
    async def serve(reader, writer):
        with closing(writer), suppress(ConnectionError):
            await answer(reader, writer)

    async def answer(reader, writer):
        while head := await reader.read(1):
            body = await reader.readexactly((await reader.readexactly(1))[0])
            if head == b"\x10":
                extra = bytes(body[6] == 5)  # MQTT 5 adds the length of its properties.
                writer.write(bytes([0x20, 2 + len(extra), 0, 0]) + extra)
            elif head == b"\x82":  # SUBSCRIBE, which is answered with a code for each topic.
                codes = bytes(0x80 * (t == b"temp") for t in re.findall(rb"t/([a-z]+)", body))
                writer.write(bytes([0x90, 2 + len(extra + codes)]) + body[:2] + extra + codes)
            elif head == b"\xa2":
                writer.write(bytes([0xB0, 2 + len(extra * 2)]) + body[:2] + extra * 2)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port, hass = server.sockets[0].getsockname()[1], site.hass
        options = {} if site.shared else {"mqtt_host": "127.0.0.1", "mqtt_port": port}
        theirs = await site.add_mqtt(port) if site.shared else None
        try:
            site.write(TEMP, PUMP)
            await site.house.start(options=options)
            assert ["t/temp" in problem for problem in await site.reload()] == [True]
            assert await site.edit(PUMP) == []
            if theirs:  # It gets a new client.
                await hass.config_entries.async_reload(theirs.entry_id)
            site.write(TEMP, PUMP)
            await site.reload()
            assert await until(lambda: site.hub.broker.refused) == {"t/temp"}
        finally:
            for entry in filter(None, (site.house.entry, theirs)):
                await hass.config_entries.async_unload(entry.entry_id)
            server.close_clients()


@pytest.mark.parametrize("site", ["shared"], indirect=True)
async def test_home_assistants_broker_is_blamed_once_it_stays_away(site, monkeypatch):
    monkeypatch.setattr(connection, "GRACE_SECONDS", 0.01)
    await site.start(TEMP)
    await site.broker.stop()
    repair = await until(lambda: ir.async_get(site.hass).async_get_issue("achai", "not_loaded"))
    assert "not connected to its broker" in repair.translation_placeholders["problems"]
