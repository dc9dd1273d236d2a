"""French sentences, spoken in the salon. They are model-written."""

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
async def french(unfurnished):
    return await furnish(
        unfurnished,
        "fr",
        ("light.lounge", "Plafonnier salon", "Salon", "on", DIMMER),
        ("light.floor", "Lampadaire", "Salon", "off", COLOUR),
        ("light.kitchen", "Lumière cuisine", "Cuisine", "on", DIMMER),
        ("light.bedside", "Lampe de chevet", "Chambre", "off", DIMMER),
        ("light.lea", "Veilleuse de Léa", "Chambre de Léa", "off", {}),
        ("light.hall", "Hue Entrée", "Entrée", "off", {}),
        ("light.bath", "Spots salle de bain", "Salle de bain", "off", {}),
        ("light.desk", "Lampe du bureau", "Bureau", "on", DIMMER),
        ("light.dining", "Lustre", "Salle à manger", "off", {}),
        ("switch.coffee", "Prise cafetière", "Cuisine", "off", OUTLET),
        ("switch.freezer", "Prise congélateur", "Garage", "on", OUTLET),
        ("lock.front", "Porte d'entrée", "Entrée", "unlocked", {}),
        ("lock.back", "Serrure porte de service", "Garage", "locked", {}),
        ("cover.garage", "Porte de garage", "Garage", "closed", GARAGE_DOOR),
        ("cover.lounge", "Volet salon", "Salon", "open", SHUTTER),
        ("cover.bedroom", "Volet roulant chambre", "Chambre", "closed", SHUTTER),
        ("cover.study", "Rideaux du bureau", "Bureau", "open", CURTAIN),
        ("climate.lounge", "Thermostat salon", "Salon", "heat", RADIATOR),
        ("climate.bedroom", "Clim chambre", "Chambre", "cool", AIR_CONDITIONER),
        ("fan.study", "Ventilateur", "Bureau", "off", FAN),
        ("media_player.speaker", "Enceinte Sonos", "Salon", "playing", SEARCHING),
        ("media_player.tv", "Télé", "Chambre", "off", SPEAKER | {"device_class": "tv"}),
        ("vacuum.robot", "Nestor", "Salon", "docked", VACUUM),
        ("sensor.study", "Température bureau", "Bureau", "21.5", CELSIUS),
        ("sensor.bath", "Humidité salle de bain", "Salle de bain", "64", HUMIDITY),
        ("binary_sensor.window", "Fenêtre cuisine", "Cuisine", "on", WINDOW),
        ("todo.shopping", "Liste de courses", "Cuisine", None, LIST),
    )


async def test_commands(french):
    await check_effects(
        french,
        """
        Allume la lumière de la chambre => light.bedside=on
        eteins la lumiere de la cuisine => light.kitchen=off
        Allume l’entrée => light.hall=on
        éteins la cuisine et le bureau => light.desk=off light.kitchen=off
        éteins toutes les lumières sauf celle du bureau => light.kitchen=off light.lounge=off
        Tu pourrais m'allumer la salle de bain ? => light.bath=on
        je voudrais que tu éteignes la cuisine => light.kitchen=off
        allume la chambre de Léa => light.lea=on
        mets la lumière dans la salle à manger => light.dining=on
        ferme la lumière de la cuisine => light.kitchen=off
        règle la luminosité du plafonnier sur septante-cinq pour cent => light.lounge=75%
        baisse un peu la lumière du bureau => light.desk=70%
        mets le lampadaire en rouge => light.floor=#ff0000
        Pourriez-vous fermer les volets du salon, s'il vous plaît ? => cover.lounge=closed
        descends le volet du salon à moitié => cover.lounge=50%
        ferme la porte d'entrée à clé => lock.front=locked
        barre la porte d'entrée => lock.front=locked
        déverrouille la porte de service / oui => lock.back=unlocked
        déverrouille la porte de service / non merci =>
        mets le chauffage du salon à vingt et un degrés et demi => climate.lounge=21.5°
        baisse la température d'un degré => climate.lounge=19°
        baisse le chauffage à 18 => climate.lounge=18°
        mets la clim à 22 => climate.bedroom=22°
        règle le lampadaire à 20 => light.floor=20%
        allume le lampadaire à 7 % => light.floor=7%
        allume le lampadaire à 50 => light.floor=50%
        éteins la clim => climate.bedroom=off
        mets le ventilo à quatre-vingts pour cent => fan.study=80%
        mets en route la cafetière => switch.coffee=on
        mets la musique en pause => media_player.speaker=paused
        plus fort => media_player.speaker=40%
        coupe le son => media_player.speaker=muted
        passe l'aspirateur => vacuum.robot=cleaning
        éteins la cuisine / pareil pour le bureau => light.desk=off light.kitchen=off
        éteins la cuisine / non, le bureau => light.desk=off
        éteins la cuisine / annule ça =>
        allume le lampadaire / mets-le en bleu => light.floor=#0000ff
        """,
    )


