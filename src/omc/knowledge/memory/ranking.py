"""Scores a note by its whole text and by its best passage together, with BM25."""

import math
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from omc.knowledge import words

CANDIDATES = 40
SATURATION = 0.9  # BM25's k1
LENGTH_WEIGHT = 0.4  # BM25's b
TYPICAL_PASSAGE_SIZE = 150
MAX_POSTINGS = 8000
MIN_SIMILARITY = 0.2  # for a note that has none of the query's words


@dataclass(frozen=True)
class Ranked:
    row: sqlite3.Row
    score: float
    """From 0 to 1, relative to the other results of the same search."""
    matched: int
    """How many of the query's terms it holds."""
    passage: int


def rank(
    index: sqlite3.Connection, wanted: list[str], condition: str, limit: int, similarity: Mapping[int, float]
) -> list[Ranked]:
    """The notes that best match the wanted terms, best first.

    `condition` is SQL that selects among the notes. `similarity` is by note number, and empty without embeddings.
    """
    total, size = index.execute("SELECT notes, size FROM totals").fetchone()
    query = f"SELECT term, doc, cnt FROM vocabulary WHERE term IN ({', '.join('?' * len(wanted))})"
    known = index.execute(query, wanted).fetchall()
    weights = {term: math.log(1 + (total - note_count + 0.5) / (note_count + 0.5)) for term, note_count, _ in known}
    # A word that is in every note can still be rare among passages.
    passage_weights = {term: math.log(1 + size / TYPICAL_PASSAGE_SIZE / (uses + 0.5)) for term, _, uses in known}
    most = max(CANDIDATES, limit)
    numbers = _by_keywords(index, {term: note_count for term, note_count, _ in known}, condition, most)
    numbers += sorted(similarity, key=similarity.__getitem__, reverse=True)[:most]
    rows = index.execute(
        f"SELECT * FROM notes WHERE number IN ({','.join(map(str, numbers))}) AND {condition}"
    ).fetchall()
    if not rows:
        return []
    wholes = [_bm25(row["terms"], weights, size / total) for row in rows]
    passages = [_best_passage(row["terms"], passage_weights) for row in rows]
    scores = [(a + b) / 2 for a, b in zip(_scaled(wholes), _scaled([score for score, _ in passages]), strict=True)]
    if similarity:
        near = [similarity.get(row["number"], min(similarity.values())) for row in rows]
        scores = list(map(_combined, scores, near))
    ranked = [
        Ranked(row, score, sum(f" {term} " in row["terms"] for term in weights), passage)
        for row, score, (_, passage) in zip(rows, scores, passages, strict=True)
    ]
    return sorted((each for each in ranked if each.score), key=lambda each: (-each.score, -each.row["created"]))[:limit]


def _combined(keyword_score: float, similarity: float) -> float:
    if keyword_score <= 0 and similarity < MIN_SIMILARITY:
        return 0
    return (keyword_score + max(similarity, 0)) / 2


def _by_keywords(index: sqlite3.Connection, note_count: Mapping[str, int], condition: str, most: int) -> list[int]:
    """The numbers of the notes to score. In a large store, each must hold one of the rarer terms."""
    rare: list[str] = []
    postings = 0
    for term in sorted(note_count, key=note_count.__getitem__):
        postings += note_count[term]
        if postings > MAX_POSTINGS and rare:
            break
        rare.append(term)
    query = (
        "SELECT number FROM words CROSS JOIN notes INDEXED BY by_kind ON number = words.rowid "
        f"WHERE words MATCH ? AND {condition} ORDER BY bm25(words) LIMIT ?"
    )
    common = [term for term in note_count if term not in rare]
    either = words.fts_query(rare, "OR")
    tries = [f"({either}) AND ({words.fts_query(common, 'OR')})", either] if common else [either]
    numbers = [row[0] for match in tries if rare for row in index.execute(query, (match, most))]
    if common and not numbers:
        return [row[0] for row in index.execute(query, (words.fts_query(common, "OR"), most))]
    return numbers


def _best_passage(terms: str, weights: Mapping[str, float]) -> tuple[float, int]:
    """The score and position of a note's best passage. The title, tags and date count as part of each."""
    head, *passages = terms.split("\n")
    present = {term: weight for term, weight in weights.items() if f" {term} " in terms}
    scores = [_bm25(head + passage, present, TYPICAL_PASSAGE_SIZE) for passage in passages or [""]]
    return max(scores), scores.index(max(scores))


def _bm25(terms: str, weights: Mapping[str, float], usual_size: float) -> float:
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * len(terms) / usual_size)
    counts = ((terms.count(f" {term} "), weight) for term, weight in weights.items())
    return sum(weight * count / (count + damping) for count, weight in counts)


def _scaled(values: list[float]) -> list[float]:
    top = max(values) or 1
    return [value / top for value in values]
