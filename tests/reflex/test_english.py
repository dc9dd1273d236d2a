"""English commands, spoken in the lounge."""

from tests.reflex.sentences import check_effects, check_replies


async def test_actions(english):
    await check_effects(
        english,
        """
        Turn on the floor lamp => light.floor_lamp=on
        hey, could you switch the desk lamp off for me? => light.desk=off
        desk lamp off => light.desk=off
        I want the desk lamp turned off => light.desk=off
        shut the desk lamp down => light.desk=off
        toggle the coffee maker => switch.coffee=on
        close the curtains => cover.lounge=closed
        open the bedroom curtains => cover.bedroom=100%
        unlock the front door / yes => lock.front=unlocked
        open the garage / yes => cover.garage=100%
        pause => media_player.speaker=paused
        stop the music => media_player.speaker=paused
        pause the music / play =>
        mute => media_player.speaker=muted
        start vacuuming => vacuum.robot=cleaning
        start vacuuming / send the vacuum home => vacuum.robot=returning
        clean the floor => vacuum.robot=cleaning
        start Robby / send Robby home => vacuum.robot=returning
        start the robot vacuum / stop cleaning => vacuum.robot=idle
        """,
    )


async def test_values_and_steps(english):
    await check_effects(
        english,
        """
        set the desk lamp to 30% => light.desk=30%
        dim the desk lamp to thirty five percent => light.desk=35%
        desk lamp brightness 30 => light.desk=30%
        dim the lights => light.lounge=60%
        lights up => light.lounge=100%
        turn light down a bit => light.lounge=70%
        turn the desk lamp down by 5 percent => light.desk=75%
        turn the desk lamp all the way up => light.desk=100%
        it's too bright in here => light.lounge=60%
        make the floor lamp red => light.floor_lamp=#ff0000
        set the floor lamp to 4000K => light.floor_lamp=4000K
        set the floor lamp to cool white => light.floor_lamp=6000K
        set the AC to twenty two and a half degrees => climate.lounge=22.5°
        set the bedroom to 68°F => climate.bedroom=20°
        make it warmer => climate.lounge=25°
        lower the temperature by 2 degrees => climate.lounge=22°
        switch the bedroom AC to dry mode => climate.bedroom=dry
        turn on the heating => climate.lounge=heat
        open the bedroom curtains halfway => cover.bedroom=50%
        close the curtains a little => cover.lounge=90%
        study fan to half speed => fan.study=50%
        volume 45 => media_player.speaker=45%
        louder => media_player.speaker=40%
        turn the music down 20% => media_player.speaker=10%
        """,
    )


async def test_targets(english):
    await check_effects(
        english,
        """
        turn off the kitchen lights => light.ceiling=off light.counter=off
        turn off the ceiling light => light.ceiling=off
        turn on the coffee => switch.coffee=on
        turn on the plug => switch.coffee=on
        turn on the lamp => light.floor_lamp=on
        turn off the bed room light => light.bedroom=off
        turn off the kitchin lights => light.ceiling=off light.counter=off
        lights off upstairs => light.bedroom=off light.desk=off
        turn on all the fans => fan.bedroom=100% fan.study=100%
        turn on the study and bedroom fans => fan.bedroom=100% fan.study=100%
        turn the desk lamp and the bedroom light off => light.bedroom=off light.desk=off
        turn off the lights in the study and the bedroom => light.bedroom=off light.desk=off
        turn off the light and the AC in the bedroom => climate.bedroom=off light.bedroom=off
        dim the study and bedroom lights to 10% => light.bedroom=10% light.desk=10%
        desk lamp off and coffee maker on => light.desk=off switch.coffee=on
        turn on the floor lamp and set it to 10% => light.floor_lamp=10%
        turn off the upstairs lights except the desk lamp => light.bedroom=off
        turn off the kitchen lights except the counter => light.ceiling=off
        turn off all lights but the kitchen, lounge and study => light.bedroom=off
        turn off the desk lamp / turn it back on =>
        turn off the bedroom light / turn the light back on =>
        turn off the desk lamp / go on => light.desk=off
        turn off both lights => light.lounge=off
        turn on the floor lamp / dimmer => light.floor_lamp=60%
        is the study fan on? / turn it on => fan.study=100%
        dim the kitchen lights / turn them off => light.ceiling=off
        """,
    )


