"""Typed text -> a `Reading`. It needs no model and no download."""

import functools
import re
from collections.abc import Iterable

from bind.errors import InputError
from bind.inference.language import english, foreign
from bind.inference.language.emoji import EMOJI, noun_of
from bind.inference.language.grammar import Grammar, NotUnderstood
from bind.inference.language.lexicon import CJK
from bind.inference.language.meaning import canonical, is_english
from bind.inference.language.names import HIDDEN, Names
from bind.inference.language.reading import Reading, Target, Thing
from bind.inference.language.requests import TRY, spell_out, unwrap
from bind.inference.queries import MAX_QUERIES
from bind.text import SEPARATORS, normal_form, tidy

MAX_CLAUSE = 400  # characters between two commas; the text tower reads about 45 words
MAX_TEXT = 200_000
_BULLET = re.compile(r"^(?:[-–—*+>]+ ?|\(?(?:\d{1,3}|[a-z])[.)] )", re.MULTILINE)
_STOP = re.compile(rf"({SEPARATORS}|[.?？!！。¿¡|/／•·・●▪◦‣…()（）\[\]]| [-–—] )")
_HEADING = re.compile(r"^[^:\n,.]{0,60}\b(?:find|detect|for|list|objects|things|items|following|these):", re.I | re.M)
_SAYS_SOMETHING = re.compile(rf"[^\W_]|[{HIDDEN}]|{EMOJI.pattern}")
_GLUED_EMOJI = re.compile(rf"(?<=\w)(?={EMOJI.pattern})|(?<=[\U0001f300-\U0001faff])(?=\w)")
_EMOJI_RUN = re.compile(rf"({EMOJI.pattern}) ?(?={EMOJI.pattern})")
_COURTESIES = ("face", "hand", "heart", "person with folded hands")  # among words, these emoji ask for nothing


def read(text: str, taught: Iterable[str] = (), names: Iterable[str] = ()) -> Reading:
    """What a text asks for, or why it cannot be answered. Any text has a reading.

    `taught` words are neither split nor respelled. `names`, such as those of example pictures, are not split.
    """
    try:
        return Reading(targets=_targets(text, frozenset(map(normal_form, taught)), frozenset(map(normal_form, names))))
    except InputError as error:
        return Reading(refusal=str(error))


def _targets(text: str, taught: frozenset[str], given: frozenset[str]) -> tuple[Target, ...]:
    if len(text) > MAX_TEXT:
        raise InputError(f"That is {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
    names, grammar = Names(), Grammar()
    lines = "\n".join(" ".join(tidy(line).split()) for line in text.splitlines())
    clauses = _clauses(spell_out(names.hide(lines, taught | given).replace("’", "'")))
    if len(distinct := {clause for clause, _ in clauses}) > MAX_QUERIES:
        raise InputError(f"That is {len(distinct)} things to look for, and the limit is {MAX_QUERIES}.")
    languages = foreign.languages_of([names.restore(clause) for clause, _ in clauses])
    for (clause, is_question), language in zip(clauses, languages, strict=True):
        request = unwrap(foreign.gloss(clause, language) if language else clause)
        if not request.words:
            continue
        thing = functools.partial(_thing, names=names, taught=taught, language=language)
        try:
            grammar.read(request.words, thing, request.yes_or_no)
            if (
                not request.framed
                and not names.holds_one(request.words)
                and _is_sentence(grammar.targets[-1].meaning, is_question)
            ):
                raise NotUnderstood
        except NotUnderstood:
            shown = names.restore(clause)
            raise InputError(f"BIND did not understand “{shown}”. {TRY} A name in quotes is taken as it is.") from None
    if clauses and not grammar.targets:
        raise InputError(f"That names nothing to find. {TRY}")
    distinct_targets: dict[object, Target] = {}
    for target in grammar.targets:
        distinct_targets.setdefault((target.meaning, target.place, target.descriptions, target.relations), target)
    return tuple(distinct_targets.values())


def _clauses(text: str) -> list[tuple[str, bool]]:
    """Each stretch between stops, and whether it ends in a question mark."""
    text = _BULLET.sub("", _HEADING.sub("", text))
    pieces = [*_STOP.split(_EMOJI_RUN.sub(r"\1,", _GLUED_EMOJI.sub(" ", text))), ""]
    clauses = [
        (piece.strip(' :*"“”'), stop in ("?", "？")) for piece, stop in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    for clause, _ in clauses:
        if len(clause) > MAX_CLAUSE:
            raise InputError(f"“{clause[:40]}…” is too long. Use a short phrase, and put commas between things.")
    worded = any(letter.isalpha() for letter in text)
    return [
        (clause, is_question)
        for clause, is_question in clauses
        if _SAYS_SOMETHING.search(clause)
        and not (worded and EMOJI.fullmatch(clause) and noun_of(clause) in _COURTESIES)
    ]


def _thing(words: str, names: Names, taught: frozenset[str], language: str | None) -> Thing:
    if names.quoted(words):
        if not (name := names.restore(words).strip()):
            raise NotUnderstood
        return Thing(name=name, meaning=normal_form(name), written=f"«{name}»" if '"' in name else f'"{name}"')
    name = names.restore(words)
    without_emoji = " ".join(EMOJI.sub(" ", name).split())
    if without_emoji and not english.is_adjective(without_emoji.lower()) and normal_form(name) not in taught:
        name = without_emoji  # as in "dog 🐶", and not in "big 🐶"
    meaning = canonical(name, taught, language)
    return Thing(
        name=name, meaning=meaning, written=name if not language or canonical(name, taught) == meaning else meaning
    )


def _is_sentence(meaning: str, is_question: bool) -> bool:
    """Whether words that no rule knew are more than a name, as a request in an eighth language is."""
    words = meaning.split()
    strange = sum(not is_english(word) for word in words)
    if not is_question:
        return strange > 2 and len(words) > 3
    unspaced = len(meaning) > 6 and re.fullmatch(f"[{CJK}]+", meaning)
    return len(words) > 3 or (strange > 0 and len(words) > 2) or bool(unspaced)
