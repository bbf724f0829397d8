"""Constituency trees in the Penn Treebank's brackets."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile, Pair

if TYPE_CHECKING:
    from nltk.tree import Tree

ROOTS = ("", "TOP", "ROOT", "S1", "VROOT")
ESCAPES = {"(": "-LRB-", ")": "-RRB-"}
DEEPEST = 200
# What evalb's COLLINS.prm leaves out, and takes for the same.
PUNCTUATION = {",", ":", "``", "''", "."}
SAME_LABEL = {"PRT": "ADVP"}


def read_trees(path: PathLike, *, encoding: str | None = None) -> list[Pair]:
    """Each tree's (words between spaces, `plain_tree` on one line). A tree may span many lines."""
    found = _bracketed(path, LineFile.rows(path, encoding))
    trees = [plain_tree(text, f"{path}, line {number}") for number, text in found]
    if not trees:
        raise InputError(
            f"{path} is empty. It needs trees such as (S (NP (PRP It)) (VP (VBZ is)))."
        )
    return [(words_of(tree), spelt(tree)) for tree in trees]


def _bracketed(path: PathLike, lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each tree with its first line. Only a tree's later lines are indented."""
    first, text = 0, ""
    for number, line in enumerate(lines, 1):
        if not text and (not line.strip() or line.startswith(("#", "*x*"))):
            continue
        if text and line.startswith("(") and text.strip() != "(":
            break
        first, text = first if text else number, f"{text} {line}"
        if text.count("(") <= text.count(")"):
            yield first, text
            text = ""
    if text:
        yield first, text


def plain_tree(text: str, where: str) -> Tree:
    """Without empty elements, function tags, indices and an outer wrapper, as parsers have it."""
    from nltk.tree import Tree  # It takes over a second to import, and only trees need it.

    if lacking := text.count("(") - text.count(")"):
        extra = "(" if lacking > 0 else ")"
        raise InputError(
            f"{where}: this tree is unbalanced, with {abs(lacking)} `{extra}` "
            "too many. Mend its brackets; a word that is a bracket is written -LRB- or -RRB-."
        )
    try:
        tree = _pruned(Tree.fromstring(text), where, DEEPEST)
    except ValueError as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{where}: this is not one tree in brackets. Start each on a new line."
        ) from error
    if tree is None:
        raise InputError(f"{where}: this tree has no words. Remove it.")
    while tree.label() in ROOTS and len(tree) == 1 and tree.height() > 3:
        tree = tree[0]
    if tree.height() == 2:
        return Tree("TOP", [tree])
    return Tree("TOP", list(tree)) if tree.label() in ROOTS else tree


def _pruned(tree: Tree, where: str, room: int) -> Tree | None:
    if not room:
        raise InputError(f"{where}: this tree is over {DEEPEST} levels deep. Leave it out.")
    if words := [child for child in tree if isinstance(child, str)]:
        if len(tree) > 1 or not tree.label():
            raise InputError(f"{where}: {words[0][:40]!r} has no tag of its own. Write (TAG word).")
        return None if tree.label() == "-NONE-" else tree
    children = [one for child in tree if (one := _pruned(child, where, room - 1)) is not None]
    label = re.sub(r"(?<=.)[-=].*", "", tree.label()) or "TOP"
    return type(tree)(label, children) if children else None


def spelt(tree: Tree) -> str:
    return tree.pformat(margin=2**31)


def words_of(tree: Tree) -> str:
    words = " ".join(tree.leaves())
    for bracket, escape in ESCAPES.items():
        words = words.replace(escape, bracket)
    return words


def brackets(tree: Tree, tags: list[str]) -> collections.Counter[tuple[str, int, int]]:
    """The (label, start, end) that evalb counts. `tags` say which words are punctuation."""
    found = collections.Counter[tuple[str, int, int]]()
    counted = (tag not in PUNCTUATION for tag in tags)

    def visit(node: Tree, start: int) -> int:
        if isinstance(node[0], str):
            return start + next(counted)
        end = start
        for child in node:
            end = visit(child, end)
        if end > start and node.label() != "TOP":
            found[SAME_LABEL.get(node.label(), node.label()), start, end] += 1
        return end

    visit(tree, 0)
    return found
