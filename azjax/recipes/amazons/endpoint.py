"""A language model's ratings, through any OpenAI-compatible endpoint. It needs the `llm` extra."""

import ipaddress
import math
import os
import re
import threading
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from azjax.errors import UserError, require_extra
from azjax.games.amazons import ARROW
from azjax.games.points import format_move
from azjax.recipes.amazons.boards import WholeTurn
from azjax.wording import counted

OPENAI_URL = "https://api.openai.com/v1"
RETRIES, TIMEOUT_SECONDS = 4, 60.0
# A reasoning model spends tokens before it answers, so a reply that is cut off raises the limit.
TOKEN_LIMITS, TOKENS_A_TIMEOUT = (256, 2048, 8192), 1024
# The `finish_reason` of a reply that the model itself has ended, as various servers spell it.
ENDINGS = (None, "stop", "eos", "eos_token", "stop_sequence", "end_turn")
# The `finish_reason`, or the error's `code`, with which a server refuses one prompt.
REFUSALS = ("content_filter", "content_policy_violation", "invalid_prompt")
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

        key = os.environ.get("OPENAI_API_KEY", "").strip()
        keys_url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        url = base_url or keys_url
        if not key and url == OPENAI_URL:
            raise UserError(
                f"{model} needs a key in OPENAI_API_KEY, or an endpoint of your own.",
                argument="base_url",
            )
        if not re.fullmatch(_URL, url):
            raise UserError("the endpoint's address should be as in http://127.0.0.1:8000/v1.")
        self.model, self.max_requests, self.requests = model, max_requests, 0
        self._withholds_key = bool(key) and not may_have_key(url, keys_url)
        # Local servers obey only this name. OpenAI's reasoning models refuse it, for another.
        self._limit_name, self._limit = "max_tokens", TOKEN_LIMITS[0]
        self._lock = threading.Lock()
        self._client = openai.OpenAI(
            api_key=key if key and not self._withholds_key else "none",
            base_url=url,
            max_retries=RETRIES,
            # A proxy would take a request for this machine, and its key, somewhere else.
            http_client=openai.DefaultHttpxClient(trust_env=not _is_loopback(url)),
        )

    def rate(self, board: np.ndarray, turn: WholeTurn) -> tuple[float, float] | None:
        """The movement's rating and the arrow's, or None if the model's whole reply is of no use.

        Anything less than a whole reply raises `UserError`, so that it is never kept as one.
        """
        for limit in TOKEN_LIMITS[TOKEN_LIMITS.index(self._limit) :]:
            with self._lock:
                self._limit = max(self._limit, limit)
            if (words := self._reply(prompt(board, turn), limit)) is not None:
                return read_ratings(words)
        raise UserError(
            f"{self.model} did not finish its reply within {self._limit:,} tokens; try again, or "
            "choose a model that thinks less. The labels so far are kept."
        )

    def _reply(self, question: str, limit: int) -> str | None:
        """The answer, which is empty for a refusal; or None if it was cut off."""
        import openai

        limit_name = self._limit_name
        self._count_request()
        try:
            reply = self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": question}],
                temperature=1.0,
                extra_body={limit_name: limit},
                timeout=TIMEOUT_SECONDS * max(limit / TOKENS_A_TIMEOUT, 1),
            )
            return _answer_in(reply, limit)
        except openai.APIError as error:
            status = getattr(error, "status_code", None)
            if status == 400 and error.code in REFUSALS:
                return ""
            if limit_name == "max_tokens" and "max_completion_tokens" in error.message:
                self._limit_name = "max_completion_tokens"
                return self._reply(question, limit)
            raise self._failure(status) from None
        except UserError:
            raise
        except (AttributeError, IndexError, TypeError, ValueError):
            raise UserError(
                "the endpoint's answer is no chat completion; check its address, which usually "
                "ends in /v1."
            ) from None

    def _count_request(self) -> None:
        with self._lock:
            if self.requests == self.max_requests:
                raise UserError(
                    f"the limit of {counted(self.max_requests, 'request')} is reached; the labels "
                    "so far are kept, and the same command asks for as many again."
                )
            self.requests += 1

    def _failure(self, status: int | None) -> UserError:
        """The server's own words are left out, since they may quote the key."""
        if status in (401, 403) and self._withholds_key:
            return UserError(
                "the endpoint wants a key, and OPENAI_API_KEY was not sent to it; if the key is "
                "for that endpoint, put its https:// address in OPENAI_BASE_URL."
            )
        what = f"answered with status {status}" if status else "gave no answer"
        return UserError(
            f"the endpoint {what} for {self.model}; check the key, the model's name and the "
            "address, or wait. The labels so far are kept."
        )


def may_have_key(url: str, keys_url: str) -> bool:
    """The key stays on this machine, or goes encrypted to the server that it is for."""
    origin, keys_origin = (urlsplit(address.lower())[:2] for address in (url, keys_url))
    return _is_loopback(url) or (origin == keys_origin and origin[0] == "https")


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _answer_in(reply: Any, limit: int) -> str | None:
    """What follows any reasoning, whose numbers are not ratings; or None if it was cut off."""
    choice = reply.choices[0]
    if choice.finish_reason in REFUSALS or choice.message.refusal:
        return ""
    answer = (choice.message.content or "").rpartition("</think>")[2]
    # Some servers give the reason `stop` at the limit too.
    is_at_limit = reply.usage and reply.usage.completion_tokens == limit
    if choice.finish_reason == "length" or is_at_limit or "<think>" in answer:
        return None
    if choice.finish_reason not in ENDINGS or not answer.strip():
        raise UserError(
            "the endpoint's reply is empty or broken off; see the server's log, or try again. The "
            "labels so far are kept."
        )
    return answer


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
