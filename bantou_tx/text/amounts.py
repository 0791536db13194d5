"""Amounts, as a person reads them."""


def dollars(usd: float | None) -> str:
    """Nothing where the CLI gave no price."""
    if usd is None:
        return ""
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
