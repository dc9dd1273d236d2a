"""Runs a kept rule on Home Assistant's triggers, and puts devices back."""
