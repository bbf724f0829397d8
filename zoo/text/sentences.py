"""Splitting text into sentences and joining their translations, with TensorFlow's own ops.

The sentence breakers of tensorflow-text split after `Dr.` and `3.`, and pysbd needs Python, which
an export does not have. RE2 cannot look ahead, so a text is first cut into fragments wherever a
sentence could end. Each cut is then judged by the fragments on its two sides.
"""

from typing import NamedTuple

import tensorflow as tf

from zoo.text.tokenizer import FENCE, SPACE


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


GAP = f"[{SPACE}]"
STOP = "[.!?…।॥؟۔։።។။]"
WIDE_STOP = "[。｡．！？]"  # Chinese and Japanese put no space after these.
HAN_OR_KANA = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
CLOSERS = r"""["'”’“‘»«›‹)\]]*"""
WIDE_CLOSER = r"""["”’)\]）」』】》〉]"""
OPENERS = rf"""[\p{{Ps}}\p{{Pi}}\p{{Pf}}\p{{Pd}}\pS"'¿¡•*#@{SPACE}]*"""
BLANK_LINE = rf"\n{GAP}*\n{GAP}*"
POSSIBLE_END = (
    rf"{STOP}+{CLOSERS}(?:{GAP}»)?{GAP}+"
    rf"|(?:{WIDE_STOP}|{HAN_OR_KANA}[!?])(?:{WIDE_STOP}|[!?])*{WIDE_CLOSER}*{GAP}*"
    rf"|{BLANK_LINE}"
)

WORD_START = r"(?:^|[^\pL\pM\pN'’])"
CONSONANT = "[b-df-hj-np-tv-xz]"
# Those with a vowel. Single letters and words such as `Mrs` or `bzw` are known by their form.
ABBREVIATIONS = _any_of("""
    prof rev hon gen gov sen capt lieut maj adm pres supt messrs mme mlle sra srta dra dña sig dott
    ing dipl mag inc corp co bros dept univ assn ave approx est etc al ca viz incl excl vol eq ref
    sec tel ext jan feb apr jun jul aug sep sept oct okt nov dec dez tue thu fri calif fla
    usw evtl inkl exkl sog bspw zzgl ehem geb gest allg abb abs kap mio mill av env ej pág núm
    ул им гг др пр стр см рис тыс млн млрд руб проф डॉ
""")
# In lower case these are ordinary words.
CAPITALISED_ABBREVIATIONS = _any_of("No Nos Art Fig Col Rep Mar Mon Wed Sat Sun Mo Di Mi Do Sa So")
# An initial, an ordinal, an abbreviation or an ellipsis, after which a sentence mostly goes on.
DOUBTFUL_END = (
    rf"(?:{WORD_START}"
    rf"(?:[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}\p{{Arabic}}]|[IVX]{{2,5}}"
    rf"|(?i:{CONSONANT}){CONSONANT}{{1,4}}|(?i:{ABBREVIATIONS})|{CAPITALISED_ABBREVIATIONS})[.．]"
    rf"|(?:^|[{SPACE}(/\p{{Pd}}])\pN{{1,3}}\.|\pN．|\.{GAP}?\.|…){GAP}*"
)
# With a capital, these words show that a sentence begins even after a doubtful end.
FIRST_WORDS = _any_of("""
    A An The This That These Those There Here I He She It We You They His Her Its Our Their My
    Your But And Or If In On At As For After When While What Why How Then However Some Many One Two
    Der Die Das Den Dem Ein Eine Einer Einen Er Sie Es Ich Wir Ihr Sein Seine Ihre Diese Dieser
    Dieses Aber Und Doch Dann Danach Im Am Auf Bei Mit Nach Wenn Zwei
    Le La Les Un Une Il Ils Elle Elles Je Nous Vous Ce Cette Mais El Los Las Una Pero
    Он Она Они Это Мы Но
""")
# No sentence ends with these, whatever follows.
NO_END = rf"{WORD_START}(?i:mr|mrs|prof|vs|cf|vgl|bzw|e\.g|i\.e|z\.{GAP}?b|d\.{GAP}?h)\.{GAP}*"
LIST_MARKER = rf"(?:\PL*|{OPENERS}(?:\p{{Latin}}|[IVX]+))[.．]{GAP}*"