async def test_what_never_acts(english):
    await check_effects(
        english,
        """
        don't turn off the desk lamp
        do not unlock the front door
        never open the garage door / no =>
        no need to close the curtains
        turn off the lights if nobody is home
        turn off the lights at 7
        turn on the floor lamp at 7
        turn on the floor lamp by 7
        turn on the floor lamp at 7:30
        turn on the floor lamp for 5
        I turned off the desk lamp
        turned off the desk lamp
        the desk lamp is off
        the desk lamp's off
        desk lamp off?
        how do I turn off the desk lamp
        should I close the curtains
        turn off the attic lights
        turn off the right light
        turn off bedroom two lights
        turn off the kitchen
        turn off the desk
        turn on everything
        turn it off
        stop
        the vacuum
        red light
        set the desk lamp to 150%
        set the desk lamp to -5%
        dim the desk lamp 30%
        set the AC to 220 degrees
        set the AC to 22,5 degrees
        set the speaker to 5
        turn up the AC
        turn off the heating
        turn off the front door
        close the door
        unlock the frunt door
        turn off the desk lamp and the sauna
        turn off the desk lamp and set the AC to 90
        turn off the bedroom light and close the curtains
        turn off all the lights except the fan
        vacuum the kitchen
        unlock the back door
        computer light off
        coffee maker still on
        the AC just shut down
        desk lamp turns off
        have the lights turned off?
        do the curtains close?
        Robby's cleaning
        desk lamp's at 20%
        that's cool
        I need to clean
        turn off the lights, sorry, the AC
        turn off the kitchen, um, bedroom light
        add milk, sorry, bread to my list
        turn off half of the lights
        close the coffee maker
        turn on the fan / one second
        what's the temperature in the study / set it to 22 degrees
        turn on the AC / turn on the AC
        """,
    )


async def test_a_typed_command_has_no_room(english):
    await check_effects(
        english,
        """
        turn off the lights
        close the curtains
        turn off all the lights in here
        turn off the lights here except the floor lamp
        turn off the lights / kitchen => light.ceiling=off light.counter=off
        pause the music => media_player.speaker=paused
        """,
        typed=True,
    )


async def test_an_unclear_command_is_completed_by_the_answer(english):
    await check_replies(
        english,
        """
        turn on the fan => Which fan: Bedroom Fan or Study Fan?
        turn on the fan / the study one => Turned on the Study Fan.
        turn on the fan / the first one => Turned on the Bedroom Fan.
        set the fan to 50% / both => Set the Bedroom Fan and the Study Fan to 50%.
        turn on the fan / turn off the desk lamp => Turned off the Desk Lamp.
        turn on the fan / not the study => Sorry, I didn't understand that.
        turn on the fan / the kitchen => Sorry, I didn't understand that.
        open the door / the garage => Do you want me to open Garage Door?
        """,
    )


async def test_replies(english):
    await check_replies(
        english,
        """
        turn on the desk lamp => The Desk Lamp is already on.
        dim the counter light => Counter Light can't do that.
        set the AC to 90 => Lounge AC can be set from 7 to 35.
        turn on the kitchen fan => I can't find such a device. It may not be exposed to Assist.
        is the desk lamp on? => Yes. The Desk Lamp is on.
        is the front door unlocked => No. The Front Door is locked.
        is the kitchen window open => Yes. The Kitchen Window is open.
        are the lights on => The Floor Lamp is off. The Lounge Light is on.
        are any fans on? => No. The Bedroom Fan and the Study Fan are off.
        which lights are off => The Floor Lamp is off.
        which lights are off / turn them on => Turned on the Floor Lamp.
        how many curtains are open => 1. The Lounge Curtains is open.
        how warm is it in the study => The Study Temperature is 21.5°C.
        what's the temperature => The Lounge AC measures 24.5°, and is set to 24°.
        how bright is the desk lamp => The brightness of the Desk Lamp is 80%.
        what is Robby doing => Robby is docked.
        """,
    )


async def test_lists(english):
    await check_replies(
        english,
        """
        please add Go to IKEA to my list. => Added Go to IKEA to the Shopping List.
        put tea and figs on my list / how many items on my list => The Shopping List has 3 items.
        add tea to the list / what's on my shopping list? => On the Shopping List: Rice and Tea.
        take rice off the shopping list => Removed rice from the Shopping List.
        cross rice off my list => Ticked off rice on the Shopping List.
        don't add tea to my list => Sorry, I didn't understand that.
        add tea to the garden list => Sorry, I didn't understand that.
        """,
    )
