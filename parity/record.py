"""`python -m parity.record [TESTS]` runs comparisons live and, if all pass, keeps R's answers.

With TESTS it adds to the recordings; without, it replaces them. Those of a package that is not
installed stay as they are.
"""

import sys
from pathlib import Path

import pytest

from parity.oracle import Oracle

if __name__ == "__main__":
    recorder = Oracle(recording=True)
    recorder.__name__ = "recorder"  # the name under which pytest registers it, for conftest.py
    chosen = sys.argv[1:]
    status = pytest.main([*(chosen or [str(Path(__file__).parent)]), "-q"], plugins=[recorder])
    if status == pytest.ExitCode.OK:
        recorder.save(keep_unasked=bool(chosen))
    sys.exit(status)
