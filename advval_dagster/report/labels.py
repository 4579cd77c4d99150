"""Users' text as a chart's labels: short, still distinct, and in a font that has its letters."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from matplotlib import font_manager
from rich.cells import cell_len

BUNDLED_FONT = "DejaVu Sans"  # comes with matplotlib, and has no Chinese, Japanese or Korean
LEAD_IN = 4  # shared letters kept before the first that differs, so that it reads as a word


class Labeller:
    """Makes one picture's labels. One that cannot be drawn becomes a number, explained in `key`."""

    def __init__(self) -> None:
        self.fonts = [BUNDLED_FONT]
        self._numbers: dict[str, str] = {}

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(f"{number} is {text}" for text, number in self._numbers.items())

    def __call__(self, texts: Sequence[str], width: int) -> list[str]:
        """A label for each of `texts`, at most `width` Latin letters wide."""
        plain = ["".join(c if c.isprintable() else " " for c in text) for text in texts]
        labels = [_shortened(text, plain, width) for text in plain]
        uses = Counter(labels)
        return [
            label if uses[label] == 1 and self._can_draw(label) else self._number(text)
            for text, label in zip(texts, labels, strict=True)
        ]

    def _can_draw(self, label: str) -> bool:
        fonts = [_font_with(letter) for letter in label]
        self.fonts += [font for font in dict.fromkeys(fonts) if font and font not in self.fonts]
        return all(fonts)

    def _number(self, text: str) -> str:
        shown = text if text.isprintable() else repr(text)
        return self._numbers.setdefault(shown, f"({len(self._numbers) + 1})")


def _shortened(text: str, among: Sequence[str], width: int) -> str:
    """Cut at the end, or, if that would lose what sets it apart, in the shared beginning."""
    shared = max((_shared_start(text, other) for other in among if other != text), default=0)
    cut = _cut(text, width)
    if cut == text or shared + LEAD_IN < len(cut):
        return cut
    head = _cut(text, width // 3)
    room = width - cell_len(head)
    whole_tail = next(at for at in range(len(text) + 1) if cell_len(text[at:]) <= room)
    lead_in = LEAD_IN if text.isascii() else 1
    return head + _cut(text[min(max(shared - lead_in, len(head) - 1), whole_tail) :], room)


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _cut(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    fits = max(end for end in range(width) if cell_len(text[:end]) < width)
    return f"{text[:fits]}…"


@cache
def _font_with(letter: str) -> str | None:
    bundled = font_manager.findfont(font_manager.FontProperties(family=[BUNDLED_FONT]))
    if font_manager.get_font(bundled).get_char_index(ord(letter)):
        return BUNDLED_FONT
    for path in _installed_fonts():
        font = font_manager.get_font(path)
        if font.get_char_index(ord(letter)):
            if not any(known.fname == path for known in font_manager.fontManager.ttflist):
                font_manager.fontManager.addfont(path)  # installed since matplotlib listed them
            return font.family_name
    return None


@cache
def _installed_fonts() -> list[str]:
    """Those that matplotlib can draw with, sans serif first."""
    usable = []
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, path)):
        try:
            font = font_manager.get_font(path)
            font_manager.ttfFontProperty(font)
        except (OSError, RuntimeError, ValueError):  # a damaged file, or colour bitmaps
            continue
        if "lastresort" not in font.family_name.replace(" ", "").lower():  # it has only boxes
            usable.append(path)
    return usable
