"""Separates a leading `<think>` block from the answer, for servers that leave a model's reasoning in its text."""

from typing import Literal

OPENING, CLOSING = "<think>", "</think>"
SIGNATURE = "think-tags"
"""Marks thinking that came in tags, and so goes back to its model in tags."""


class ThinkTags:
    """Splits a reply's text, wherever its pieces end. Only what may still become a tag is held back."""

    def __init__(self) -> None:
        self._place: Literal["start", "thinking", "after thinking", "answer"] = "start"
        self._held = ""
        self._has_thought = False

    def feed(self, piece: str) -> tuple[str, str]:
        """Adds a piece, and returns the thinking and the answer that are now certain."""
        if self._place == "answer":
            return "", piece
        text, self._held, thinking = self._held + piece, "", ""
        if self._place == "start":
            if text.lstrip().startswith(OPENING):
                self._place, text = "thinking", text.lstrip().removeprefix(OPENING)
            elif OPENING.startswith(text.lstrip()):
                self._held, text = text, ""
            else:
                self._place = "answer"
        if self._place == "thinking":
            thinking, text = self._split_thinking(text)
        if self._place == "after thinking" and (text := text.lstrip()):
            self._place = "answer"
        return thinking, text

    def flush(self) -> tuple[str, str]:
        """Ends a run of text, and returns the thinking and the answer that were held back."""
        held, self._held = self._held, ""
        if self._place == "thinking":
            self._place = "answer"
            return held if held.strip() else "", ""
        if held.strip():
            self._place = "answer"
        return "", held

    def _split_thinking(self, text: str) -> tuple[str, str]:
        """Returns the part of the text that is thinking, and what follows the closing tag."""
        thinking, closing, rest = text.partition(CLOSING)
        if closing:
            self._place = "after thinking"
        elif "<" in text and CLOSING.startswith(tail := text[text.rindex("<") :]):
            thinking, self._held = text.removesuffix(tail), tail
        self._has_thought = self._has_thought or bool(thinking.strip())
        if self._has_thought:
            return thinking, rest
        # With thinking off, some models still write the tags around a blank line.
        if not closing:
            self._held = thinking + self._held
        return "", rest
