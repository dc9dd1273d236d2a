"""Tests of the usage sensors and the budget."""
