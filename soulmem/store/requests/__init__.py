"""The messages that each model call of a revision sent, stored as references.

A row of `requests` holds a list of items for each call. An item is one of:

- `["stored", start, stop]`: a range of numbers in `records`.
- `["sent", part, id, time]`: a record that is in no revision, or was changed for the request.
- `["group", part]`: several items that other requests have too.

A row of `request_parts` is stored once for each soul, and is one of:

- `["line", text]`: a line of a long text, with its line breaks.
- `["record", fields]`: a record without its id and time.
- `["record", fields, ranges]`: the same, with its content as ranges of "line" parts.
- `["group", items]`: items that are not groups themselves.

Text stands only in "line" and "record" parts. A part is found by the digest of its own body, so
one can be rewritten without touching those that refer to it. The traces of steps refer to parts too
(see `revisions/traces.py`).
"""
