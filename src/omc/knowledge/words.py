"""Text as search terms: stems, the parts of identifiers, and pairs of Chinese, Japanese or Korean characters."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from omc.core.text import one_line

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
WORD = re.compile(rf"[{CJK}]+|[^\W{CJK}]+(?:(?:\+\+|#)(?!\w))?")
IS_CJK = re.compile(f"[{CJK}]").match
PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
ACCENTS = re.compile("[\u0300-\u036f]")
TOKENIZER = "ascii tokenchars '+#'"
MAX_ASKED = 48
COMMON = frozenset(
    re.findall(
        r"\w+",
        "a about after all also am an and any are as at be been before being but by can could d did do does doing "
        "for from had has have he her him his how i if in into is it its just ll m me my of on or our re s she should "
        "so some t than that the their them then there these they this those to us ve was we were what when where "
        "which while who whom whose why will with would you your",
    )
)


def terms(text: str) -> str:
    """With a space between them, as the index takes them."""
    return " ".join(map(_terms_of, WORD.findall(unicodedata.normalize("NFKC", text))))


def asked(query: str) -> list[str]:
    """Common words count only if there are no others."""
    words = WORD.findall(unicodedata.normalize("NFKC", query[:4000]))
    found = []
    for word in [word for word in words if word.lower() not in COMMON] or words:
        found += _pairs(word) or [word] if IS_CJK(word) else _terms_of(word).split()
    return list(dict.fromkeys(found))[:MAX_ASKED]


def expression(wanted: list[str], joint: str) -> str:
    """For FTS5. A term holds no quote, so nothing that a user types is syntax."""
    return f" {joint} ".join(f'"{term}"' for term in wanted)


def snippet(text: str, wanted: list[str], size: int = 300) -> str:
    """The stretch that holds most of what was asked for."""
    places = [
        (word.start(), held)
        for word in WORD.finditer(text[:20_000])
        if (held := set(terms(word[0]).split()).intersection(wanted))
    ][:200]

    def richness(start: int) -> int:
        return len({term for at, held in places if start <= at < start + size * 0.7 for term in held})

    best = max((at for at, _ in places), key=richness, default=0)
    start = 0 if len(text) <= size or best < size // 4 else text.find(" ", best - size // 4, best) + 1 or best
    return "…" * bool(start) + one_line(text[start:], size)


@lru_cache(maxsize=200_000)
def _terms_of(word: str) -> str:
    if IS_CJK(word):
        return " ".join([*_pairs(word), *word])
    word = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFD", word[:100])))
    parts = PART.findall(word)
    forms = [word.replace("_", ""), *(parts if 1 < len(parts) <= 8 else ())]
    # A stemmer belongs to one thread.
    return " ".join(Stemmer.Stemmer("english", 0).stemWords([form.casefold() for form in forms]))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
