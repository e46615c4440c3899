"""Serves the screenshots of a run's pages."""

import re

from omc.execution.services.browser import screenshots_dir
from omc.web.routes import NotFound, PageRequest, Picture, page


@page("/runs/{id}/screenshots/{name}")
def screenshot(request: PageRequest) -> Picture:
    file = screenshots_dir(request["id"]) / request["name"]
    if not (re.fullmatch(r"\w+/\w+\.png", f"{request['id']}/{request['name']}") and file.is_file()):
        raise NotFound("The run has no such screenshot.")
    return Picture(file.read_bytes())
