"""`beamstep app`: the command's analysis in a browser. It holds no statistics of its own.

sources    a table's bytes, and what its columns hold
analysis   from the form to a result, by the command's own steps; and the Python that repeats it
exports    the files to download
jobs       work off the page's thread: progress, cancelling, and the newest answer only
layout     the controls
form       what the user has chosen
views      the HTML of results, from the report's parts
session    one browser tab: which change starts which job
serving    the address, and who may use it
"""

from argparse import Namespace
from importlib.util import find_spec


def run_app(arguments: Namespace) -> None:
    if find_spec("shiny") is None:
        raise ValueError("The app needs Shiny. Install the extra: pip install 'beamstep[app]'")
    from beamstep.app.serving import serve

    serve(arguments.file, arguments.port, not arguments.no_browser)
