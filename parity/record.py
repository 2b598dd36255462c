"""`python -m parity.record` runs every comparison live and, if all pass, keeps R's answers."""

import sys
from pathlib import Path

import pytest

from parity.oracle import Oracle

if __name__ == "__main__":
    recorder = Oracle(recording=True)
    recorder.__name__ = "recorder"  # the name under which pytest registers it, for conftest.py
    status = pytest.main([str(Path(__file__).parent), "-q"], plugins=[recorder])
    if status == pytest.ExitCode.OK:
        recorder.save()
    sys.exit(status)
