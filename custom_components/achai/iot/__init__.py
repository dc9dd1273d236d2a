"""Devices that users define on MQTT topics."""
