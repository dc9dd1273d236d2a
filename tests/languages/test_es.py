"""Spanish sentences, spoken in the salón. They are model-written."""

import pytest

from demo.furnishing import (
    AIR_CONDITIONER,
    CELSIUS,
    COLOUR,
    CURTAIN,
    DIMMER,
    FAN,
    GARAGE_DOOR,
    HUMIDITY,
    OUTLET,
    RADIATOR,
    SPEAKER,
    VACUUM,
    WINDOW,
)
from tests.house import LIST
from tests.reflex.sentences import SEARCHING, SHUTTER, check_effects, check_replies, furnish, talk


@pytest.fixture
async def spanish(unfurnished):
    return await furnish(
        unfurnished,
        "es",
        ("light.lounge", "Luz techo salón", "Salón", "on", DIMMER),
        ("light.floor", "Lámpara de pie", "Salón", "off", COLOUR),
        ("light.kitchen", "Luz cocina", "Cocina", "on", DIMMER),
        ("light.bedside", "Lámpara de la mesilla", "Dormitorio", "off", DIMMER),
        ("light.hall", "Hue Pasillo", "Pasillo", "off", {}),
        ("light.bath", "Focos baño", "Baño", "off", {}),
        ("light.desk", "Flexo", "Despacho", "on", DIMMER),
        ("switch.coffee", "Enchufe cafetera", "Cocina", "off", OUTLET),
        ("switch.freezer", "Enchufe congelador", "Garaje", "on", OUTLET),
        ("lock.front", "Puerta principal", "Entrada", "unlocked", {}),
        ("lock.back", "Cerradura puerta trasera", "Garaje", "locked", {}),
        ("cover.garage", "Puerta del garaje", "Garaje", "closed", GARAGE_DOOR),
        ("cover.lounge", "Persiana salón", "Salón", "open", SHUTTER),
        ("cover.bedroom", "Persiana dormitorio", "Dormitorio", "closed", SHUTTER),
        ("cover.study", "Cortinas del despacho", "Despacho", "open", CURTAIN),
        ("climate.lounge", "Termostato salón", "Salón", "heat", RADIATOR),
        ("climate.bedroom", "Aire dormitorio", "Dormitorio", "cool", AIR_CONDITIONER),
        ("fan.study", "Ventilador", "Despacho", "off", FAN),
        ("media_player.speaker", "Altavoz Sonos", "Salón", "playing", SEARCHING),
        ("media_player.tv", "Televisión", "Dormitorio", "off", SPEAKER | {"device_class": "tv"}),
        ("vacuum.robot", "Conga", "Salón", "docked", VACUUM),
        ("sensor.study", "Temperatura despacho", "Despacho", "21.5", CELSIUS),
        ("sensor.bath", "Humedad baño", "Baño", "64", HUMIDITY),
        ("binary_sensor.window", "Ventana cocina", "Cocina", "on", WINDOW),
        ("todo.shopping", "Lista de la compra", "Cocina", None, LIST),
    )


async def test_commands(spanish):
    await check_effects(
        spanish,
        """
        Enciende la luz del dormitorio => light.bedside=on
        prendé la luz del baño => light.bath=on
        Encienda la luz del baño, por favor => light.bath=on
        apaga la cocina => light.kitchen=off
        ¿Me apagas la luz de la cocina? => light.kitchen=off
        ¿Podrías apagarme el flexo, por favor? => light.desk=off
        apaga todas las luces menos la de la cocina => light.desk=off light.lounge=off
        apaga la luz de la cocina y enciende la del baño => light.bath=on light.kitchen=off
        pon el flexo al treinta y cinco por ciento => light.desk=35%
        bájale un poco a la luz de la cocina => light.kitchen=70%
        pon la luz del pasillo => light.hall=on
        enciende la lámpara de pie / ponla en rojo => light.floor=#ff0000
        enciende la luz del baño / no, la del pasillo => light.hall=on
        baja el flexo / un poco más => light.desk=50%
        apaga el flexo / déjalo como estaba
        baja la persiana => cover.lounge=closed
        subí la persiana del dormitorio, por favor => cover.bedroom=100%
        cerrá las cortinas del despacho => cover.study=closed
        baja la persiana del salón a la mitad => cover.lounge=50%
        abre el garaje / dale => cover.garage=100%
        abre el garaje / si llueve
        pon el termostato a veintiún grados y medio => climate.lounge=21.5°
        baja un grado la calefacción => climate.lounge=19°
        quita el aire => climate.bedroom=off
        pon la cafetera => switch.coffee=on
        para la música => media_player.speaker=paused
        bájale al volumen => media_player.speaker=20%
        quítale el sonido al altavoz => media_player.speaker=muted
        cierra la puerta principal con llave => lock.front=locked
        cierra la puerta principal => lock.front=locked
        echa la llave a la puerta principal => lock.front=locked
        pasa la aspiradora => vacuum.robot=cleaning
        manda la aspiradora a la base => vacuum.robot=returning
        apunta huevos y pan en la lista => todo.shopping=3
        """,
    )


