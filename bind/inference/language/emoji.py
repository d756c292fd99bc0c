"""An emoji's noun: its Unicode name, where that is what people call the thing."""

import re
import unicodedata

_PICTURE = "[\u231a\u231b\u2328\u23f0-\u23f3\u2600-\u27bf\u2b50\U0001f300-\U0001faff]"
_MODIFIER = "[\ufe0f\U0001f3fb-\U0001f3ff]"
EMOJI = re.compile(f"{_PICTURE}{_MODIFIER}*(?:\u200d{_PICTURE}{_MODIFIER}*){{0,4}}")
_NOUNS = {
    "person": "🧑👤👥🧍🚶🏃", "worker": "👷", "police officer": "👮", "child": "🧒", "old man": "👴",
    "old woman": "👵", "hand": "✋🖐🤚👋👍👎👌✌", "eye": "👀", "mouth": "👄", "dog": "🐩🦮",
    "cat": "😺😸😻", "bird": "🐤🐥", "chicken": "🐓", "fish": "🐠🐡", "whale": "🐳",
    "camel": "🐪🐫", "bee": "🐝", "ladybug": "🐞", "squirrel": "🐿", "sheep": "🐏",
    "car": "🚗🚘🚙🏎", "bus": "🚍", "taxi": "🚖", "truck": "🚚🚛🛻", "train": "🚂🚄🚅🚇",
    "motorcycle": "🏍", "boat": "⛵🚤🛥", "airplane": "🛩🛫🛬", "traffic light": "🚦🚥", "stop sign": "🛑",
    "cyclist": "🚴", "house": "🏠🏡", "building": "🏢", "tree": "🌳🌲", "flower": "🌸🌼🌺",
    "leaf": "🍃🍂", "apple": "🍎", "orange": "🍊", "pizza": "🍕", "cake": "🍰🎂",
    "donut": "🍩", "corn": "🌽", "cheese": "🧀", "cup": "☕🍵🥤", "bottle": "🍾🧴",
    "knife": "🔪", "fork": "🍴", "plate": "🍽", "bowl": "🥣🍜", "soccer ball": "⚽",
    "basketball": "🏀", "tennis ball": "🎾", "football": "🏈", "frisbee": "🥏", "skis": "🎿",
    "umbrella": "☔🌂⛱", "backpack": "🎒", "suitcase": "🧳", "tie": "👔", "glasses": "👓",
    "sunglasses": "🕶", "hat": "👒🎩", "cap": "🧢", "helmet": "⛑🪖", "shoe": "👟👞👠",
    "glove": "🧤", "laptop": "💻", "monitor": "🖥", "tv": "📺", "mouse": "🖱",
    "phone": "☎📞", "camera": "📸", "clock": "⏰🕰", "book": "📖📕📗📘📙📚", "scissors": "✂",
    "pen": "🖊", "couch": "🛋", "chair": "💺", "light bulb": "💡", "box": "📦",
    "trash can": "🗑", "flag": "🚩🏁🏳", "gift": "🎁", "banknote": "💵💶💷💴", "chess piece": "♟",
    "sun": "☀", "moon": "🌙", "star": "⭐", "heart": "❤", "cigarette": "🚬",
}  # fmt: skip
_NOUN_OF = {picture: noun for noun, pictures in _NOUNS.items() for picture in pictures}


def noun_of(emoji: str) -> str:
    """Skin tones, and whatever is joined to the first picture, are left out."""
    name = unicodedata.name(emoji[0], emoji[0]).lower()
    is_smiley = "\U0001f600" <= emoji[0] <= "\U0001f644" or name.startswith("face ") or " face " in name
    return _NOUN_OF.get(emoji[0]) or ("face" if is_smiley else name.removesuffix(" face"))
