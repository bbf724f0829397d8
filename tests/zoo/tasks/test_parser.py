import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tree import Tree

import zoo
from savedmodels.tasks.registry import SCORING

TREE = "(S (NP (PRP It)) (VP (VBZ is) (PRN (-LRB- -LRB-) (NP (NN so)) (-RRB- -RRB-))) (. .))"
SMALL = dict(layers=1, width=16, heads=2, feed_forward=16)


@pytest.fixture(scope="module")
def untrained():
    sides = zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)
    tokenizers = zoo.text.learn_characters(["It is so ( )"]), zoo.text.learn_brackets([("", TREE)])
    return zoo.Parser(*sides, *tokenizers, max_length=24)


@pytest.mark.slow
@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.lists(
        st.lists(st.sampled_from(["It", "(", "a)b", "é", "x" * 30]), min_size=1, max_size=30),
        min_size=1,
        max_size=3,
    ),
    st.integers(1, 30),
)
def test_whatever_the_weights_every_output_is_a_tree_over_the_words(
    untrained, seed, sentences, longest
):
    noise = np.random.default_rng(seed)
    untrained.set_weights([noise.normal(0, 0.5, one.shape) for one in untrained.get_weights()])
    texts, signatures = [" ".join(words) for words in sentences], untrained.signatures()
    best = signatures["generate"].function(texts, 3, 1.0, longest, 3)["text"].numpy()
    for text, drawn, found in zip(texts, untrained.sample(texts, seed=seed), best, strict=True):
        for tree in map(Tree.fromstring, [drawn, *(one.decode() for one in found)]):
            assert tree.leaves() == text.replace("(", "-LRB-").replace(")", "-RRB-").split()
            for node in tree.subtrees():
                assert len(node) == 1 or {type(child) for child in node} == {Tree}


@pytest.mark.slow
def test_the_search_scores_a_tree_as_teacher_forcing_does(untrained):
    noise, signatures = np.random.default_rng(0), untrained.signatures()
    untrained.set_weights([noise.normal(0, 0.5, one.shape) for one in untrained.get_weights()])
    found = signatures["generate"].function(["It is so", "is"], 2, 0.0, 24, 1)
    scored = signatures["score"].function(["It is so", "is"], found["text"][:, 0])
    np.testing.assert_allclose(scored["score"], found["score"][:, 0], rtol=1e-4)
    assert untrained.parse(["", " "]) == ["", ""]


@pytest.mark.parametrize(
    "text",
    [
        TREE,
        f"\ufeff( {TREE} )\r\n\r\n",
        f"# a remark\n(ROOT\n  {TREE.replace(' (VP', chr(10) + '    (VP')})",
        TREE.replace("(NP (PRP", "(NP-SBJ=1 (S (NP (-NONE- *T*-1))) (PRP"),
    ],
)
def test_a_treebank_is_read_alike_however_it_is_laid_out(text, tmp_path):
    (tmp_path / "a.mrg").write_text(text)
    assert zoo.data.read_trees(tmp_path / "a.mrg") == [("It is ( so ) .", TREE)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (TREE[:-1], r"unbalanced, with 1 `\(` too many"),
        (TREE + ")", r"unbalanced, with 1 `\)` too many"),
        (TREE + TREE, "not one tree"),
        ("It is so", "not one tree"),
        ("(S (NP the dog))", "'the' has no tag"),
        ("(S (-NONE- *))", "no words"),
        ("(S " * 300 + "(X x)" + ")" * 300, "levels deep"),
    ],
    ids=range(7),
)
def test_a_broken_tree_is_named_by_its_line(line, message, tmp_path):
    (tmp_path / "a.mrg").write_text(f"{TREE}\n\n{line}\n{TREE}\n")
    with pytest.raises(zoo.InputError, match=f"line 3: .*{message}"):
        zoo.data.read_trees(tmp_path / "a.mrg")


def test_bracket_f1_follows_evalb():
    right = "(TOP (S (NP (NP (NN a))) (VP (VB b) (PRT (RP c))) (X (, ,)) (. .)))"
    # Tags, punctuation and the root do not count, PRT is ADVP, and a doubled bracket counts twice.
    same = "(S (NP (NP (DT a))) (VP (VB b) (ADVP (RB c)) (NN ,) (. .)))"
    fewer = "(S (NP (NN a)) (NP (VB b) (PRT (RP c))) (, ,) (. .))"
    assert SCORING["parse"].score("f1", [same], [right]) == 100
    assert SCORING["parse"].score("f1", [fewer], [right]) == pytest.approx(100 * 2 * 3 / (4 + 5))
    assert SCORING["parse"].score("exact_match", [same, fewer], [right] * 2) == 50
