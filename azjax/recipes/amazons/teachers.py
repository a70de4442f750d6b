"""Teachers rate turns, and a label book remembers what they said."""

import concurrent.futures
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from azjax.errors import UserError
from azjax.recipes.amazons.boards import NO_ARROW, Options, WholeTurn, boards_after
from azjax.recipes.amazons.endpoint import Endpoint
from azjax.recipes.amazons.measures import heuristic, measure
from azjax.recipes.amazons.settings import HEURISTIC, TeacherSettings
from azjax.storage import migrate
from azjax.storage.folders import format_journal, read_journal, write_text

PARALLEL_REQUESTS = 8
Question = tuple[np.ndarray, WholeTurn]
Label = tuple[float, float] | None


def measures_of(questions: Sequence[Question]) -> np.ndarray:
    """`[Q, 2, 5]`: after each turn's movement, and after its arrow."""
    options = [Options(board, [(*turn[:2], NO_ARROW), turn]) for board, turn in questions]
    return measure(boards_after(options)).reshape(-1, 2, 5)


def true_ratings(questions: Sequence[Question]) -> np.ndarray:
    """`[Q, 2]`: the heuristic's, with no noise."""
    return heuristic(measures_of(questions), round(len(questions[0][0]) ** 0.5))


class Teacher:
    """Rates turns, by the noisy heuristic or by a language model.

    Args:
        book: the file that answers are added to as they come, so that none is asked for twice.
        base_url: the language model's endpoint.
        max_requests: the most that it is sent.
    """

    def __init__(
        self,
        settings: TeacherSettings,
        book: Path | None,
        base_url: str | None = None,
        max_requests: int = 0,
    ) -> None:
        self.settings, self.book, is_model = settings, book, settings.name != HEURISTIC
        self.endpoint = Endpoint(settings.name, base_url, max_requests) if is_model else None
        self._known: dict[str, Label] = {}
        if book and book.exists():
            self._read(book)

    def rate(self, questions: Sequence[Question]) -> np.ndarray:
        """`[Q, 2]`: each turn's movement and arrow, from 0 to 1; NaN if the reply was of no use."""
        keys = [
            f"{''.join('.XAO'[cell] for cell in board.tolist())} {turn}"
            for board, turn in questions
        ]
        new = {key: q for key, q in zip(keys, questions, strict=True) if key not in self._known}
        answers = (
            self._from_endpoint(self.endpoint, new) if self.endpoint else self._with_noise(new)
        )
        if self.book is None:
            known = dict(answers)
        else:
            known = self._known
            with self.book.open("ab", buffering=0) as file:
                for key, label in answers:
                    known[key] = label
                    entry = {"teacher": self.settings.description, "turn": key, "label": label}
                    mark = {} if label else {"whole_reply": True}
                    file.write(format_journal([entry | mark]).encode())
        return np.array([known[key] or (np.nan, np.nan) for key in keys], np.float32)

    def _with_noise(self, questions: dict[str, Question]) -> Iterator[tuple[str, Label]]:
        """The noise is a function of the question, as a language model's bias would be."""
        if not questions:
            return
        digests = b"".join(hashlib.sha256(key.encode()).digest() for key in questions)
        u = (np.frombuffer(digests, "<u4").reshape(-1, 4, 2).swapaxes(0, 1) + 0.5) / 2**32
        normal = np.sqrt(-2 * np.log(u[0])) * np.cos(2 * np.pi * u[1])
        noisy = true_ratings(list(questions.values())) + self.settings.noise * normal
        labels = np.where(u[2] < self.settings.random_share, u[3], noisy.clip(0, 1)).round(4)
        yield from zip(questions, map(tuple, labels.tolist()), strict=True)

    def _from_endpoint(
        self, endpoint: Endpoint, questions: dict[str, Question]
    ) -> Iterator[tuple[str, Label]]:
        """A few at a time. Whatever fails or interrupts, the replies that did come are given."""
        keys = list(questions)
        with concurrent.futures.ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            for first in range(0, len(keys), PARALLEL_REQUESTS):
                asked = {
                    pool.submit(endpoint.rate, *questions[k]): k
                    for k in keys[first:][:PARALLEL_REQUESTS]
                }
                try:
                    concurrent.futures.wait(asked)
                finally:
                    yield from ((key, f.result()) for f, key in asked.items() if not f.exception())
                for future in asked:
                    future.result()

    def _read(self, book: Path) -> None:
        entries = read_journal(book).entries
        try:
            self._known = {
                e["turn"]: e["label"]
                for e in migrate.labels(entries)
                if e["teacher"] == self.settings.description
            }
        except (KeyError, TypeError):
            raise UserError(f"{book} has a broken line; mend or delete it.") from None
        if not book.read_bytes().endswith(b"\n"):  # The next answer needs a line of its own.
            write_text(book, format_journal(entries))
