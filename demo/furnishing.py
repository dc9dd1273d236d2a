"""What is in the demo's home. Each name is a pair: English, then Chinese."""

from typing import Any

from demo import Json

LANGUAGES = ("en", "zh-Hans")

DOWNSTAIRS, UPSTAIRS = ("Ground Floor", "一楼"), ("Upstairs", "二楼")
AREAS = {
    "living_room": (("Living Room", "客厅"), DOWNSTAIRS, "mdi:sofa"),
    "kitchen": (("Kitchen", "厨房"), DOWNSTAIRS, "mdi:stove"),
    "hallway": (("Hallway", "玄关"), DOWNSTAIRS, "mdi:door"),
    "garage": (("Garage", "车库"), DOWNSTAIRS, "mdi:garage"),
    "bedroom": (("Bedroom", "卧室"), UPSTAIRS, "mdi:bed"),
    "study": (("Study", "书房"), UPSTAIRS, "mdi:desk"),
}

DIMMER = {"supported_color_modes": ["brightness"], "brightness": 204}
COLOUR = DIMMER | {
    "supported_color_modes": ["color_temp", "rgb"],
    "color_temp_kelvin": 2700,
    "rgb_color": [255, 255, 255],
}
CURTAIN = {"device_class": "curtain", "supported_features": ["open", "close", "set_position"]}
GARAGE_DOOR = {"device_class": "garage", "supported_features": ["open", "close"]}
AIR_CONDITIONER = {
    "supported_features": ["target_temperature", "turn_on", "turn_off"],
    "hvac_modes": ["off", "cool", "heat", "dry", "fan_only"],
    "current_temperature": 24.5,
    "temperature": 24,
}
SPEAKER = {
    "device_class": "speaker",
    "volume_level": 0.3,
    "supported_features": [
        *("turn_on", "turn_off", "play", "pause", "stop"),
        *("next_track", "previous_track", "volume_set", "volume_step", "volume_mute"),
    ],
}
FAN = {"supported_features": ["set_speed"]}
VACUUM = {"supported_features": ["state", "start", "pause", "stop", "return_home"]}
MEASURED = {"state_class": "measurement"}
CELSIUS = MEASURED | {"device_class": "temperature", "unit_of_measurement": "°C"}
HUMIDITY = MEASURED | {"device_class": "humidity", "unit_of_measurement": "%"}
ENERGY = {"device_class": "energy", "state_class": "total_increasing", "unit_of_measurement": "kWh"}
WINDOW, MOTION, OUTLET = ({"device_class": name} for name in ("window", "motion", "outlet"))
WEATHER = {
    "temperature": 19,
    "temperature_unit": "°C",
    "humidity": 58,
    "daily_forecast": [
        {
            "condition": condition,
            "native_temperature": high,
            "native_templow": low,
            "precipitation_probability": rain,
        }
        for condition, high, low, rain in (
            ("partlycloudy", 22, 13, 10),
            ("rainy", 17, 12, 85),
            ("cloudy", 18, 11, 35),
            ("sunny", 23, 12, 0),
            ("sunny", 25, 14, 0),
        )
    ],
}
SHOPPING = {
    "supported_features": ["create_todo_item", "update_todo_item", "delete_todo_item"],
    "todo_items": [
        {"summary": item, "status": "needs_action"} for item in (("Rice", "大米"), ("Tea", "茶叶"))
    ],
}

