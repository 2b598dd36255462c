"""R's answer to a question: live where its package is installed, otherwise as recorded.

A recording is filed under digests of the R code that made it and of its arguments, so it is
replayed only for the very question that it answered.
"""

import hashlib
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from parity import r_session

RECORDINGS = Path(__file__).with_name("recordings")
PACKAGES = (
    "stats",
    "MASS",
    "survival",
    "nnet",
    "leaps",
    "glmnet",
    "BMA",
    "multipathaic",
    "splines",
    "rms",
    "survey",
    "sandwich",
    "mice",
    "statmod",
)


class Oracle:
    def __init__(self, *, require_live=(), replay=False, recording=False):
        if unknown := set(require_live) - set(PACKAGES):
            raise ValueError(f"BEAMSTEP_REQUIRE_LIVE names {sorted(unknown)}; use {PACKAGES}.")
        self._require_live = require_live
        self._replay = replay
        self._recording = recording
        self._files = {package: RECORDINGS / f"{package}.json" for package in PACKAGES}
        self._recorded = {
            package: json.loads(file.read_text("utf-8")) for package, file in self._files.items()
        }
        self._fresh = {package: {} for package in PACKAGES}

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
        key = f"{function} {_digest(code_of(function))} {_digest(_as_text(arguments))}"
        if live and self._recording:
            if key not in self._fresh[package]:
                self._fresh[package][key] = r_session.call(function, **arguments)
            return self._fresh[package][key]
        answers = self._recorded[package]["answers"]
        # Also in a live run, or a new test would fail only on machines without R.
        if key not in answers:
            raise LookupError(
                f"No recording of {function} with this R code and these inputs: "
                f"run parity.record with {package} installed."
            )
        return r_session.call(function, **arguments) if live else answers[key]

    def save(self, *, keep_unasked):
        """Write the answers of the packages that ran live, one to a line."""
        for package, file in self._files.items():
            if not self._fresh[package]:
                continue
            kept = self._recorded[package]["answers"] if keep_unasked else {}
            lines = ",\n".join(
                f'"{key}":{json.dumps(answer, separators=(",", ":"))}'
                for key, answer in sorted((kept | self._fresh[package]).items())
            )
            version = self._live_version(package)
            file.write_text(f'{{"version":"{version}","answers":{{\n{lines}\n}}}}\n', "utf-8")

    def _live_version(self, package):
        version = None if self._replay else r_session.installed_version(package)
        # Earlier releases of multipathaic search by other rules.
        if package == "multipathaic" and version in ("0.1.0", "0.1.1", "0.1.2"):
            return None
        return version


def code_of(function):
    """The source of an R function and of all that it calls in r/*.R, less comment lines."""
    scripts = "\n".join(script.read_text("utf-8") for script in r_session.scripts())
    lines = (line for line in scripts.splitlines() if line.strip()[:1] not in ("", "#"))
    definitions = {
        text.partition(" ")[0]: text for text in re.split(r"\n(?=[\w.]+ <- )", "\n".join(lines))
    }
    needed = [function]
    for name in needed:
        needed += sorted(set(re.findall(r"[\w.]+", definitions[name])) & {*definitions} - {*needed})
    return "\n".join(definitions[name] for name in needed)


def _as_text(arguments):
    def plain(value):
        if isinstance(value, pd.DataFrame):
            return list(value.items())
        return np.asarray(value).tolist()

    given = {name: value for name, value in arguments.items() if value is not None}
    return json.dumps(given, sort_keys=True, default=plain)


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]
