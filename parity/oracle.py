"""R's answer to a question: live where its package is installed, otherwise as recorded.

A recording is filed under a digest of the whole question, so it is replayed only for the very
inputs that it was made from.
"""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd

from parity import r_session

RECORDINGS = Path(__file__).with_name("recordings")
PACKAGES = ("stats", "MASS", "survival", "nnet", "leaps", "glmnet", "BMA", "multipathaic")


class Oracle:
    def __init__(self, *, require_live=(), replay=False, recording=False):
        if unknown := set(require_live) - set(PACKAGES):
            raise ValueError(f"BEAMSTEP_REQUIRE_LIVE names {sorted(unknown)}; use {PACKAGES}.")
        self._require_live = PACKAGES if recording else require_live
        self._replay = replay
        self._recording = recording
        self._files = {package: RECORDINGS / f"{package}.json" for package in PACKAGES}
        self._recorded = {
            package: {"answers": {}} if recording else json.loads(file.read_text("utf-8"))
            for package, file in self._files.items()
        }

    @classmethod
    def from_environment(cls):
        return cls(
            require_live=os.environ.get("BEAMSTEP_REQUIRE_LIVE", "").replace(",", " ").split(),
            replay=os.environ.get("BEAMSTEP_REPLAY") == "1",
        )

    def source(self, package):
        """Say where this package's answers come from."""
        if version := self._live_version(package):
            return f"ran live: {package} {version}"
        return f"replayed: {package} {self._recorded[package]['version']}"

    def ask(self, package, function, **arguments):
        """The value of a function of r/*.R that needs `package`."""
        live = self._live_version(package)
        if not live and package in self._require_live:
            raise RuntimeError(
                f"{package} must run live: install R, rpy2 and {package}, "
                "and unset BEAMSTEP_REPLAY."
            )
        key = f"{function} {_digest(arguments)}"
        answers = self._recorded[package]["answers"]
        if self._recording and key not in answers:
            answers[key] = r_session.call(function, **arguments)
        # Also in a live run, or a new test would fail only on machines without R.
        if key not in answers:
            raise LookupError(f"No recording of {function} on these inputs: run parity.record.")
        if live and not self._recording:
            return r_session.call(function, **arguments)
        return answers[key]

    def save(self):
        """Replace the recordings with the answers given so far, one to a line."""
        for package, file in self._files.items():
            lines = ",\n".join(
                f'"{key}":{json.dumps(answer, separators=(",", ":"))}'
                for key, answer in sorted(self._recorded[package]["answers"].items())
            )
            version = self._live_version(package)
            file.write_text(f'{{"version":"{version}","answers":{{\n{lines}\n}}}}\n', "utf-8")

    def _live_version(self, package):
        version = None if self._replay else r_session.installed_version(package)
        # Earlier releases of multipathaic search by other rules.
        if package == "multipathaic" and version in ("0.1.0", "0.1.1", "0.1.2"):
            return None
        return version


def _digest(arguments):
    def plain(value):
        if isinstance(value, pd.DataFrame):
            return list(value.items())
        return np.asarray(value).tolist()

    given = {name: value for name, value in arguments.items() if value is not None}
    text = json.dumps(given, sort_keys=True, default=plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
