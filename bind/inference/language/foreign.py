"""Other languages' requests, glossed into the English that the grammar reads. Their nouns stay as typed."""

import functools
import re
import tomllib
from collections import Counter
from pathlib import Path

from bind.inference.language import english, lexicon
from bind.inference.language.lexicon import CJK
from bind.inference.language.meaning import is_english

_MEASURE = "[个個只隻条條辆輛台本张張把位名头頭匹件架艘棵朵块塊支顶双]"
_LACKING = "(?:(?:[没沒]有?|不|未)[戴穿带帶拿打][着著]?|[没沒]有)"
_KANA_WORD = "(?<![\u3041-\u3096])"  # a particle follows a noun in kanji or katakana, or a hidden one
# Chinese and Japanese put no spaces between words, and a relation before its thing.
_REWRITES = {
    "zh": [
        (r".*(?:谁|誰).*", " who is "),
        (r".*(?:[写寫][了着著的]|[读讀][出一]).*", " read the "),
        (r".*(?:什么|什麼|怎么|为何).*", " what "),
        (r"请问|請問|请|請|谢谢|你好|帮我|幫我|给我|你能|能不能|可以|一下|一共|总共|所有的?|全部的?|[吗嗎呢吧]$", ""),
        (r"在?(?:[这這][张張幅个]?)?(?:图片|圖片|照片|图像|画面|图|圖)[中里裡上]面?的?|[这這][里裡]", ""),
        (rf"有?(?:多少|(?<!茶)[几幾]){_MEASURE}?|^[数數](?![码碼字据])一?[数數]?|^统计|的数量|在哪[里裡儿]?", ""),
        (
            rf"^(?:我想|我要)?(?:查找|寻找|尋找|搜索|检测|显示(?![器屏])|标出|找[出到找]?|有没有|有沒有|是否有|有)(?:一{_MEASURE})?",
            "",
        ),
        (rf"^{_LACKING}(.+)的(.+)", r"\2 without \1"),
        (rf"^(.+?){_LACKING}(.+)", r"\1 without \2"),
        (r"^[戴穿带帶拿打][着著]?(.+)的(.+)", r"\2 with \1"),
        (r"^(.+?)[戴穿拿][着著了]?(.+)", r"\1 with \2"),
        (r"最?左[边邊侧面]的?", " leftmost "),
        (r"最?右[边邊侧面]的?", " rightmost "),
        (r"中[间間]的", " middle "),
        (r"最大的", " biggest "),
        (r"最小的", " smallest "),
        (r"^(.+)上面?的(.+)", r"\2 on \1"),
        (r"^(.+)旁[边邊]的(.+)", r"\2 next to \1"),
        (r"^(.+)下面?的(.+)", r"\2 under \1"),
        (r"(?<=.)(?:以及|还有|或者|[和与與跟及或])(?=.)", " and "),
    ],
    "ja": [
        (r".*(?:誰|だれ).*", " who is "),
        (r"人数|(?<![はが])何人(?=[いで写])", "人は何人"),
        (r".*(?:書いて|読んで).*", " read the "),
        (r"(?:この)?(?:写真|画像)(?:の中)?(?:には|に|で|から|の)|ここに|(?:すべて|全て|全部)[ので]?", ""),
        (
            r"(?:[はがを]|の数[はを]?)?(?:何[人匹台個本枚頭羽冊つ脚杯]|いくつ|どこ"
            r"|探し|さがし|見つけ|みつけ|数え|かぞえ|検出|表示|教え|見せ).*",
            "",
        ),
        (r"[はが](?:い|あり|写ってい)ますか$|[はが](?:いる|ある)$|の数は?$|お願いします|ください", ""),
        (r".*(?:何|なぜ|どう|ですか).*", " what "),
        (r"^(.+?)(?:を.{1,4}[てで]い?ない|なしの|のない)(.+)", r"\2 without \1"),
        (r"^(.+?)を.{1,4}?(?:[てで]いる|た)(.+)", r"\2 with \1"),
        (r"^(.+)の上の(.+)", r"\2 on \1"),
        (r"^(.+)の下の(.+)", r"\2 under \1"),
        (r"^(.+)の(?:隣|横)の(.+)", r"\2 next to \1"),
        (r"^(?:一番)?左側?の", " leftmost "),
        (r"^(?:一番)?右側?の", " rightmost "),
        (r"真ん中の", " middle "),
        (r"一番大き[いな]", " biggest "),
        (r"一番小さ[いな]", " smallest "),
        (rf"(?<=.){_KANA_WORD}(?:または|および|[とや])(?=.)", " and "),
    ],
}
_ENGLISH_TOO = english.words("a as no me in on was e o u")  # they say nothing of the language
_ENGLISH_ONLY = english.words("the and or with without of is are how many find where")
_WORD = re.compile(r"[^\W\d_]+'?")
_CJK_SPACE = re.compile(f"(?<=[{CJK}]) (?=[{CJK}])")


