"""A simulated home, for the demo and the benchmarks.

A home is plain data: `areas` (id, name, floor, icon, aliases), `devices` (id, name, area) and
`entities` (id, name, state, attributes, device or area, aliases, exposed).
"""

DOMAIN = "simulator"
