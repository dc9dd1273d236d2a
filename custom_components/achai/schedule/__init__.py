"""Timers, alarms and schedules."""
