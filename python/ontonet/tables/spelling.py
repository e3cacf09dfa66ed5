"""Truths and dates, as people write them in cells."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

from ontonet.errors import InputError

PAIRS = ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("0", "1")
TRUTHS = {word: bool(value) for pair in PAIRS for value, word in enumerate(pair)}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d.*)?")
_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (("%Y", "%m", "%d"), ("%d", "%m", "%Y"))),
    *("%m/%d/%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
]
_CLOCKS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"


def truth_like(example: str, value: bool) -> str:
    """In the words and the letter case of the example."""
    word = next((pair for pair in PAIRS if example.lower() in pair), PAIRS[-1])[value]
    case: Callable[[str], str] = str.upper if example.isupper() else str.title
    return word if example.islower() else case(word)


@dataclass(frozen=True)
class DateForm:
    """A pattern of `strptime` for the day, which a time may follow; or None for ISO 8601."""

    day: str | None

    def read(self, cell: str) -> datetime | None:
        if _ISO.fullmatch(cell):  # it has one reading, and so may stand among any others
            with suppress(ValueError):
                return datetime.fromisoformat(cell)
        for clock in _CLOCKS[":" in cell :] if self.day else ():
            with suppress(ValueError):
                return datetime.strptime(cell, f"{self.day}{clock}")
        return None

    def write(self, seconds: float, example: str) -> str:
        moment, iso = _EPOCH + timedelta(seconds=seconds), _ISO.fullmatch(example)
        timed = ":" in example or seconds % 86400 != 0
        if self.day and not iso:
            return moment.strftime(self.day + " %H:%M:%S" * timed)
        if not timed:
            return moment.date().isoformat()
        zone = (self.read(example) or _EPOCH).tzinfo
        moment = moment.astimezone(zone) if zone else moment.replace(tzinfo=None)
        text = moment.isoformat((iso and iso[1]) or " ")
        return text.replace("+00:00", "Z") if example.endswith("Z") else text


def date_forms(cell: str) -> list[DateForm]:
    """Those in which the cell is a date."""
    return [form for form in map(DateForm, [None, *_DAYS]) if form.read(cell)]


def offset_of(cell: str) -> float | None:
    """The seconds by which the zone that a time names is ahead of UTC."""
    moment = DateForm(None).read(cell)
    offset = moment.utcoffset() if moment else None
    return None if offset is None else offset.total_seconds()


def seconds(moment: datetime) -> float:
    """Since 1970. A time without a zone counts as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


def instant(text: str, zone: str | None) -> Fraction:
    """The seconds of a date in a rule, in the zone of the column that it is compared with."""
    if (moment := DateForm(None).read(text)) is None:
        raise InputError(f'{text!r} is not a date; write one as "2024-01-31"')
    if zone and not moment.tzinfo:
        own = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
        moment = moment.replace(tzinfo=own)
    return Fraction(str(seconds(moment)))
