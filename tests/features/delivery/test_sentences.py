"""Messages that are sent with no model, and sentences that only look like them."""

from unittest.mock import patch

from homeassistant.helpers import area_registry as ar

from custom_components.achai.features.delivery.service import DeliveryService

from .conftest import NO_QUIET_HOURS
from .devices import add_person, add_satellite, settle

DINNER, LATE = ("Kitchen", "dinner is ready"), ("Ann", "I'm late")
MEAL, MUM = ("厨房", "饭好了"), ("妈妈", "我晚点回家")
CHATS = {
    "tell the kitchen that dinner is ready": DINNER,
    "Tell the kitchen dinner is ready.": DINNER,
    "announce in the kitchen that dinner is ready": DINNER,
    "announce dinner is ready in the kitchen": DINNER,
    "say dinner is ready in the kitchen": DINNER,
    "tell everyone in the kitchen dinner is ready": DINNER,
    "tell the attic that dinner is ready | the kitchen": DINNER,
    "tell Ann I'm late": LATE,
    "Could you please tell ann that I'm late?": LATE,
    "let Ann know I'm late": LATE,
    "send Ann a message saying I'm late": LATE,
    "send a message to Ann: I'm late": LATE,
    "I'm late, tell Ann": LATE,
    "tell Bob I'm late | I meant Ann": LATE,
    "tell Tom I'm late | Tom Lee": ("Tom Lee", "I'm late"),
    "tell Ann I'll be home at six": ("Ann", "I'll be home at six"),
    "tell Ann to turn off the lights": ("Ann", "turn off the lights"),
    "tell Ann not to wait": ("Ann", "not to wait"),
    "tell Ann happy birthday": ("Ann", "happy birthday"),
    "tell Ann the door is open": ("Ann", "the door is open"),
    "tell the kitchen that the door is open": ("Kitchen", "the door is open"),
    "tell everyone dinner's ready, come down": ("", "dinner's ready, come down"),
    "tell everyone to come down": ("", "come down"),
    "tell everyone to close the windows": ("", "close the windows"),
    "tell Ann all the lights are on": ("Ann", "all the lights are on"),
    "tell everyone the cleaner is here": ("", "the cleaner is here"),
    "tell Ann everyone is here except Tom": ("Ann", "everyone is here except Tom"),
    "tell Ann dinner is ready": ("Ann", "dinner is ready"),
    "tell Ann Bob is here": ("Ann", "Bob is here"),
    "tell Ann dinner's on the table": ("Ann", "dinner's on the table"),
    "tell Ann the front door is open": ("Ann", "the front door is open"),
    "tell Ann that Sunday lunch is ready": ("Ann", "Sunday lunch is ready"),
    "tell Ann Sunday lunch is ready | yes": ("Ann", "Sunday lunch is ready"),
    "tell Tom Lee dinner is ready": ("Tom Lee", "dinner is ready"),
    "告诉妈妈晚饭做好了": ("妈妈", "晚饭做好了"),
    "告诉妈妈快递到了": ("妈妈", "快递到了"),
    "告诉妈妈记得带伞": ("妈妈", "记得带伞"),
    "告诉妈妈说小猫饿了": ("妈妈", "小猫饿了"),
    "告诉妈妈小猫饿了 | 是的": ("妈妈", "小猫饿了"),
    "告诉大家妈妈回来了": ("", "妈妈回来了"),
    "告诉厨房饭好了": MEAL,
    "告诉厨房开饭了": ("厨房", "开饭了"),
    "在厨房广播一下，饭好了。": MEAL,
    "饭好了，告诉厨房一声": MEAL,
    "告诉阁楼饭好了 | 厨房": MEAL,
    "告诉大家饭好了": ("", "饭好了"),
    "帮我告诉妈妈我晚点回家": MUM,
    "跟妈妈说一声我晚点回家": MUM,
    "给妈妈发个消息说我晚点回家": MUM,
    "告诉妈妈今天我加班": ("妈妈", "今天我加班"),
    "告诉Ann我晚点回家": ("Ann", "我晚点回家"),
}
NO_MESSAGES = [
    "tell me a joke",
    "tell me the time",
    "tell me that the door is locked",
    "tell us what is on",
    "let me know if the door is open",
    "tell a story about the kitchen",
    "tell Ann a joke",
    "tell Ann the time",
    "tell Ann what the weather is",
    "tell the vacuum to start",
    "tell the vacuum to go home",
    "tell the kitchen lights to turn off",
    "tell the kitchen to turn off the lights",
    "tell the kitchen temperature",
    "don't tell Ann I'm late",
    "did you tell Ann I'm late?",
    "tell Ann I'm late and turn off the lights",
    "tell Ann that story again",
    "tell Ann and Tom dinner is ready",
    "announce the winner to everyone",
    "tell Ann I'm late, actually never mind",
    "tell Ann I'm late, no wait, tell Tom Lee",
    "告诉妈妈我晚点回家，算了",
    "跟妈妈说生日快乐用英语怎么说",
    "跟妈妈说谎是不对的",
    "和妈妈说说话",
    "对妈妈来说今天很重要",
    "告诉妈妈有用吗",
    "告诉妈妈还是告诉Ann",
    "在厨房说话声音太大",
    "跟妈妈说什么好",
    "告诉妈妈了吗",
    "告诉我现在几点",
    "给我说个笑话",
    "给妈妈说个笑话",
    "告诉扫地机开始打扫",
    "告诉厨房的灯关掉",
    "告诉厨房空调调到26度",
    "别告诉妈妈我晚点回家",
]


