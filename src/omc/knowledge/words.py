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
MAX_QUERY_TERMS = 48
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about after all also am an and any are as at be been before being but by can could d did do does doing "
        "for from had has have he her him his how i if in into is it its just ll m me my of on or our re s she should "
        "so some t than that the their them then there these they this those to us ve was we were what when where "
        "which while who whom whose why will with would you your",
    )
)


def terms(text: str) -> str:
    """A text's search terms, separated by spaces, as the index stores them."""
    return " ".join(map(_terms_of, WORD.findall(unicodedata.normalize("NFKC", text))))


def query_terms(query: str) -> list[str]:
    """The distinct terms to search for. Stop words count only if the query has no others."""
    words = WORD.findall(unicodedata.normalize("NFKC", query[:4000]))
    found = []
    meaningful = [word for word in words if word.lower() not in STOP_WORDS]
    for word in meaningful or words:
        if IS_CJK(word):
            found += _pairs(word) or [word]
        else:
            found += _terms_of(word).split()
    return list(dict.fromkeys(found))[:MAX_QUERY_TERMS]


def fts_query(wanted: list[str], operator: str) -> str:
    """An FTS5 query that joins the terms with AND or OR. A term holds no quote, so none can become syntax."""
    return f" {operator} ".join(f'"{term}"' for term in wanted)


def snippet(text: str, wanted: list[str], size: int = 300) -> str:
    """The part of the text that holds the most of the wanted terms."""
    places = [
        (word.start(), held)
        for word in WORD.finditer(text[:20_000])
        if (held := set(terms(word[0]).split()).intersection(wanted))
    ][:200]

    def distinct_matches(start: int) -> int:
        return len({term for at, held in places if start <= at < start + size * 0.7 for term in held})

    best = max((at for at, _ in places), key=distinct_matches, default=0)
    if len(text) <= size or best < size // 4:
        return one_line(text, size)
    space_before = text.find(" ", best - size // 4, best)
    start = space_before + 1 if space_before >= 0 else best
    return f"…{one_line(text[start:], size)}"


@lru_cache(maxsize=200_000)
def _terms_of(word: str) -> str:
    if IS_CJK(word):
        return " ".join([*_pairs(word), *word])
    word = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFD", word[:100])))
    parts = PART.findall(word)
    forms = [word.replace("_", ""), *(parts if 1 < len(parts) <= 8 else ())]
    # A new stemmer each time, since one cannot be shared between threads.
    return " ".join(Stemmer.Stemmer("english", 0).stemWords([form.casefold() for form in forms]))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
