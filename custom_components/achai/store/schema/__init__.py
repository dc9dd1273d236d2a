"""The scripts of `migrations.py`. One that has been released never changes."""