async def test_sentences(furnished):
    house = await furnished.start(model=False, options=NO_QUIET_HOURS)
    for name in ("Ann", "Tom Lee", "Tom Fox", "妈妈"):
        await add_person(house.hass, name)
    house.areas["厨房"] = ar.async_get(house.hass).async_create("厨房").id
    for area in ("kitchen", "厨房"):
        await add_satellite(house, area)
    sender, sent, replies = await add_person(house.hass, "Eve"), {}, {}
    unanswered = [
        "tell everyone but Ann dinner is ready",
        "tell everyone upstairs dinner is ready",
        "tell everyone in the attic that dinner is ready",
        "tell everyone the party is at six, except Ann",
        "tell everyone that the party is at six but don't tell Ann",
        "let the family know I'm late, but not Ann",
        "tell the house cleaner the key is under the mat",
        "tell the family doctor Ann is sick",
        "tell the kitchen fitter it is too late",
        "tell Ann Baker I have left",
        "Tell Ann Baker dinner is ready",
        "tell ann baker dinner is ready | no",
        "tell Ann Baker dinner's ready",
        "text Ann van Dijk dinner is ready",
        "tell Ann O'Neil the car is here",
        "tell Ann Baker's mum to come",
        "tell Ann Baker's mum dinner is ready",
        "tell Ann next door dinner is ready",
        "tell Ann the plumber water is leaking",
        "tell Ann, my sister, that dinner is ready",
        "tell Tom Lee junior dinner is ready",
        "tell the kitchen crew dinner is ready",
        "告诉Ann Baker饭好了",
        "告诉Ann妈妈饭好了",
        "告诉Ann他爸饭好了",
        "告诉厨房洗碗阿姨饭好了",
        "tell Ann Baker Will is here",
        "告诉Ann经理会议取消了",
        "告诉妈妈同事我晚点到",
        "通知厨房领班开饭了",
        "告诉大家六点聚会，除了妈妈",
        "告诉大家六点聚会，别告诉妈妈",
        "告诉Ann妈妈我晚点到",
        "告诉厨房阿姨我晚点回家",
        "告诉妈妈和Ann饭好了",
        "tell Bob I'm late | yes",
        "announce dinner is ready in the attic",
    ]
    with patch.object(
        DeliveryService, "send", autospec=True, side_effect=DeliveryService.send
    ) as send:
        for chat in [*CHATS, *NO_MESSAGES, *unanswered]:
            send.reset_mock()
            for sentence in chat.split(" | "):
                replies[chat] = await house.say(sentence, chat=chat, user=sender)
            for call in send.call_args_list:
                message = call.args[1]
                assert message.sender == "Eve"
                sent[chat] = (message.to.name, message.text)
    await settle(house.hass)
    assert sent == CHATS
    assert replies["Tell Ann Baker dinner is ready"] == "Is “Baker dinner is ready” for Ann?"
    assert [
        chat for chat in NO_MESSAGES if "I know " in replies[chat] or "我知道的" in replies[chat]
    ] == []