class Sentences(NamedTuple):
    """The sentences of a batch of texts, in order. Every text has at least one."""

    text: tf.Tensor  # strings [sentence]
    rows: tf.Tensor  # int32 [sentence]: the number of the text that each belongs to


def split_sentences(text: tf.Tensor) -> Sentences:
    """Split strings [batch]. A text of one sentence, or a blank one, is returned as it is."""
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")
    fenced = tf.strings.regex_replace(text, POSSIBLE_END, rb"\0" + FENCE)
    indices, fragments, _ = tf.raw_ops.StringSplitV2(input=fenced, sep=FENCE)
    rows, is_first = tf.cast(indices[:, 0], tf.int32), indices[:, 1] == 0

    def previous(values: tf.Tensor, default: str | bool) -> tf.Tensor:
        return tf.where(is_first, default, tf.concat([[default], values], 0)[:-1])

    before = previous(fragments, "")
    has_capitals = tf.gather(_matches(text, r".*\p{Lu}.*"), rows)
    may_begin = _matches(fragments, rf"{OPENERS}[\p{{Lu}}\p{{Lt}}\p{{Lo}}\pN].*") | (
        ~has_capitals & _matches(fragments, rf"{OPENERS}\p{{Ll}}.*")
    )
    surely_begins = _matches(fragments, rf"{OPENERS}{FIRST_WORDS}[{SPACE},'’].*")
    # `z. B.` is two fragments. In Japanese, と or って ties a quotation to its verb.
    goes_on = _matches(previous(before, "") + before, f".*{NO_END}") | (
        _matches(before, f".*(?:{WIDE_CLOSER}|[！？])") & _matches(fragments, "(?:と|って).*")
    )
    # A date such as `1987. 5. 3.` or `1987. május 3.` goes on after its year.
    goes_on |= _matches(before, rf".*\pN\.{GAP}*") & _matches(fragments, r"[\pN\p{Ll}].*")
    # It also goes on from a shortened month, in any language, to its year: `3 févr. 1987`.
    after_short_word = _matches(before, rf".*{WORD_START}\pL{{1,5}}\.{GAP}*")
    goes_on |= after_short_word & _matches(fragments, r"(?:de )?\pN{4}(?:\PN.*)?")
    begins = may_begin & ~goes_on & (surely_begins | ~_matches(before, f".*{DOUBTFUL_END}"))
    begins |= is_first | (_matches(before, f".*{BLANK_LINE}") & (fragments != ""))
    begins &= ~previous(begins & _matches(fragments, LIST_MARKER), False)

    is_followed = tf.concat([begins & ~is_first, [False]], 0)[1:]
    fragments = tf.where(
        is_followed, tf.strings.regex_replace(fragments, f"{GAP}+$", ""), fragments
    )
    numbers = tf.cumsum(tf.cast(begins, tf.int32)) - 1
    rows = tf.gather(rows, tf.where(begins)[:, 0])
    return Sentences(tf.strings.unsorted_segment_join(fragments, numbers, tf.size(rows)), rows)


def ends_like_a_sentence(text: tf.Tensor) -> tf.Tensor:
    """Return whether each string ends in a word and a full stop, a question mark or the like."""
    closers = f"(?:{CLOSERS}|{WIDE_CLOSER}*)"
    return _matches(text, rf".*[\pL\pM]{closers}{GAP}?(?:{STOP}|{WIDE_STOP})+{closers}{GAP}*")


def may_be_a_sentence(text: tf.Tensor) -> tf.Tensor:
    """Return whether each string ends like a sentence, or in a script that needs no full stop."""
    unpunctuated = rf".*(?:{HAN_OR_KANA}|[\p{{Thai}}\p{{Lao}}\p{{Tibetan}}]){GAP}*"
    return ends_like_a_sentence(text) | _matches(text, unpunctuated)


def with_separator(sentences: tf.Tensor) -> tf.Tensor:
    """Append to each sentence what stands between it and the next one in its script.

    That is a space, except in Chinese and Japanese that is not itself written with spaces.
    """
    last = f"(?:{HAN_OR_KANA}|{WIDE_STOP})"
    needs_none = _matches(sentences, rf"|(?:.*[^ ])?{last}(?:{STOP}|{WIDE_CLOSER})*")
    return tf.where(needs_none, sentences, sentences + " ")


def _matches(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s){pattern}")