def _bare_letters(text: str) -> str:
    """Letter for letter, so that a match's place holds in the text as typed."""
    return "".join(folded if len(folded := lexicon.fold(letter)) == 1 else letter for letter in text)


@functools.cache
def _glossary(language: str) -> tuple[re.Pattern[str], dict[str, str]]:
    table = tomllib.loads(Path(__file__).with_name("glosses.toml").read_text(encoding="utf-8"))[language]
    glosses = {_bare_letters(w): gloss for gloss, listed in table.items() for w in listed.split(", ")}
    choices = (re.escape(w) + r"\b" * (w[-1] != "'") for w in sorted(glosses, key=len, reverse=True))
    return re.compile(rf"\b(?:{'|'.join(choices)})"), glosses


def _gloss_matches(clause: str, language: str) -> list[re.Match[str]]:
    matches = _glossary(language)[0].finditer(_bare_letters(clause))
    return [m for m in matches if "-" not in (clause[m.start() - 1 : m.start()], clause[m.end() : m.end() + 1])]


def languages_of(clauses: list[str]) -> list[str | None]:
    """None for English. In "Hund, Hut", the first tells the language of the second."""
    languages = list(map(_language_of, clauses))
    unsure = [clause for clause, language in zip(clauses, languages, strict=True) if not language]
    for language in dict.fromkeys(filter(None, languages)):
        if all(lexicon.look_up(clause, (language,)) for clause in unsure):
            return [found or language for found in languages]
    return languages


def _language_of(clause: str) -> str | None:
    for language, letters in (("ja", "\u3040-\u30ff"), ("zh", CJK), ("ru", "а-яА-Я")):
        if re.search(f"[{letters}]", clause):
            return language
    words = _WORD.findall(clause.lower())
    if _ENGLISH_ONLY.intersection(words):
        return None
    foreign = {word for word in words if not is_english(word)}
    evidence: Counter[str] = Counter()
    for language in ("de", "fr", "es", "pt") if foreign or len(words) > 1 else ():
        grammar = [m[0] for m in _gloss_matches(clause, language) if m[0] not in _ENGLISH_TOO]
        nouns = [word for word in words if lexicon.look_up(word, (language,)) not in (None, english.singular(word))]
        is_request = any(" " in word or _glossary(language)[1][word] in ("find", "how many", "and") for word in grammar)
        if (grammar and (nouns or (foreign and is_request))) or foreign.intersection(nouns):
            evidence[language] = len(" ".join(grammar + nouns).split())
    return max(evidence, key=evidence.__getitem__, default=None)


def gloss(clause: str, language: str) -> str:
    if language in _REWRITES:
        for pattern, replacement in _REWRITES[language]:
            clause = re.sub(pattern, replacement, clause)
        clause, language = _CJK_SPACE.sub(" and ", clause), "ru"  # no other script is mistaken for it
    for match in reversed(_gloss_matches(clause, language)):
        clause = f"{clause[: match.start()]} {_glossary(language)[1][match[0]]} {clause[match.end() :]}"
    # "Combien de chiens et de chats" repeats its "de" before each thing.
    return re.sub(r"(^|\band |\bor )d(?:e |')", r"\1", " ".join(clause.split()))
