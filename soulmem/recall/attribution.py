"""Decides whom a fact is about, from the messages that show it. A model is not trusted with this.

Only what a person said, or confirmed, is a fact about them. So a guess by the soul is no fact, and
neither is what one member of a group says about another.
"""

import re
from collections.abc import Iterable, Sequence

from soulmem.recall.facts import USER, speaker_of
from soulmem.store.events import Event
from soulmem.store.search.query import keywords
from soulmem.store.search.terms import terms, words

Owner = tuple[str, list[Event]]
"""A person's name, and the messages that a fact about them came from."""

_AGREEMENT = re.compile(
    r"(?:(?:oh|ah|well|haha|ha) )?(?:yes|yeah|yep|yup|right|correct|exactly|indeed|true|"
    r"absolutely|definitely|of course|that's (?:right|correct|true|it)|that is (?:right|correct)|"
    r"you're right|you are right|i (?:am|do|did|have)$|"
    r"ja|oui|si|sim|tak|ano|evet|kylla|igen|да|так|ναι|نعم|כן|हाँ|네|예|是|对)(?: |$)"
    r"(?!(?:but|no|not|now|away)\b)"
)
_FILLER = keywords("user")


def fact_owner(
    text: str, cited: Sequence[int], messages: Sequence[Event], others: Iterable[str]
) -> Owner | None:
    """Return whom a fact is about, or None if it is no fact.

    `cited` are line numbers, and `others` are people who are known to have spoken at other times.
    """
    shown = sources_of(text, cited, messages)
    said = [m for m in shown if speaker_of(m)] or _behind_the_souls_words(text, shown, messages)
    if not said:
        return None
    speakers = [speaker_of(message) or USER for message in said]
    people = {speaker_of(message) or USER for message in messages}.union(others) - {USER}
    named = [name for name in sorted(people) if _names(text, name)]
    wanted = keywords(text)
    likeliest = max(reversed(said), key=lambda message: len(wanted & keywords(message.text)))
    first_named = min((name for name in named if name in speakers), key=text.find, default=None)
    about = first_named or speaker_of(likeliest) or USER
    # A person with no name may well be the one whom the fact names.
    if about not in (USER, *named) and any(_begins_with(text, name) for name in named):
        return None
    return about, [m for m in (*shown, *said) if speaker_of(m) in (None, about)]


def name_owner(name: str, messages: Sequence[Event]) -> Owner | None:
    """Return whose name this is, or None if no person has it or has said it."""
    if (parts := set(words(name))) <= {"the", "user"}:
        return None
    said = [(about, message) for message in messages if (about := speaker_of(message))]
    own = [(about, message) for about, message in said if parts <= set(words(about))]
    if not (own := own or [(about, m) for about, m in said if parts <= set(words(m.text))]):
        return None
    return own[0][0], [message for about, message in own if about == own[0][0]]


def sources_of(text: str, cited: Sequence[int], messages: Sequence[Event]) -> list[Event]:
    """Return the messages that the model cited, or else those most like the text."""
    if valid := [messages[number - 1] for number in cited if 1 <= number <= len(messages)]:
        return valid
    wanted = keywords(text)
    shared = [len(wanted & keywords(event.text)) for event in messages]
    most = max(shared)
    return [event for event, count in zip(messages, shared, strict=True) if count == most]


def _behind_the_souls_words(
    text: str, shown: Sequence[Event], messages: Sequence[Event]
) -> list[Event]:
    """Return the answers that agree with the soul's lines, or else the message that they echo."""
    from_people = [message for message in messages if speaker_of(message)]
    answers = (next((m for m in from_people if m.id > line.id), None) for line in shown)
    if agreeing := [m for m in answers if m and _AGREEMENT.match(" ".join(words(m.text[:80])))]:
        return agreeing
    # The words that the fact shares with the soul's line are the ones that a person must have used.
    claim = (keywords(text) - _FILLER) & keywords(" ".join(line.text for line in shown))
    earlier = [message for message in from_people if message.id < shown[-1].id]
    return [m for m in earlier if 2 * len(claim & keywords(m.text)) > len(claim)][-1:]


def _names(text: str, name: str) -> bool:
    return bool(parts := terms(name)) and parts[0] in terms(text)


def _begins_with(text: str, name: str) -> bool:
    return terms(text)[:1] == terms(name)[:1]
