"""Italian sentences, spoken in the soggiorno. They are model-written."""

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
async def italian(unfurnished):
    return await furnish(
        unfurnished,
        "it",
        ("light.lounge", "Lampadario soggiorno", "Soggiorno", "on", DIMMER),
        ("light.floor", "Piantana", "Soggiorno", "off", COLOUR),
        ("light.kitchen", "Luce cucina", "Cucina", "on", DIMMER),
        ("light.bedside", "Lampada comodino", "Camera da letto", "off", DIMMER),
        ("light.giulia", "Lucina di Giulia", "Cameretta", "off", {}),
        ("light.hall", "Hue Ingresso", "Ingresso", "off", {}),
        ("light.bath", "Faretti bagno", "Bagno", "off", {}),
        ("light.desk", "Lampada della scrivania", "Studio", "on", DIMMER),
        ("switch.coffee", "Presa macchina del caffè", "Cucina", "off", OUTLET),
        ("switch.freezer", "Presa congelatore", "Garage", "on", OUTLET),
        ("lock.front", "Porta d'ingresso", "Ingresso", "unlocked", {}),
        ("lock.back", "Serratura porta sul retro", "Garage", "locked", {}),
        ("cover.garage", "Porta del garage", "Garage", "closed", GARAGE_DOOR),
        ("cover.lounge", "Tapparella soggiorno", "Soggiorno", "open", SHUTTER),
        ("cover.bedroom", "Tapparella camera", "Camera da letto", "closed", SHUTTER),
        ("cover.study", "Tende dello studio", "Studio", "open", CURTAIN),
        ("climate.lounge", "Termostato soggiorno", "Soggiorno", "heat", RADIATOR),
        ("climate.bedroom", "Condizionatore camera", "Camera da letto", "cool", AIR_CONDITIONER),
        ("fan.study", "Ventilatore", "Studio", "off", FAN),
        ("media_player.speaker", "Cassa Sonos", "Soggiorno", "playing", SEARCHING),
        ("media_player.tv", "TV", "Camera da letto", "off", SPEAKER | {"device_class": "tv"}),
        ("vacuum.robot", "Ambrogio", "Soggiorno", "docked", VACUUM),
        ("sensor.study", "Temperatura studio", "Studio", "21.5", CELSIUS),
        ("sensor.bath", "Umidità bagno", "Bagno", "64", HUMIDITY),
        ("binary_sensor.window", "Finestra cucina", "Cucina", "on", WINDOW),
        ("todo.shopping", "Lista della spesa", "Cucina", None, LIST),
    )


async def test_commands(italian):
    await check_effects(
        italian,
        """
        Accendi la luce della camera => light.bedside=on
        accendi l’ingresso => light.hall=on
        spegni tutte le luci tranne quella dello studio => light.kitchen=off light.lounge=off
        mi accendi la luce in bagno? => light.bath=on
        puoi accendermi i faretti del bagno? => light.bath=on
        potresti spegnere le luci del salotto per favore? => light.lounge=off
        chiudi la luce in cucina => light.kitchen=off
        imposta la luminosità del lampadario al settantacinque per cento => light.lounge=75%
        porta la luce della cucina al 50% => light.kitchen=50%
        abbassa un po' la luce dello studio => light.desk=70%
        tira giù le tapparelle => cover.lounge=closed
        alza la tapparella in camera a metà => cover.bedroom=50%
        chiudi la porta di ingresso a chiave => lock.front=locked
        sblocca la porta sul retro / sì => lock.back=unlocked
        sblocca la porta sul retro / no grazie =>
        metti il riscaldamento a ventuno gradi e mezzo => climate.lounge=21.5°
        abbassa la temperatura di un grado => climate.lounge=19°
        metti il ventilatore all'ottanta per cento => fan.study=80%
        accendi la macchina del caffè => switch.coffee=on
        metti in pausa la musica => media_player.speaker=paused
        togli l'audio => media_player.speaker=muted
        passa l'aspirapolvere => vacuum.robot=cleaning
        spegni la cucina / anche lo studio => light.desk=off light.kitchen=off
        spegni la cucina / no, lo studio => light.desk=off
        spegni la cucina / rimetti com'era =>
        accendi la piantana / mettila blu => light.floor=#0000ff
        """,
    )


async def test_what_moves_nothing(italian):
    await check_effects(
        italian,
        """
        non accendere la piantana
        accendi la piantana all'una
        abbassa la tapparella del soggiorno alle undici
        imposta la tapparella del soggiorno alle 7
        accendi la piantana fino all'una
        non spegnere la luce
        smetti di abbassare il volume
        ho spento la luce della cucina
        ho chiuso a chiave la porta d'ingresso
        tapparella soggiorno chiusa
        la tapparella si abbassa
        Giulia abbassa la tapparella
        Ambrogio pulisce il soggiorno
        chiudo le tapparelle
        il termostato e a 25 gradi
        la temperatura aumenta
        cala la temperatura
        c'è più luce in cucina
        vorrei una piantana rossa
        devo chiudere la tapparella?
        accendi la tv domani
        accenderesti la piantana se fosse buio?
        porta la cassa in cucina
        porta il ventilatore in camera
        metti a posto la cucina
        metti il sale
        pausa caffè
        metti l'allarme alle 22
        non aggiungere il latte alla lista
        mi sveglio alle 7
        ogni sera chiudo le tapparelle
        """,
    )


async def test_replies(italian, freezer):
    freezer.move_to("2027-01-04 12:00-08:00")
    await check_replies(
        italian,
        """
        quanti gradi ci sono nello studio? => Temperatura studio: 21,5°C.
        ci sono finestre aperte? => Sì. Finestra cucina: aperto.
        il garage e' aperto? => No. Porta del garage: chiuso.
        non spegnere la luce => Scusa, non ho capito.
        apri il garage => Devo aprire Porta del garage?
        timer di un'ora e mezza => Timer: va bene, tra 1 ora 30 minuti.
        aggiungi 5 minuti al timer => Timer: ho cambiato, tra 1 ora 35 minuti.
        timer di un quarto d'ora per la pasta => Timer (pasta): va bene, tra 15 minuti.
        svegliami domani alle sei e mezza => Sveglia: va bene, domani alle 6:30.
        ricordami stasera alle otto di leggere => Promemoria (leggere): va bene, oggi alle 20:00.
        ricordami domattina alle 8 di uscire => Promemoria (uscire): va bene, domani alle 8:00.
        aggiungi il latte alla spesa => Ho aggiunto latte a Lista della spesa.
        ricordati che mi piace il tè => L'ho salvato nella memoria di casa.
        """,
    )


async def test_rules_are_read_back(italian):
    for said, read_back in {
        "quando si apre la finestra della cucina, accendi l'ingresso": (
            "Quando Finestra cucina si apre, accendere Hue Ingresso."
        ),
        "se la temperatura dello studio supera i 25 gradi accendi il ventilatore": (
            "Quando Temperatura studio supera 25°C, accendere Ventilatore."
        ),
        "apri la tapparella della camera alle 7 nei giorni feriali": (
            "Nei giorni feriali alle 7:00, aprire Tapparella camera."
        ),
        "non mettere mai il riscaldamento sopra i 23 gradi": (
            "Non impostare mai la temperatura di Termostato soggiorno sopra 23°."
        ),
    }.items():
        moved, reply = await talk(italian, said, typed=True)
        assert (moved, reply[: len(read_back)]) == ("", read_back)
        assert reply.endswith("La salvo?")
