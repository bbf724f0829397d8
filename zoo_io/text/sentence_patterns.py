"""Where a sentence may end and begin, as patterns for RE2, which TensorFlow's ops also use.

RE2 cannot look ahead, so a text is first cut into fragments at each `POSSIBLE_END`. Each cut is
then judged by the fragments on its two sides.
"""

from zoo_io.text.raw_words import SPACE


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

# Each of these must match a whole text or fragment, in which a full stop matches a line end too.
HAS_CAPITALS = r".*\p{Lu}.*"
STARTS_IN_CAPITALS = rf"{OPENERS}[\p{{Lu}}\p{{Lt}}\p{{Lo}}\pN].*"
STARTS_IN_LOWER_CASE = rf"{OPENERS}\p{{Ll}}.*"
STARTS_WITH_A_FIRST_WORD = rf"{OPENERS}{FIRST_WORDS}[{SPACE},'’].*"
# A sentence goes on where the fragments before and after a cut match one of these pairs.
GOES_ON = (
    # In Japanese, と or って ties a quotation to its verb.
    (f".*(?:{WIDE_CLOSER}|[！？])", "(?:と|って).*"),
    # A date such as `1987. 5. 3.` or `1987. május 3.` goes on after its year.
    (rf".*\pN\.{GAP}*", r"[\pN\p{Ll}].*"),
    # It also goes on from a shortened month, in any language, to its year: `3 févr. 1987`.
    (rf".*{WORD_START}\pL{{1,5}}\.{GAP}*", r"(?:de )?\pN{4}(?:\PN.*)?"),
)
# Chinese and Japanese put no space after a sentence, unless they are written with spaces.
NEEDS_NO_SPACE = rf"|(?:.*[^ ])?(?:{HAN_OR_KANA}|{WIDE_STOP})(?:{STOP}|{WIDE_CLOSER})*"
