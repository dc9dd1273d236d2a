"""What is in the demo's home. Each name is a pair: English, then Chinese.

`ENTITIES` have names that somebody chose. `DEVICES` are as their integrations left them: with
vendors' names, and with child locks, indicators and sensors beside what people mean to switch.
"""

from typing import Any

from demo import Json

LANGUAGES = ("en", "zh-Hans")

DOWNSTAIRS, UPSTAIRS = ("Ground Floor", "一楼"), ("Upstairs", "二楼")
AREAS = {
    "living_room": (("Living Room", "客厅"), DOWNSTAIRS, "mdi:sofa"),
    "kitchen": (("Kitchen", "厨房"), DOWNSTAIRS, "mdi:stove"),
    "hallway": (("Hallway", "玄关"), DOWNSTAIRS, "mdi:door"),
    "garage": (("Garage", "车库"), DOWNSTAIRS, "mdi:garage"),
    "utility_room": (("Utility Room", "洗衣房"), DOWNSTAIRS, "mdi:washing-machine"),
    "bedroom": (("Bedroom", "卧室"), UPSTAIRS, "mdi:bed"),
    "study": (("Study", "书房"), UPSTAIRS, "mdi:desk"),
    "nursery": (("Mia's Room", "儿童房"), UPSTAIRS, "mdi:teddy-bear"),
}
THERMOMETERS = {"bedroom": "sensor.bedroom_temperature"}  # Chosen in the area's settings.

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
DOOR, OPENING = ({"device_class": name} for name in ("door", "opening"))
POWER = MEASURED | {"device_class": "power", "unit_of_measurement": "W"}
BATTERY = MEASURED | {"device_class": "battery", "unit_of_measurement": "%"}
SLATS = {
    "device_class": "blind",
    "supported_features": ["open_tilt", "close_tilt", "set_tilt_position"],
    "current_position": None,  # So it is closed when its slats are.
    "current_tilt_position": 100,
}
RADIATOR = AIR_CONDITIONER | {
    "hvac_modes": ["off", "heat"],
    "current_temperature": 20.5,
    "temperature": 20,
}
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
CHORES = SHOPPING | {
    "todo_items": [
        {"summary": ("Descale the kettle", "给水壶除垢"), "status": "needs_action"},
        {"summary": ("Return the library books", "还图书馆的书"), "status": "needs_action"},
        {"summary": ("Pay the water bill", "交水费"), "status": "completed"},
    ]
}
CALENDAR = {
    "supported_features": ["create_event", "delete_event"],
    "events": [
        {"summary": summary, "start": start, "end": end}
        for summary, start, end in (
            (("Choir practice", "合唱排练"), "+0 19:30", "+0 21:00"),
            (("Boiler service", "热水器保养"), "+1 08:30", "+1 10:00"),
            (("Mia's swimming lesson", "米娅的游泳课"), "+1 16:00", "+1 16:45"),
            (("Eye test", "检查视力"), "+3 11:15", "+3 11:45"),
            (("Grandpa's birthday", "爷爷生日"), "+5", "+6"),
            (("Camping trip", "露营"), "+12", "+15"),
        )
    ],
}

# By area: entity id, name, state at each start, attributes.
ENTITIES: dict[str | None, list[tuple[str, tuple[str, str], str | None, Json]]] = {
    "living_room": [
        ("light.living_room", ("Living Room Light", "客厅灯"), "on", DIMMER),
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
        ("todo.chores", ("Chores", "家务清单"), None, CHORES),
        ("calendar.family", ("Family", "家庭日历"), None, CALENDAR),
    ],
}

CHILD_LOCK, LED = ("Child lock", "童锁"), ("LED", "指示灯")
TEMPERATURE, WATTS, CHARGE = ("Temperature", "温度"), ("Power", "功率"), ("Battery", "电量")
CONTACT = ("Contact", "接触状态")
CONFIG, DIAGNOSTIC = {"category": "config"}, {"category": "diagnostic"}

