"""A simulated home, for the demo and the benchmarks.

A home is plain data: `areas` (id, name, floor, icon, aliases, thermometer), `devices` (id, name,
area, manufacturer, model) and `entities` (id, name, state, attributes, device or area, aliases,
exposed, category). An entity with a `part` is named by Home Assistant: its device, then the part.
A device whose id begins with `assist_satellite.` is a voice satellite.
"""

DOMAIN = "simulator"
