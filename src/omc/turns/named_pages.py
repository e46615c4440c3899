"""The `<page>` tags by which an author asks to have more pages loaded."""

import re

from omc.config.services import PAGE
from omc.core.text import code_span
from omc.engine.state import RunState

PAGE_TAG = re.compile(r"<page>\s*([^<>]{1,600}?)\s*</page>", re.I)
MAX_NAMED_PAGES = 12


def take_named_pages(state: RunState, answer: str) -> None:
    """Keeps the pages that the answer names, for the rest of the run."""
    for name in PAGE_TAG.findall(answer.replace("&amp;", "&"))[:100]:
        if name in state.named_pages:
            continue
        if not PAGE.fullmatch(name):
            state.note(f"The author's page {code_span(name, 100)} is not loaded, since it is no path of a service.")
        elif len(state.named_pages) < MAX_NAMED_PAGES:
            state.named_pages.append(name)
        else:
            state.note(f"Only the first {MAX_NAMED_PAGES} pages that the author named are loaded.")
