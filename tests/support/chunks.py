from hypothesis import strategies as st

from soulmem import Model, Reply


class Pieces(Model):
    """Streams exactly these pieces, and notes how far it was read and whether it was closed."""

    def __init__(self, pieces, *, ends=True):
        self.pieces, self.ends = list(pieces), ends
        self.sent, self.closed = 0, False

    async def complete(self, request):
        return Reply("".join(self.pieces))

    async def stream(self, request):
        try:
            for piece in self.pieces:
                self.sent += 1
                yield piece
            if self.ends:
                yield await self.complete(request)
        finally:
            self.closed = True


@st.composite
def chunkings(draw, texts):
    """A text cut at any places, empty pieces included."""
    text = draw(texts)
    cuts = draw(st.just(range(len(text))) | st.lists(st.integers(0, len(text))).map(sorted))
    return [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]


def texts_of(*tokens):
    """Texts that are rich in these tokens, with any other text between them."""
    return st.lists(st.sampled_from(tokens) | st.text(max_size=3), max_size=12).map("".join)


def through(text_filter, pieces):
    return "".join(map(text_filter.feed, pieces)) + text_filter.flush()
