"""The entry point of `python -m achai_cli`."""

import sys

from .main import main

sys.exit(main())
