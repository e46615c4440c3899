import random

import pytest
from markdown_it import MarkdownIt

from omc.core.markdown import block_quote, inline

PIECES = [
    "`",
    "``",
    "```",
    "~~~",
    "\\",
    "\n",
    " ",
    "    ",
    "<b>",
    "<",
    "[a]",
    "(u)",
    ":",
    "!",
    "*",
    "_",
    "@me",
    "- ",
    "a",
]


def tokens(markdown):
    return [inner for token in MarkdownIt().parse(markdown) for inner in (token, *(token.children or ()))]


@pytest.mark.parametrize("text", ["a < b, 2 * 3, snake_case, me@example.invalid", "[major] use `x * y`, not a | b"])
def test_ordinary_text_stays_as_it_is(text):
    assert inline(text) == text


def test_a_word_that_markdown_would_act_on_is_shown_as_code():
    assert inline("See __init__.py, <b>x</b> and @team.") == "See `__init__.py`, `<b>x</b>` and `@team`."


def test_a_quotation_keeps_lists_and_code_blocks_and_closes_no_issue():
    quoted = block_quote("- **Fixes** #12\n\n```html\n<b>@x</b>\n```")
    assert quoted == "> - **Fixes** `#12`\n>\n> ```\n> <b>@x</b>\n> ```"


def test_no_text_makes_a_link_html_or_a_mention_or_leaves_its_quotation():
    chance = random.Random(1)
    for text in ("".join(chance.choices(PIECES, k=12)) for _ in range(1000)):
        quoted = tokens(f"{block_quote(text)}\n\n### Next")
        for token in [*tokens(f"- x {inline(text)}"), *quoted]:
            assert token.type not in ("link_open", "image", "html_inline", "html_block"), text
            assert not (token.type == "text" and (token.content.startswith("@me") or " @me" in token.content)), text
        assert [token.type for token in quoted[-4:]] == ["heading_open", "inline", "text", "heading_close"], text
