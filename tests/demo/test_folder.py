"""The demo's config folder."""

import pytest

from demo import DemoError
from demo.folder import claim


def test_it_leaves_a_real_installation_alone(tmp_path):
    (tmp_path / "configuration.yaml").touch()
    with pytest.raises(DemoError, match="not the demo's"), claim(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["configuration.yaml"]


def test_one_run_has_it_at_a_time(tmp_path):
    with claim(tmp_path) as first, claim(tmp_path) as second:
        assert (first, second) == (True, False)
    with claim(tmp_path) as later:
        assert later
