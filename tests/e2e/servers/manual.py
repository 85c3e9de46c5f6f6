"""Reads docs/recipes.md, so that the page and the tests cannot drift apart."""

import re

from harness import ROOT


def sections(text, level):
    """The text under each heading of this level, by its title."""
    return dict(re.findall(rf"^{'#' * level} ([^\n]+)\n(.*?)(?=^#{{2,{level}}} |\Z)", text, re.M | re.S))


def code(text, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S))


PAGE = (ROOT / "docs/recipes.md").read_text()
# A recipe is its own text, after that with which its chapter begins.
RECIPE_TEXTS = {
    title: chapter.partition("\n### ")[0] + text
    for chapter in sections(PAGE, 2).values()
    for title, text in sections(chapter, 3).items()
}
