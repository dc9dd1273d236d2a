"""Run as a script: QQ's own SDK logs in at `QQ_API_BASE`, and echoes messages until stdin ends."""

import asyncio
import sys


def only_loopback(event, arguments):
    if event in {"socket.connect", "socket.sendto"}:
        host = arguments[1][0]
    elif event in {"socket.getaddrinfo", "socket.gethostbyname"}:
        host = arguments[0]
    else:
        return
    if host not in {"127.0.0.1", b"127.0.0.1"}:
        raise PermissionError(host)


async def main(app_id, secret):
    import httpx  # noqa: PLC0415  Only once the guard stands.
    from qqbot_agent_sdk import EventParser, QQApiClient, QQWebSocket, WSCallbacks, websocket  # noqa: PLC0415

    websocket.RECONNECT_BACKOFF[:] = [0]
    api, session = QQApiClient(app_id, secret), [None, None]

    async def echo(kind, data):
        event = EventParser.parse(kind, data)
        files = "".join(f" {attachment.filename}" for attachment in event.attachments)
        text = f"{event.user_id} said {event.content}{files.replace('.', ' ')}"
        body = api.build_text_body(text, event.message_id, markdown=False)
        post = api.post_group_message if event.chat_scope == "group" else api.post_c2c_message
        await post(event.chat_id, body)

    def remember(*state):
        session[:] = state

    unused = "on_connected on_disconnected on_fatal_error set_heartbeat_interval fail_pending"
    gateway = QQWebSocket(
        WSCallbacks(
            on_message_event=echo,
            get_token=api.ensure_token_sync,
            clear_token=api.clear_token,
            get_gateway_url=api.get_gateway_url_sync,
            get_session=lambda: tuple(session),
            set_session=remember,
            **dict.fromkeys(unused.split(), lambda *_: None),
        )
    )
    # Its first pause may begin before it has read the server's interval, and then lasts 30 s.
    gateway._heartbeat_interval = 0.08  # noqa: SLF001
    async with httpx.AsyncClient() as client:
        api.setup(client)
        gateway.start(await api.get_gateway_url(), asyncio.get_running_loop())
        await asyncio.to_thread(sys.stdin.read)
        await gateway.async_stop()


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    asyncio.run(main(*sys.argv[1:]))
