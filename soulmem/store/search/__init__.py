"""Finding events: filters, the word index, vectors and ranking. `EventLog` is the way in."""
