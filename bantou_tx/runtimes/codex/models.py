"""Which of the models that codex lists stands for each tier."""

from bantou_tx.runtimes.wire import Json


def for_tier(tier: str, configured: str, listed: list[Json]) -> str | None:
    """`configured` is the model in codex's own settings, which may be another provider's."""
    # The list has no rank of strength, only these words.
    strongest = [each for each in listed if "most capable" in each["description"].text.lower()]
    usual = [each for each in listed if each["isDefault"]]
    found = (strongest if tier == "high" else []) + usual
    return configured or (found[0]["model"].text if found else None)
