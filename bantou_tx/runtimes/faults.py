"""What an API's error says of its cause, whichever CLI passes it on."""

import re

from bantou_tx.runtimes.events import Ending

# Both vendors answer many of these with a plain 400, and so do the gateways before them.
_BY_WORDS: dict[Ending, str] = {
    "usage_limit": r"API usage limits|credit balance|billing.hard.limit|insufficient.quota",
    "account_refused": r"organization (has been|is) disabled|(account|workspace).deactivated",
    "overloaded": r"stream disconnected|empty or malformed response",
    "unusable": r"model is not supported|model_not_found|invalid.{0,20}schema|schema is invalid",
    "rejected": r"content filtering|usage polic|encrypted.content|in `thinking` block",
}
_BY_STATUS: dict[int, Ending] = {
    401: "logged_out",
    402: "usage_limit",
    403: "account_refused",
    404: "unusable",
    407: "unusable",
    408: "overloaded",
    413: "rejected",
    429: "overloaded",
}


def ending_of(status: int, error: str) -> Ending:
    """For an error that the CLI has no name for. `status` is 0 if it gives none."""
    if status >= 500:
        return "overloaded"
    named = (ending for ending, words in _BY_WORDS.items() if re.search(words, error[:2000], re.I))
    return next(named, _BY_STATUS.get(status, "failed"))