async def test_what_moves_nothing(french):
    await check_effects(
        french,
        """
        N'allume pas le lampadaire
        allume pas le lampadaire
        éteins plus la cuisine
        inutile de fermer le volet
        arrête de baisser le son
        J'ai éteint la lumière de la cuisine
        j'ai fermé la porte d'entrée à clé
        volet du salon fermé
        le volet du salon descend
        Léa allume la veilleuse
        Nestor nettoie le salon
        je ferme les volets
        ça baisse
        le chauffage est à 21 degrés
        le garage ouvre à 8h
        J'aimerais un lampadaire rouge
        tu sais allumer la télé ?
        faut-il fermer le volet ?
        allume la télé demain
        allume le lampadaire à 7
        allume le lampadaire à vingt
        mets la lumière à 7
        ouvre le volet de la chambre à 7
        baisse le volet du salon à 20
        allume la clim à 18
        mets alarme
        éteins la cuisine si je dors
        descends au garage
        change l'ampoule de la cuisine
        le ménage
        passe une bonne journée
        mets ton manteau
        mets du sel
        mets l'assiette
        passe me voir
        mets 10 minutes
        mets l'alarme à 22h
        n'ajoute pas de lait à la liste
        je me réveille à 7h
        tous les soirs je ferme les volets
        """,
    )


async def test_replies(french, freezer):
    freezer.move_to("2027-01-04 12:00-08:00")
    await check_replies(
        french,
        """
        Il fait combien dans le bureau ? => Température bureau : 21,5°C.
        La porte d'entrée est-elle verrouillée ? => Non. Porte d'entrée : déverrouillé.
        Y a-t-il des fenêtres ouvertes ? => Oui. Fenêtre cuisine : ouvert.
        ouvre le garage => Dois-je ouvrir Porte de garage ?
        minuteur 1h30 => Minuteur : c'est noté, dans 1 heure 30 minutes.
        ajoute 5 minutes au minuteur => Minuteur : c'est modifié, dans 1 heure 35 minutes.
        minuteur d'un quart d'heure pour le riz => Minuteur (riz) : c'est noté, dans 15 minutes.
        réveille-moi demain à six heures et demie => Alarme : c'est noté, demain à 6 h 30.
        rappelle-moi d'appeler demain à 9h => Rappel (appeler) : c'est noté, demain à 9 h.
        rappelle-moi de sortir à 9h => Rappel (sortir) : c'est noté, aujourd'hui à 21 h.
        rappelle-moi lundi soir à 8h de lire => Rappel (lire) : c'est noté, aujourd'hui à 20 h.
        rappelle-moi le mardi à 10h de lire => Rappel (lire) : c'est noté, chaque mardi à 10 h.
        rajoute du café aux courses => J'ai ajouté café à Liste de courses.
        retiens que j'aime le thé => C'est noté dans la mémoire du foyer.
        """,
    )


async def test_rules_are_read_back(french):
    for said, read_back in {
        "quand la fenêtre de la cuisine s'ouvre, allume l'entrée": (
            "Quand Fenêtre cuisine s'ouvre, allumer Hue Entrée."
        ),
        "s'il fait plus de 25 degrés dans le bureau, allume le ventilateur": (
            "Quand Température bureau dépasse 25°C, allumer Ventilateur."
        ),
        "ouvre le volet de la chambre à 7h en semaine": (
            "En semaine à 7 h, ouvrir Volet roulant chambre."
        ),
        "ne mets jamais le chauffage au-dessus de 23 degrés": (
            "Ne jamais régler la température de Thermostat salon au-dessus de 23°."
        ),
    }.items():
        moved, reply = await talk(french, said, typed=True)
        assert (moved, reply[: len(read_back)]) == ("", read_back)
        assert reply.endswith("Je la garde ?")