async def test_what_must_move_nothing(spanish):
    await check_effects(
        spanish,
        """
        enciende la luz de la cocina en 5
        no apagues la luz
        ni se te ocurra abrir el garaje
        la luz de la cocina está apagada
        apagué la luz de la cocina
        ya apague la luz
        abrí el garaje
        subí la persiana del dormitorio
        he bajado la persiana
        la persiana del salón baja
        se apaga la luz de la cocina
        mi mujer cierra la puerta principal con llave
        la música está muy fuerte
        ojalá estuviera encendida la tele
        quiero una lámpara roja
        voy a apagar la luz
        ¿cómo apagar la luz?
        ¿cierra la puerta principal?
        apaga la luz luego
        apaga la luz si me duermo
        mañana sube la temperatura
        cierra todo
        baja al garaje
        quita la cafetera de la cocina
        deja de encender la luz
        gracias por apagar la luz
        pon la mesa
        pon un ejemplo
        pon la alarma
        me despierto a las 7
        todas las noches cierro las cortinas
        no añadas leche a la lista
        """,
    )


async def test_replies(spanish, freezer):
    freezer.move_to("2027-01-04 12:00-08:00")
    await check_replies(
        spanish,
        """
        ¿Cuántos grados hay en el despacho? => Temperatura despacho: 21,5°C.
        esta abierta la ventana de la cocina => Sí. Ventana cocina: abierto.
        abre el garaje => ¿Quieres abrir Puerta del garaje?
        temporizador de hora y media => Listo. Temporizador: dentro de 1 hora 30 minutos.
        añade 5 minutos al temporizador => Cambiado. Temporizador: dentro de 1 hora 35 minutos.
        despiértame mañana a las seis y media => Listo. Alarma: mañana a las 6:30.
        despertame a las 7 de lunes a viernes => Listo. Alarma: entre semana a las 7:00.
        recuérdame ir mañana a las 9 de la mañana => Listo. Recordatorio (ir): mañana a las 9:00.
        recordame esta noche a las 10 leer => Listo. Recordatorio (leer): hoy a las 22:00.
        despiértame a la una de la madrugada => Listo. Alarma: mañana a la 1:00.
        ¿Qué tengo que comprar? => En Lista de la compra: Rice.
        ¿Puedes recordar que odio el café? => Guardado en la memoria del hogar.
        acordate que me gusta el té => Guardado en la memoria del hogar.
        """,
    )


async def test_rules_are_read_back(spanish):
    for said, read_back in {
        "cuando se abra la ventana de la cocina, enciende el pasillo": (
            "Cuando Ventana cocina se abre, encender Hue Pasillo."
        ),
        "sube la persiana del dormitorio a las 7 de la mañana entre semana": (
            "Entre semana a las 7:00, abrir Persiana dormitorio."
        ),
        "nunca abras la puerta del garaje por la noche": (
            "No abrir nunca Puerta del garaje entre el atardecer y el amanecer."
        ),
        "cuando haga más de 25 grados en el despacho, enciende el ventilador": (
            "Cuando Temperatura despacho sube de 25°C, encender Ventilador."
        ),
    }.items():
        moved, reply = await talk(spanish, said, typed=True)
        assert (moved, reply[: len(read_back)]) == ("", read_back)
        assert reply.endswith("¿La guardo?")
