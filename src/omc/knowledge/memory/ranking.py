"""Scores a note by its whole text and by its best passage together, with BM25."""

import math
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from omc.knowledge import words

CANDIDATES = 40
SATURATION, LENGTH_WEIGHT = 0.9, 0.4
USUAL_PASSAGE_SIZE = 150
MAX_POSTINGS = 8000
NEAR_ENOUGH = 0.2  # for a note that has none of the query's words


@dataclass(frozen=True)
class Ranked:
    row: sqlite3.Row
    score: float
    """From 0 to 1, beside the others of one search."""
    matched: int
    """How many of the query's terms it holds."""
    passage: int


def rank(
    index: sqlite3.Connection, wanted: list[str], among: str, limit: int, nearness: Mapping[int, float]
) -> list[Ranked]:
    """`among` is a condition on the notes. `nearness` is by note number, and empty without embeddings."""
    total, size = index.execute("SELECT notes, size FROM totals").fetchone()
    query = f"SELECT term, doc, cnt FROM vocabulary WHERE term IN ({', '.join('?' * len(wanted))})"
    known = index.execute(query, wanted).fetchall()
    weights = {term: math.log(1 + (total - held + 0.5) / (held + 0.5)) for term, held, _ in known}
    # A word that is in every note can still be rare among passages.
    passage_weights = {term: math.log(1 + size / USUAL_PASSAGE_SIZE / (uses + 0.5)) for term, _, uses in known}
    most = max(CANDIDATES, limit)
    numbers = _by_keywords(index, {term: held for term, held, _ in known}, among, most)
    numbers += sorted(nearness, key=nearness.__getitem__, reverse=True)[:most]
    rows = index.execute(f"SELECT * FROM notes WHERE number IN ({','.join(map(str, numbers))}) AND {among}").fetchall()
    if not rows:
        return []
    wholes = [_bm25(row["terms"], weights, size / total) for row in rows]
    passages = [_best_passage(row["terms"], passage_weights) for row in rows]
    scores = [(a + b) / 2 for a, b in zip(_scaled(wholes), _scaled([score for score, _ in passages]), strict=True)]
    if nearness:
        near = [nearness.get(row["number"], min(nearness.values())) for row in rows]
        scores = [(a + max(b, 0)) / 2 * (a > 0 or b >= NEAR_ENOUGH) for a, b in zip(scores, near, strict=True)]
    ranked = [
        Ranked(row, score, sum(f" {term} " in row["terms"] for term in weights), passage)
        for row, score, (_, passage) in zip(rows, scores, passages, strict=True)
    ]
    return sorted((each for each in ranked if each.score), key=lambda each: (-each.score, -each.row["created"]))[:limit]


def _by_keywords(index: sqlite3.Connection, held: Mapping[str, int], among: str, most: int) -> list[int]:
    """In a large store, a candidate has to hold one of the rarer terms. All of them count for its score."""
    rare: list[str] = []
    postings = 0
    for term in sorted(held, key=held.__getitem__):
        if (postings := postings + held[term]) > MAX_POSTINGS and rare:
            break
        rare.append(term)
    query = (
        "SELECT number FROM words CROSS JOIN notes INDEXED BY by_kind ON number = words.rowid "
        f"WHERE words MATCH ? AND {among} ORDER BY bm25(words) LIMIT ?"
    )
    common = [term for term in held if term not in rare]
    either = words.expression(rare, "OR")
    tries = [f"({either}) AND ({words.expression(common, 'OR')})", either] if common else [either]
    numbers = [row[0] for match in tries if rare for row in index.execute(query, (match, most))]
    if common and not numbers:
        return [row[0] for row in index.execute(query, (words.expression(common, "OR"), most))]
    return numbers


def _best_passage(terms: str, weights: Mapping[str, float]) -> tuple[float, int]:
    """Each passage is read under the note's title, tags and date."""
    head, *passages = terms.split("\n")
    present = {term: weight for term, weight in weights.items() if f" {term} " in terms}
    scores = [_bm25(head + passage, present, USUAL_PASSAGE_SIZE) for passage in passages or [""]]
    return max(scores), scores.index(max(scores))


def _bm25(terms: str, weights: Mapping[str, float], usual_size: float) -> float:
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * len(terms) / usual_size)
    counts = ((terms.count(f" {term} "), weight) for term, weight in weights.items())
    return sum(weight * count / (count + damping) for count, weight in counts)


def _scaled(values: list[float]) -> list[float]:
    top = max(values) or 1
    return [value / top for value in values]
