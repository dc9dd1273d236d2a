"""Names of openers, and names that only look like one. All are model-written."""

import random
import re

import pytest
from home_assistant_intents import get_languages

from custom_components.achai.home.opener_names import vocabulary


def names(text):
    return [name.strip() for name in re.split(r"[,\n]", text) if name.strip()]


BY_LANGUAGE = dict(
    row.split(" ", 1)
    for row in names(
        """af Voordeur, ar باب الكراج, bg Гаражна врата, bn সদর দরজা, ca Porta del garatge
        cs Vjezdová brána, cy Drws ffrynt, da Hoveddør, de Garagentor, el Γκαραζόπορτα
        en Driveway Gates, es Puerta garaje, et Aiavärav, eu Garajeko atea, fa درب پارکینگ
        fi Autotallin ovi, fr Portail, ga Doras tosaigh, gl Porta do garaxe, gu મુખ્ય દરવાજો
        he שער חניה, hi मुख्य दरवाज़ा, hr Ulazna vrata, hu Kertkapu, hy Դարպաս, id Pintu gerbang
        is Bílskúrshurð, it Cancello, ja 玄関ドア, ka ჭიშკარი, kn ಮುಖ್ಯ ಬಾಗಿಲು, ko 현관문
        kw Daras, lb Hausdier, lt Kiemo vartai, lv Garāžas vārti, ml ഗേറ്റ്, mn Гол хаалга
        ms Pintu pagar, nb Garasjeport, ne मुख्य ढोका, nl Tuinpoort, pa ਮੁੱਖ ਗੇਟ, pl Brama wjazdowa
        pt Portão, ro Poartă auto, ru Ворота, sk Garážová brána, sl Vhodna vrata, sr Капија
        sv Ytterdörr, sw Mlango wa mbele, ta முன் கதவு, te ప్రధాన తలుపు, th ประตูรั้ว
        tr Bahçe Kapısı, uk Хвіртка, ur مین گیٹ, vi Cổng chính, zh 车库"""
    )
)
OPENERS = names(
    """Haustür Öffner, Garage, Garage Remote, GarageDoor, Doorbell Unlock, Doorbell Open Door
    Campbell Gate, 门铃开锁, Gate Campbell, Bell Gate, Lighthouse Gate, Camera Gate, Gate and Light
    Porch Light & Gate, Gate by the lamp, Pump House Door, Door Pump House, Luke's Garage
    frontdoor, SIDEGATE, garage_door_2, Gate2, ESPGateRelay, Door Strike, Unlock Doorbell
    Intercom Open, Doorbell Door Release, Gate Opener Plug, Gate Motor, Gas Valve, Ring to Open
    Hoftor, Einfahrtstor, Rolltor, Tore, Gartentore, Haustuer, Haustur, Türöffner, Türsummer
    Klingel Tür öffnen, Türöffner Klingel, Torantrieb, Garagentoröffner, Kellertüren, Schranke
    Portillon, Gâche électrique, Porte d'entrée, Porte-garage, Sonnette ouvrir porte, Portails
    Portón, Porton, Abrepuertas, Cochera, Apricancello, Citofono apri porta, Portao da garagem
    Garagedeur, Schuifhek, Grind, Öppna port, Garageport, Etuovi, Pihaportti, Furtka, Garázskapu
    Калитка, Открыть дверь, Домофон открыть, Шлагбаум, 車庫門, 卷帘门, 大门开关, 门禁, 单元门
    ガレージシャッター, 解錠, 차고, 도어락, Cửa cuốn, البوابة, השער, Ｇａｔｅ, che_ku_men"""
)
HARMLESS = names(
    """Doorbell Chime, Garage Light, Outdoor Plug, Gateway, GateWay, OutDoor Socket, Indoor Fountain
    Doorbell, Front Door Light, Gate Lights, GarageLight, Light Garage, Light by the front door
    Garage Door Opener Light, Garage Freezer, Garage Heater, Garage Outlet, Door Open Alert
    Front Door Motion Detection, Front Door Camera, Child Lock, Unlock Sound, Window Opener
    Motor, Monitor, Portable AC, Report, Porta-Potty, Porte-serviettes, Support, Airport, Carport
    USB Port, Port 3, Serial Port, Irrigate Lawn, Navigate Home, Aggregate, Clock, Block Ads
    Radiator, Projector, Transistor, Inventor, Torch, Tornado Siren, Coffee Grind, Time Slot
    Not Yet, Summer Mode, Las Vegas, Gasket, Doorbell LED, Patio Door Blind, Storage, Tutorial
    Garagenlicht, Licht Garage, Lichtschalter Garage, Haustürlicht, Licht Haustür, Türklingel
    Türgong, Torbeleuchtung, Außensteckdose, Ventilator, Temperatur, Türkis, Anlage, Reparatur
    Rollladen Terrassentür, Kindersicherung, Lichtschranke, Projektor, Kontor, Natur, Tastatur
    Lumière garage, Éclairage portail, Sonnette porte, Prise extérieure, Volet porte-fenêtre
    Luz garaje, Luz de la puerta, Timbre puerta, Portátil, Deportes, Puerta de enlace, Extintor
    Luce cancello, Interruttore, Motore, Portatile, Luz do portão, Projetor, Transporte, Bom dia
    Garageverlichting, Deurbel, Paspoort, Garagebelysning, Dörrklocka, Autotallin valo, Ovikello
    Światło garaż, Kapucsengő, Свет в гараже, Дверной звонок, Поворот, Kapı zili, Công tắc 1
    Đèn cổng, Cửa sổ, 车库灯, 门铃, 门口插座, 门厅开关, 西门子洗衣机, 童锁, 门帘, 网关, 开门提示音
    ガレージライト, ゲートウェイ, ドアベル, 차고 조명, 창문, 현관등, ไฟโรงรถ, ضوء الكراج"""
)
OPENERS += names(
    """Back Gate Trigger, Barn Doors, Lobby Buzzer, Let Guests In Gate, Up and Over Door
    Mag Lock, Sliding gate partial, Main entrance lock, OpenSesameGate, Boom Barrier
    Car Park Barrier, Tiefgaragentor, Werkstatttor, Nebeneingangstür, Tor auf
    Wohnungstür öffnen, Hoftörli, Gartentürl, Carporttor, Industrietor, Haustürschloss
    Tor Teilöffnung, Ouverture piéton portail, Porte cochère, Porte du sous-sol
    Puerta peatonal, Verja jardín, Abrir cochera, Portone condominio, Serranda box, Cancellino
    Portão eletrônico, Fechadura elétrica, Achterdeur slot, Roldeur, Toegangshek, Garageporten
    Altandörren, Kjellerdør, Nosto-ovi, Liukuportti, Brama garażowa, Otwórz furtkę
    Vchodové dveře, Bejárati ajtó, Úszókapu, Откатные ворота, Входная дверь, Відкрити браму
    Garaj kapısı, Ușa garajului, Εξώπορτα, 入户门, 小区门禁, 后院大门, 電動捲門, 一键开门
    門扉, 勝手口ドア, 공동현관 문열기, 주차장 차단기, Mở cổng, เปิดประตู, فتح الباب
    Buka gerbang, Garage Door Plug, Gate Socket, Steckdose Hoftor, Disarm Alarm, Disarm the siren
    Alarmanlage unscharf, Entry Release, Einfahrt öffnen, Doorbell Relay, Klingel Relais
    门铃继电器, Bike Garage, Iron Gate"""
)
HARMLESS += names(
    """Garage Workshop Lights, Gate Floodlight, Garage Door LED Strip, Back Door Lantern
    Garage EV Charger, Doorbell Do Not Disturb, Garage Stereo, Side Gate Camera Siren
    Garage Air Filter, Delegate, Sports Mode, Export Limit, Generator, Incubator, Clockwork
    Locker Room Fan, Doormat Heater, Gas Meter Reset, Garage Water Softener, Garagensteckdose
    Hoftorlampe, Türkontakt Alarm, Heizung Garage, Garagenradio, Traktor, Receiver Tuner
    Armatur, Kompressor Garage, Klingel stumm, Konvektor, Lampe porte d'entrée
    Congélateur garage, Aspirateur, Sèche-serviettes, Apport solaire, Importation
    Enchufe garaje, Calentador, Extractor, Soporte TV, Luci garage, Presa garage, Portafoto
    Ventilatore, Tomada garagem, Lamp voordeur, Buitenlamp garage, Rapport, Lys garasje
    Utebelysning, Portin valo, Oświetlenie bramy, Světlo garáž, Garázs lámpa, Розетка гараж
    Освещение ворот, Garaj lambası, 车库排风扇, 大门灯带, 玄关开关, 门口摄像头, 车库充电桩
    玄関ライト, 대문 조명, Lampu garasi, Garage LEDs, Garage Sauna, Garage Treadmill, Garage Server
    Front Door Garland, Lock PC, Dora, Dora's Room, Hektor, Viktor, Gate Light Plug
    Plug by the gate, Doorbell Chime Relay, Entry Open Alert, Gate Camera"""
)


def opens(name, language="en"):
    return bool(vocabulary().read(name, language).opens)


def test_every_language_of_assist_has_a_name_that_is_tried():
    assert {language.partition("-")[0] for language in get_languages()} <= BY_LANGUAGE.keys()


@pytest.mark.parametrize("language", ["en", "de", "zh-Hans"])
def test_names_are_judged_alike_in_every_home(language):
    missed = [name for name in (*BY_LANGUAGE.values(), *OPENERS) if not opens(name, language)]
    asking = [name for name in HARMLESS if opens(name, language)]
    assert (missed, asking) == ([], [])


def test_an_unknown_thing_in_the_garage_asks():
    assert opens("Garage Shelly")


def test_a_word_that_is_ordinary_elsewhere_always_counts_in_its_own_language():
    for name, language in (("Port mot gatan", "sv"), ("Pagar samping", "id"), ("Ușa 2", "ro")):
        assert opens(name, language), name
    assert not opens("Pagar factura", "es")


def test_no_other_word_hides_an_opener():
    chance = random.Random(1)
    for _ in range(300):
        noise = "".join(chance.choices("abé门ß İ-_&1\u0301\ud800🚪ไ", k=chance.randrange(120)))
        assert opens(f"{noise} Unlock"), noise
