"""Run as a script: Feishu's own SDK echoes messages (`echo URL ID SECRET`), or judges `frames`."""

# ruff: noqa: PLC0415  The SDK is imported only once the guard stands.

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from qq_sdk import only_loopback


def skip_indexes():
    """Leave out the `__init__` files that import all of the SDK's APIs, which takes seconds."""
    root = Path(find_spec("lark_oapi").origin).parent
    folders = [root, root / "ws", root / "api"]
    for pattern in ("api/*/", "api/*/v*/", "api/*/v*/model/"):
        folders += root.glob(pattern)
    for folder in folders:
        package = ModuleType(".".join(folder.relative_to(root.parent).parts))
        package.__path__ = [str(folder)]
        sys.modules[package.__name__] = package


def frames():
    """Write each frame that stdin describes, and read each that it gives in hex."""
    from lark_oapi.ws.pb.pbbp2_pb2 import Frame

    written, read = [], []
    for fields, data in json.load(sys.stdin):
        frame = Frame(**fields | {"payload": bytes.fromhex(fields["payload"])})
        written.append(frame.SerializeToString().hex())
        frame = Frame.FromString(bytes.fromhex(data))
        found = {field.name: value for field, value in frame.ListFields()}
        headers = [{"key": header.key, "value": header.value} for header in frame.headers]
        read.append(found | {"payload": frame.payload.hex(), "headers": headers})
    json.dump([written, read], sys.stdout)


def echo(url, app_id, secret):
    from lark_oapi.api.cardkit.v1.resource import card, card_element
    from lark_oapi.api.im.v1.resource import message, message_resource
    from lark_oapi.core.enum import LogLevel
    from lark_oapi.core.model import Config
    from lark_oapi.event.dispatcher_handler import EventDispatcherHandler
    from lark_oapi.ws.client import Client

    config = Config()
    config.domain, config.app_id, config.app_secret = url, app_id, secret
    messages, cards = message.Message(config), card.Card(config)

    def call(method, request, body=None, **parameters):
        builder = request.builder()
        for name, value in parameters.items():
            getattr(builder, name)(value)
        response = method((builder.request_body(body) if body else builder).build())
        assert response.success(), response.msg
        return response

    def card_of(text):
        words = {"tag": "plain_text", "element_id": "words", "content": text}
        body = {"elements": [{"tag": "div", "text": words}]}
        data = {"schema": "2.0", "config": {"streaming_mode": True}, "body": body}
        return {"type": "card_json", "data": json.dumps(data)}

    def stream(said, text):
        id_ = call(cards.create, card.CreateCardRequest, card_of("…")).data.card_id
        content = json.dumps({"type": "card", "data": {"card_id": id_}})
        body = {"msg_type": "interactive", "content": content}
        call(messages.reply, message.ReplyMessageRequest, body, message_id=said.message_id)
        write, request = card_element.CardElement(config), card_element.ContentCardElementRequest
        body = {"content": text[:3], "sequence": 1}
        call(write.content, request, body, card_id=id_, element_id="words")
        body = {"card": card_of(text), "sequence": 2}
        call(cards.update, card.UpdateCardRequest, body, card_id=id_)
        body = {"settings": '{"config":{"streaming_mode":false}}', "sequence": 3}
        call(cards.settings, card.SettingsCardRequest, body, card_id=id_)

    def heard(data):
        sender, said = data.event.sender.sender_id.open_id, data.event.message
        content = json.loads(said.content)
        if said.message_type == "image":
            get = message_resource.MessageResource(config).get
            which = {"message_id": said.message_id, "file_key": content["image_key"]}
            found = call(get, message_resource.GetMessageResourceRequest, type="image", **which)
            content = {"text": found.file.read().decode()}
        text = f"{sender} said {content['text']}"
        if said.chat_type == "group":
            stream(said, text.replace(said.mentions[0].key, said.mentions[0].name))
            return
        body = {"receive_id": sender, "msg_type": "text", "content": json.dumps({"text": text})}
        body["uuid"] = said.message_id
        call(messages.create, message.CreateMessageRequest, body, receive_id_type="open_id")

    handler = EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(heard)
    Client(app_id, secret, LogLevel.CRITICAL, handler.build(), url).start()


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    skip_indexes()
    {"echo": echo, "frames": frames}[sys.argv[1]](*sys.argv[2:])
