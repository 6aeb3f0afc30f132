"""Erases some text, and all that came of it, from a soul and its whole history.

`plan.py` reads the soul and works out every write, which takes long and locks nothing. The writes
are then made in one short transaction. It uses the other modules in this order:

1. `causes.py` finds the inputs that hold the text, and the revisions that they caused.
2. `log.py` and `records.py` find the events and records that go with them.
3. `minds.py` rewrites each revision's blocks, proposals, timers, calls, data and state.
4. `log.py`, `records.py` and `traces.py` take copies of all this out of what remains.

No number changes, since other rows refer to them. An erased event, record or part of a request
keeps its row, which is then empty, and readers skip it.
"""
