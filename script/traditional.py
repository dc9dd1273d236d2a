"""Write the Traditional Chinese forms, from the Simplified ones and language/zh/regions.toml.

Run `.venv/bin/python -m script.traditional` after changing either.
"""

import json
from pathlib import Path

from custom_components.achai.language import spelling_of
from custom_components.achai.language.formats import respelled

TARGET = Path(__file__).parents[1] / "custom_components/achai/translations/zh-Hant.json"


def forms() -> str:
    """Return the text of the file."""
    simplified = json.loads(TARGET.with_stem("zh-Hans").read_bytes())
    traditional = respelled(simplified, spelling_of("zh-Hant"))
    return json.dumps(traditional, ensure_ascii=False, indent=2) + "\n"


if __name__ == "__main__":
    TARGET.write_text(forms(), "utf-8")
