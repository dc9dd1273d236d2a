"""One folder for each feature. `shared.py` lists them, and `base/` is what they build on."""
