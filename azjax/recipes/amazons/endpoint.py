"""A language model's ratings, through any OpenAI-compatible endpoint. It needs the `llm` extra."""

import math
import os
import re
import threading

import numpy as np

from azjax.errors import UserError, require_extra
from azjax.games.amazons import ARROW
from azjax.games.points import format_move
from azjax.recipes.amazons.boards import WholeTurn
from azjax.wording import counted

RETRIES, TIMEOUT_SECONDS = 4, 60.0
MARKS = {1: "X", -1: "O", ARROW: "#", 0: "."}
PROMPT = """This is the Game of the Amazons. An amazon moves like a chess queen, then shoots an \
arrow the same way. Arrows block squares for good, and the player who cannot move loses.

X is an amazon of the player to move, O is the opponent's, # is an arrow, and . is empty.

{board}

X moves from {} to {}, and shoots the arrow to {}.

Rate the movement and the arrow for X, each from 0 (worst) to 1 (best). Answer with the two \
numbers and nothing else. Example answer: [0.6, 0.4]"""
_URL = r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[!-~]*)?"
# Not part of a square's name, nor of a longer number.
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.\d+|\.\d+|\d+)(?![\w%]|\.\d)", re.ASCII)


class Endpoint:
    """`base_url` is by default OPENAI_BASE_URL, or else OpenAI's. The key is OPENAI_API_KEY."""

    def __init__(self, model: str, base_url: str | None, max_requests: int) -> None:
        require_extra("openai", "llm")
        import openai

        key, base_url = (
            os.environ.get("OPENAI_API_KEY", "").strip(),
            base_url or os.environ.get("OPENAI_BASE_URL"),
        )
        if not key and not base_url:
            raise UserError(
                f"{model} needs a key in OPENAI_API_KEY, or an endpoint of your own.",
                argument="base_url",
            )
        if base_url and not re.fullmatch(_URL, base_url):
            raise UserError("the endpoint's address should be as in http://127.0.0.1:8000/v1.")
        self.has_answered = False
        self.model, self.max_requests, self.requests = model, max_requests, 0
        self._counting = threading.Lock()
        self._client = openai.OpenAI(
            api_key=key or "none", base_url=base_url, max_retries=RETRIES, timeout=TIMEOUT_SECONDS
        )

    def rate(self, board: np.ndarray, turn: WholeTurn) -> tuple[float, float] | None:
        """The movement's rating and the arrow's, or None if the reply is of no use."""
        import openai

        with self._counting:
            if self.requests == self.max_requests:
                raise UserError(
                    f"the limit of {counted(self.max_requests, 'request')} is reached; the labels "
                    "so far are kept, and the same command asks for as many again."
                )
            self.requests += 1
        try:
            reply = self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": prompt(board, turn)}],
                temperature=1.0,
                max_completion_tokens=30,
            )
            words = reply.choices[0].message.content
        except openai.APIError as error:
            # The server's own words are left out, since they may quote the key.
            status = getattr(error, "status_code", None)
            if status in (400, 422) and self.has_answered:  # It refuses this one prompt.
                return None
            what = f"answered with status {status}" if status else "gave no answer"
            raise UserError(
                f"the endpoint {what} for {self.model}; check the key, the model's name and the "
                "address, or wait. The labels so far are kept."
            ) from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise UserError(
                "the endpoint's answer is no chat completion; check its address, which usually "
                "ends in /v1."
            ) from None
        self.has_answered = True
        return read_ratings(words) if isinstance(words, str) else None


def prompt(board: np.ndarray, turn: WholeTurn) -> str:
    size = math.isqrt(len(board))
    rows = [
        f"{size - index:2} {' '.join(MARKS[cell] for cell in row)}"
        for index, row in enumerate(board.reshape(size, size).tolist())
    ]
    picture = "\n".join([*rows, "   " + " ".join("abcdefghij"[:size])])
    return PROMPT.format(*(format_move(square, size) for square in turn), board=picture)


def read_ratings(reply: str) -> tuple[float, float] | None:
    """Exactly two numbers from 0 to 1, or nothing.

    >>> read_ratings("Movement d1-d7: 0.8, arrow: .35."), read_ratings("7/10 and 0.5")
    ((0.8, 0.35), None)
    """
    numbers = [float(number) for number in _NUMBER.findall(reply)]
    usable = len(numbers) == 2 and all(0 <= number <= 1 for number in numbers)
    return (numbers[0], numbers[1]) if usable else None
