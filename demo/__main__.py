"""The entry point of script/demo."""

import sys

from demo import DemoError

try:
    # These take seconds to import, which is long enough for a Ctrl-C.
    from demo.options import read_options
    from demo.run import run

    sys.exit(run(read_options()))
except DemoError as err:
    sys.exit(f"script/demo: {err}")
except KeyboardInterrupt:
    sys.exit(130)
