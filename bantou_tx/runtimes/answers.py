"""The answers to a request's several questions travel as one text, with a numbered line each."""

from collections.abc import Sequence

from bantou_tx.runtimes.wire import Json


def joined(answers: Sequence[str]) -> str:
    if len(answers) == 1:
        return answers[0]
    return "\n".join(f"{n}. {' '.join(each.splitlines())}" for n, each in enumerate(answers, 1))


def paired(questions: Json, text: str) -> list[tuple[Json, str]]:
    """Any other text answers each of them."""
    asked = questions.items
    answers = [line.partition(". ")[2] for line in text.split("\n")]
    if len(answers) != len(asked) or joined(answers) != text:
        answers = [text] * len(asked)
    return list(zip(asked, answers, strict=True))