# By area: entity id, name, state at each start, attributes.
ENTITIES: dict[str | None, list[tuple[str, tuple[str, str], str | None, Json]]] = {
    "living_room": [
        ("light.living_room", ("Living Room Light", "客厅灯"), "on", DIMMER),
        ("light.floor_lamp", ("Floor Lamp", "落地灯"), "off", COLOUR),
        ("cover.living_room", ("Living Room Curtains", "客厅窗帘"), "open", CURTAIN),
        ("climate.living_room", ("Air Conditioner", "空调"), "cool", AIR_CONDITIONER),
        ("media_player.speaker", ("Speaker", "音箱"), "playing", SPEAKER),
        ("vacuum.robot", ("Robot Vacuum", "扫地机器人"), "docked", VACUUM),
        (
            "sensor.living_room_temperature",
            ("Living Room Temperature", "客厅温度"),
            "24.5",
            CELSIUS,
        ),
        ("sensor.living_room_humidity", ("Living Room Humidity", "客厅湿度"), "46", HUMIDITY),
    ],
    "kitchen": [
        ("light.kitchen_ceiling", ("Kitchen Ceiling Light", "厨房吸顶灯"), "on", DIMMER),
        ("light.kitchen_counter", ("Kitchen Counter Light", "厨房橱柜灯"), "on", {}),
        ("switch.coffee_maker", ("Coffee Maker", "咖啡机"), "off", OUTLET),
        ("binary_sensor.kitchen_window", ("Kitchen Window", "厨房窗户"), "on", WINDOW),
    ],
    "hallway": [
        ("light.hallway", ("Hallway Light", "玄关灯"), "off", {}),
        ("lock.front_door", ("Front Door", "前门"), "locked", {}),
        ("binary_sensor.hallway_motion", ("Hallway Motion", "玄关人体传感器"), "off", MOTION),
    ],
    "garage": [("cover.garage_door", ("Garage Door", "车库门"), "closed", GARAGE_DOOR)],
    "bedroom": [
        ("light.bedside_lamp", ("Bedside Lamp", "床头灯"), "off", COLOUR),
        ("cover.bedroom", ("Bedroom Curtains", "卧室窗帘"), "closed", CURTAIN),
        ("fan.bedroom", ("Bedroom Fan", "卧室风扇"), "off", FAN),
        ("sensor.bedroom_temperature", ("Bedroom Temperature", "卧室温度"), "21.5", CELSIUS),
    ],
    "study": [("light.desk_lamp", ("Desk Lamp", "台灯"), "off", DIMMER)],
    None: [
        ("sensor.electricity", ("Electricity Meter", "电表"), "4210", ENERGY),
        ("weather.home", ("Weather", "天气"), "partlycloudy", WEATHER),
        ("todo.shopping_list", ("Shopping List", "购物清单"), None, SHOPPING),
    ],
}

SCENES = [
    {
        "id": "movie_night",
        "name": ("Movie Night", "观影模式"),
        "entities": {
            "light.living_room": "off",
            "light.floor_lamp": {"state": "on", "brightness": 60},
            "cover.living_room": "closed",
        },
    }
]
SCRIPTS = {
    "good_night": {
        "alias": ("Good Night", "晚安"),
        "description": (
            "Turn off every light and lock the front door.",
            "关掉所有的灯，锁上前门。",
        ),
        "sequence": [
            {"action": "light.turn_off", "target": {"entity_id": "all"}},
            {"action": "lock.lock", "target": {"entity_id": "lock.front_door"}},
        ],
    }
}


def in_language(value: Any, language: str) -> Any:
    """Replace each pair of names, however deep, with the one in `language`."""
    match value:
        case tuple():
            return value[LANGUAGES.index(language)]
        case list():
            return [in_language(item, language) for item in value]
        case dict():
            return {key: in_language(item, language) for key, item in value.items()}
    return value


def furnished_home(language: str) -> Json:
    areas = [
        {"id": key, "name": name, "floor": floor, "icon": icon}
        for key, (name, floor, icon) in AREAS.items()
    ]
    entities = [
        {"id": entity_id, "name": name, "state": state, "attributes": attributes}
        | ({"area": area} if area else {})
        for area, rows in ENTITIES.items()
        for entity_id, name, state, attributes in rows
    ]
    home = {"areas": areas, "devices": [], "entities": entities}
    return in_language(home | {"scenes": SCENES, "scripts": SCRIPTS}, language)
