"""The real web server on loopback, around an engine that follows a script and has no network."""

import signal
import socket
import threading
import time

import numpy as np

from azjax.analysis.defences import defences
from azjax.analysis.solving import solve
from azjax.engines.engine import Engine, Option, Thought
from azjax.interfaces.web import app as web
from azjax.models.model import Model
from azjax.storage.catalogue import trusted_spec
from tests.helpers import wait_until

BLUNDER = 14 * 15  # a1, whose owner is thought to be losing
FEW = 10  # With fewer moves to choose from, the mover has 30%.


class TopLeftEngine(Engine):
    """It fills the board from a15 on. From 1,000 simulations, it likes the second free point best.

    In a position of `holds_from` moves or more, it thinks and reports until it is stopped.
    """

    def __init__(self):
        self.holds_from, self.searches, self.budgets = None, [], []

    def think(self, task):
        (turn,), simulations = task.turns, task.budget.simulations
        self.budgets.append(simulations)
        self.searches.append(task)
        try:
            done = 0
            while self._holds(turn) and simulations and task.report and not task.stop():
                done += 1
                task.report(turn, self._thought(turn, done, simulations))
                time.sleep(0.1)
        finally:
            self.searches = [other for other in self.searches if other is not task]
        return [self._thought(turn, simulations, simulations)]

    def _holds(self, turn):
        return self.holds_from is not None and len(turn.moves) >= self.holds_from

    def _thought(self, turn, visits, budget):
        free = np.flatnonzero(turn.legal).tolist()
        if budget >= 1000 and len(free) > 1:
            free[:2] = free[1], free[0]
        value = 0.2 if len(turn.moves) % 2 == 0 else -0.2  # Black has 60%.
        if len(free) < FEW:
            value = -0.4
        if BLUNDER in turn.moves:
            value = -0.8 if turn.moves.index(BLUNDER) % 2 == len(turn.moves) % 2 else 0.8
        options = [Option(free[:3], visits, 0.5, value), Option(free[5:9], 1, 0.1, -0.5)]
        options = [option for option in options if option.line]
        return Thought(free[0], value, options=options, simulations=visits)


class ScriptedModel(Model):
    """Its `weights` are the engine. It solves with the real prover, unguided."""

    def engine(self, **options):
        return self.weights

    def solve(self, position, seconds=None, **limits):
        return solve(self.position(position), seconds=seconds, **limits)

    def defences(self, position, seconds=None, **limits):
        return defences(position, plies=4, nodes=2000, **limits)


class Server:
    def __init__(self, **options):
        self.engine, self.port, self._options = TopLeftEngine(), 0, options
        self.start()

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        app = web.create_app(
            ScriptedModel(trusted_spec("gomoku15", False), self.engine), **self._options
        )
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._server = web.Server(app)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop(self):
        """As Ctrl-C does, whatever is being searched."""
        self._server.handle_exit(signal.SIGINT, None)
        wait_until(lambda: not self._thread.is_alive())
        self.engine.holds_from = None
