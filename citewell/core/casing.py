"""Lower case, as a pattern that ignores case understands it."""

# Such a pattern takes these for i and s, and `str.lower` does not. Turkish keyboards type the first two.
_PLAIN = str.maketrans("\u0130\u0131\u017f", "iis")


def lowered(text: str) -> str:
    """For looking up a word that the pattern has matched."""
    return text.translate(_PLAIN).lower()
