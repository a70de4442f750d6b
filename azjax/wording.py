"""Words for messages."""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A number and its noun.

    >>> counted(1, "win"), counted(1200, "win"), counted(0, "loss", "losses")
    ('1 win', '1,200 wins', '0 losses')
    """
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{count:,} {noun}"