# By area, name and manufacturer. Entities are as above, but their names follow the device's, and
# their attributes may have an entity category. Many integrations give none where they should.
DEVICES: dict[tuple[str, Any, Any], list[tuple[str, tuple[str, str] | None, str, Json]]] = {
    ("living_room", ("Hue Floor Lamp 1", "Yeelight 落地灯"), ("Philips Hue", "Yeelight")): [
        ("light.floor_lamp", (None, "灯"), "off", COLOUR),
    ],
    ("kitchen", ("Tapo P110 Fridge", "冰箱插座"), "TP-Link"): [
        ("switch.fridge", None, "on", OUTLET),
        ("switch.fridge_led", LED, "on", CONFIG),
        ("sensor.fridge_power", ("Current consumption", "功率"), "68", POWER),
    ],
    ("kitchen", ("Ruuvi Fridge 7C2E", "青萍冰箱温度计"), ("Ruuvi", "青萍")): [
        ("sensor.fridge_temperature", TEMPERATURE, "3.8", CELSIUS),
    ],
    ("kitchen", ("Aqara Kitchen Sensor", "Aqara 厨房温湿度传感器"), "Aqara"): [
        ("sensor.kitchen_temperature", TEMPERATURE, "22.6", CELSIUS),
        ("sensor.kitchen_humidity", ("Humidity", "湿度"), "53", HUMIDITY),
        ("sensor.kitchen_sensor_battery", CHARGE, "9", BATTERY | DIAGNOSTIC),
    ],
    ("hallway", ("Aqara Front Door", "Aqara 前门门磁"), "Aqara"): [
        ("binary_sensor.front_door", CONTACT, "off", DOOR),
    ],
    ("utility_room", ("Nuki Back Door", "鹿客后门门锁"), ("Nuki", "鹿客")): [
        ("lock.back_door", None, "unlocked", {}),
        ("binary_sensor.back_door", ("Door", "门状态"), "on", DOOR),
        ("sensor.back_door_battery", CHARGE, "71", BATTERY | DIAGNOSTIC),
    ],
    ("utility_room", ("Washing Machine Plug", "洗衣机插座"), "Tuya"): [
        ("switch.washer", None, "on", OUTLET),
        ("lock.washer_child_lock", CHILD_LOCK, "unlocked", {}),
        ("sensor.washer_power", WATTS, "0.7", POWER),
    ],
    ("utility_room", ("Aqara Leak Sensor", "Aqara 水浸传感器"), "Aqara"): [
        ("binary_sensor.leak", None, "off", {"device_class": "moisture"}),
    ],
    ("hallway", ("Heiman Smoke Alarm", "海曼烟雾报警器"), ("Heiman", "海曼")): [
        ("binary_sensor.smoke", None, "off", {"device_class": "smoke"}),
    ],
    ("utility_room", ("SNZB-04 Utility Window", "洗衣房窗户传感器"), "SONOFF"): [
        ("binary_sensor.utility_window", ("Opening", "开合状态"), "on", OPENING),
    ],
    ("garage", ("ratgdo Garage Opener", "车库门控制器"), "ratgdo"): [
        ("light.garage_opener", ("Light", "照明灯"), "off", {}),
        ("lock.garage_remotes", ("Lock remotes", "遥控器锁定"), "unlocked", {}),
    ],
    ("bedroom", ("Levoit Core 300S Air Purifier", "米家空气净化器 4 Pro"), ("Levoit", "小米")): [
        ("fan.purifier", (None, "空气净化器"), "on", FAN | {"percentage": 33}),
        ("light.purifier_indicator", ("Indicator light", "指示灯"), "off", {}),
        ("switch.purifier_child_lock", CHILD_LOCK, "off", CONFIG),
    ],
    ("study", ("SwitchBot Blind Tilt 5F1A", "SwitchBot 百叶帘"), "SwitchBot"): [
        ("cover.study_blind", None, "open", SLATS),
    ],
    ("study", ("Shelly Plug S Router", "路由器插座"), "Shelly"): [
        ("switch.router", None, "on", OUTLET),
        ("sensor.router_power", WATTS, "11.2", POWER),
        ("sensor.router_plug_temperature", ("Device temperature", "设备温度"), "39.4", CELSIUS),
    ],
    ("study", ("Printer Plug", "打印机插座"), "IKEA"): [
        ("switch.printer", None, "on", OUTLET),
        ("light.printer_plug_led", ("Status LED", "状态灯"), "on", {}),
    ],
    ("nursery", ("TRÅDFRI Ceiling Light E27", "欧普吸顶灯 MX480"), ("IKEA", "欧普")): [
        ("light.nursery_ceiling", (None, "灯"), "on", DIMMER),
    ],
    ("nursery", ("Govee Night Light H6057", "米家夜灯 2"), ("Govee", "小米")): [
        ("light.night_light", None, "off", COLOUR),
    ],
    ("nursery", ("TRVZB Radiator", "儿童房暖气"), "SONOFF"): [
        ("climate.nursery", None, "heat", RADIATOR),
        ("lock.radiator_child_lock", CHILD_LOCK, "unlocked", {}),
    ],
}

SATELLITES = {
    "kitchen": ("Kitchen satellite", "厨房语音卫星"),
    "bedroom": ("Bedroom satellite", "卧室语音卫星"),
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


def devices_and_parts(language: str) -> tuple[list[Json], list[Json]]:
    devices, parts = [], []
    for (area, names, makers), rows in DEVICES.items():
        key, name, maker = rows[0][0], in_language(names, language), in_language(makers, language)
        devices.append({"id": key, "name": name, "area": area, "manufacturer": maker})
        for entity_id, part_names, state, attributes in rows:
            part = in_language(part_names, language)
            parts.append(
                {
                    "id": entity_id,
                    "device": key,
                    "part": part,
                    "name": f"{name} {part}" if part else name,
                    "category": attributes.get("category"),
                    "state": state,
                    "attributes": attributes,
                }
            )
    return devices, parts


def furnished_home(language: str) -> Json:
    areas = [
        {
            "id": key,
            "name": name,
            "floor": floor,
            "icon": icon,
            "thermometer": THERMOMETERS.get(key),
        }
        for key, (name, floor, icon) in AREAS.items()
    ]
    entities = [
        {"id": entity_id, "name": name, "state": state, "attributes": attributes}
        | ({"area": area} if area else {})
        for area, rows in ENTITIES.items()
        for entity_id, name, state, attributes in rows
    ]
    devices, parts = devices_and_parts(language)
    devices += [
        {"id": f"assist_satellite.{area}", "name": name, "area": area}
        for area, name in SATELLITES.items()
    ]
    home = {"areas": areas, "devices": devices, "entities": entities + parts}
    return in_language(home | {"scenes": SCENES, "scripts": SCRIPTS}, language)
