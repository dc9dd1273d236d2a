"""A workspace, with a secret beside it."""

from pathlib import Path

import pytest

from custom_components.achai.features.workspace import process


@pytest.fixture
def workspace(hass_config_dir):
    path = Path(hass_config_dir, "achai", "workspace")
    path.mkdir(parents=True)
    return path


@pytest.fixture
def secret(hass_config_dir):
    path = Path(hass_config_dir, "secrets.yaml")
    path.write_text("password: swordfish")
    return path


@pytest.fixture
def no_namespaces(monkeypatch, tmp_path):
    """Have the real launcher ask for namespaces in a way that every kernel refuses."""
    path = tmp_path / "refused.py"
    start = f"runpy.run_path({process.LAUNCHER!r}, run_name='__main__')"
    path.write_text(f"import os, runpy\nos.CLONE_NEWNS = 1\n{start}\n")
    monkeypatch.setattr(process, "LAUNCHER", str(path))
