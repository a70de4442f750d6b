"""The language-model teacher, against a scripted server on loopback."""

import contextlib
import http.server
import json
import threading
import time

import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.recipes.amazons import endpoint
from azjax.recipes.amazons.boards import all_turns, movers_board
from azjax.recipes.amazons.settings import TeacherSettings
from azjax.recipes.amazons.teachers import Teacher
from tests.helpers import azjax_command, contents_of

KEY = "sk-not-a-real-key"
BOARD = movers_board(azjax.Amazons(6).init())
QUESTIONS = [(BOARD, turn) for turn in all_turns(BOARD)]


def completion(content, finish_reason="stop", **more):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}], **more}


class Scripted(http.server.BaseHTTPRequestHandler):
    """A line of the script is a reply, a status, a delay, a whole body, or a function that gives
    one of those for the request. The last one repeats."""

    def do_POST(self):
        script, heard = self.server.script, self.server.heard
        heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        line = script.pop(0) if len(script) > 1 else script[0]
        line = line(heard[-1]) if callable(line) else line
        self.server.keys.append((self.path, self.headers["Authorization"]))
        if isinstance(line, float):
            time.sleep(line)
            return
        if isinstance(line, int):
            line = line, {"message": f"no: {self.headers['Authorization']}"}
        status, body = 200, line if isinstance(line, dict) else completion(line)
        if isinstance(line, tuple):
            status, body = line[0], {"error": line[1]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(line if isinstance(line, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for name in ("OPENAI_BASE_URL", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.keys = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def teacher_at(server, folder, script, max_requests=100):
    server.script = script
    return Teacher(
        TeacherSettings(name="a-model"), folder / "labels.jsonl", server.url, max_requests
    )


@pytest.mark.parametrize(
    "reply",
    [
        *("I cannot help.", "0.5", "3 4", "0.1 0.2 0.3", "80% 20%"),
        "<think>0.2 or 0.9?</think>No idea.",
        completion(None, "content_filter"),
        {"choices": [{"message": {"content": None, "refusal": "No."}}]},
        (400, {"code": "content_filter"}),
    ],
)
def test_a_useless_reply_is_skipped_and_not_paid_for_twice(server, tmp_path, reply):
    for _ in range(2):
        assert np.isnan(teacher_at(server, tmp_path, [reply]).rate(QUESTIONS[:1])).all()
    assert len(server.heard) == 1


@pytest.mark.parametrize("body", [b"{}", b"<html>", b'{"choices": []}'])
def test_a_wrong_address_leaves_no_label_behind(server, tmp_path, body):
    with pytest.raises(UserError, match="no chat completion"):
        teacher_at(server, tmp_path, [body]).rate(QUESTIONS[:1])
    assert teacher_at(server, tmp_path, ["1 0"]).rate(QUESTIONS[:1]).tolist() == [[1, 0]]
    with pytest.raises(UserError, match="should be as in"):
        Teacher(TeacherSettings(name="a-model"), None, "http://127.0.0.1:80a/v1")


@pytest.mark.parametrize(
    "reply",
    [
        completion("[0.75, 0.", "length"),
        completion("", "length"),
        completion("[0.75, 0", "error"),
        lambda asked: completion("[0.75, 0", usage={"completion_tokens": asked["max_tokens"]}),
        *("<think>0.2 or 0.9", None, "", 400, 422),
    ],
)
def test_a_cut_off_reply_or_an_error_is_never_kept(server, tmp_path, reply):
    teacher = teacher_at(server, tmp_path, ["1 0", reply])
    teacher.rate(QUESTIONS[:1])
    with pytest.raises(UserError, match="labels so far are kept"):
        teacher.rate(QUESTIONS[1:2])
    rated = teacher_at(server, tmp_path, ["0.75 0.5"]).rate(QUESTIONS[:2])
    assert rated.tolist() == [[1, 0], [0.75, 0.5]]


def test_a_missing_label_that_may_be_an_errors_is_asked_for_again(server, tmp_path):
    teacher_at(server, tmp_path, ["1 0"]).rate(QUESTIONS[:1])
    book = tmp_path / "labels.jsonl"
    book.write_text(json.dumps(json.loads(book.read_text()) | {"label": None}) + "\n")
    assert teacher_at(server, tmp_path, ["0 1"]).rate(QUESTIONS[:1]).tolist() == [[0, 1]]


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_a_reasoning_model_gets_the_tokens_that_it_needs_by_its_own_name(server, tmp_path, name):
    def reason(asked):
        if {"max_tokens", "max_completion_tokens"} & asked.keys() != {name}:
            return 400, {"message": f"Unsupported parameter. Use '{name}' instead."}
        if asked[name] < 1000:
            return completion("", "length")
        return "<think>Is it 0.1, or 0.9?</think>[0.5, 0.25]"

    teacher = teacher_at(server, tmp_path, [reason])
    assert teacher.rate(QUESTIONS[:1]).tolist() == [[0.5, 0.25]]
    server.heard.clear()
    assert teacher.rate(QUESTIONS[1:4]).tolist() == [[0.5, 0.25]] * 3 and len(server.heard) == 3


@pytest.mark.parametrize(
    ("url", "keys_url", "is_sent"),
    [
        (None, None, True),
        ("https://API.openai.com/v1/", None, True),
        ("https://teacher.invalid/v1", None, False),
        ("https://api.openai.com.invalid/v1", None, False),
        (None, "https://teacher.invalid/v1", True),
        ("https://api.openai.com/v1", "https://teacher.invalid/v1", False),
        (None, "http://teacher.invalid/v1", False),
        ("http://127.0.0.1.invalid/v1", None, False),
        ("http://localhost:8000/v1", None, True),
        ("http://[::1]:8000/v1", None, True),
    ],
)
def test_the_key_is_for_this_machine_and_its_own_server_alone(monkeypatch, url, keys_url, is_sent):
    """No connection is made."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", keys_url or "")
    client = endpoint.Endpoint("a-model", url, 0)._client
    assert (client.api_key == KEY) == is_sent


def test_the_key_never_leaves_this_machine_unencrypted(server, monkeypatch):
    """The server is the proxy too, so it hears what another machine would."""
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("OPENAI_ADMIN_KEY", KEY)
    server.script = [401]
    with pytest.raises(UserError, match="OPENAI_API_KEY was not sent"):
        endpoint.Endpoint("a-model", "http://teacher.invalid/v1", 1).rate(*QUESTIONS[0])
    server.script = ["1 0"]
    endpoint.Endpoint("a-model", server.url, 1).rate(*QUESTIONS[0])
    # A request to a proxy names the whole address.
    assert server.keys == [
        ("http://teacher.invalid/v1/chat/completions", "Bearer none"),
        ("/v1/chat/completions", f"Bearer {KEY}"),
    ]


def test_rate_limits_and_time_outs_are_retried(server, tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 1.0)
    rated = teacher_at(server, tmp_path, [1.5, 429, 500, "0.25, 1"]).rate(QUESTIONS[:1])
    assert rated.tolist() == [[0.25, 1]] and len(server.heard) == 4
    assert " 2 X . . . . X" in server.heard[0]["messages"][0]["content"]
    entry = json.loads((tmp_path / "labels.jsonl").read_text())
    assert entry["teacher"] == "model-labelled by a-model"


@pytest.mark.parametrize(("status", "tries"), [(429, 5), (401, 1), (400, 1)])
def test_a_lasting_failure_stops_the_job_without_the_key(server, tmp_path, status, tries):
    with pytest.raises(UserError, match=f"status {status}") as refusal:
        teacher_at(server, tmp_path, [status]).rate(QUESTIONS[:1])
    assert len(server.heard) == tries and KEY not in str(refusal.value)
    assert not (tmp_path / "labels.jsonl").read_text()


def test_requests_are_bounded_and_a_stopped_job_pays_for_nothing_twice(server, tmp_path):
    for paid in (11, 22, 30):
        with (
            contextlib.nullcontext()
            if paid == 30
            else pytest.raises(UserError, match="limit of 11")
        ):
            teacher_at(server, tmp_path, ["0.5 0.5"], max_requests=11).rate(QUESTIONS[:30])
        assert len(server.heard) == paid
        with (tmp_path / "labels.jsonl").open("a") as book:
            book.write('{"teacher": ')


@pytest.mark.slow
def test_the_command_counts_junk_warns_of_a_parrot_and_never_writes_the_key(server, tmp_path):
    server.script = ["no"] * 3 + ["0.8 0.6"]
    options = "--size", 6, "--labels", 20, "--set", "steps=2", "--games", 0, "--teacher", "llm"
    result = azjax_command("amazons", "--run", tmp_path, "--base-url", server.url, *options)
    assert "17 labels (model-labelled by gpt-4o-mini); 3 replies of no use" in result.stdout
    assert "all alike" in result.stdout and server.heard[0]["model"] == "gpt-4o-mini"
    assert not any(KEY.encode() in data for data in contents_of(tmp_path).values())


def test_a_last_label_without_its_line_end_is_not_paid_for_again(server, tmp_path):
    teacher_at(server, tmp_path, ["0.5 0.5"]).rate(QUESTIONS[:1])
    book = tmp_path / "labels.jsonl"
    book.write_bytes(book.read_bytes().rstrip())
    teacher_at(server, tmp_path, ["0.5 0.5"]).rate(QUESTIONS[:2])
    assert len(server.heard) == len(book.read_text().splitlines()) == 2
