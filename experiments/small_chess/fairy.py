"""Fairy-Stockfish as a player of pgx's Gardner chess and animal shogi, over UCI."""

import subprocess
from pathlib import Path

import numpy as np
from pgx._src.gardner_chess_utils import TO_MAP

from azjax.engines.programs import Dialect, Misconduct, Process, ProgramPlayer

PROGRAM, VARIANTS = "fairy-stockfish", Path(__file__).with_name("variants.ini")
UCI = Dialect(reply="bestmove|readyok", goodbye="quit")
PATIENCE_SECONDS = 60


class Translator:
    """Follows a game from its start, to write pgx's actions as UCI's moves.

    pgx sees the board from the mover's side. Its actions do not say that a pawn is promoted, so
    this keeps track of the pawns.
    """

    variant: str
    pawns: frozenset[str]
    last_ranks: str  # of the first player, and of the second
    promotion: str

    def __init__(self, actions=()):
        self.moves = []
        for action in actions:
            self.play(action)

    def bare_move(self, action, player):
        raise NotImplementedError

    def move(self, action):
        player = len(self.moves) % 2
        move = self.bare_move(action, player)
        promotes = len(move) == 4 and move[:2] in self.pawns and move[3] == self.last_ranks[player]
        return move + self.promotion if promotes else move

    def play(self, action):
        move = self.move(action)
        start, end = move[:2], move[2:4]
        is_pawn = (start in self.pawns and len(move) == 4) or start == "C@"
        self.pawns = (self.pawns - {start, end}) | ({end} if is_pawn else set())
        self.moves.append(move)

    @property
    def choice_of_variant(self):
        options = {"VariantPath": VARIANTS, "UCI_Variant": self.variant}
        return [f"setoption name {name} value {value}" for name, value in options.items()]

    @property
    def position(self):
        return " ".join(["position startpos moves", *self.moves])


class GardnerChess(Translator):
    variant, last_ranks, promotion = "gardner", "51", "q"
    pawns = frozenset(file + rank for file in "abcde" for rank in "24")
    ends = np.asarray(TO_MAP)

    def bare_move(self, action, player):
        def square(index):
            file, rank = divmod(int(index), 5)
            return "abcde"[file] + ("54321" if player else "12345")[rank]

        start, kind = divmod(action, 49)
        underpromotion = "rbn"[kind // 3] if kind < 9 else ""
        return square(start) + square(self.ends[start, kind]) + underpromotion


class AnimalShogi(Translator):
    variant, last_ranks, promotion = "animal", "41", "+"
    pawns = frozenset({"b2", "b3"})
    steps = -5, -4, -3, -1, 1, 3, 4, 5

    def bare_move(self, action, player):
        def square(index):
            file, rank = divmod(11 - index if player else index, 4)
            return "cba"[file] + "4321"[rank]

        kind, index = divmod(action, 12)
        if kind >= len(self.steps):
            return f"{'CEG'[kind - len(self.steps)]}@{square(index)}"
        return square(index) + square(index + self.steps[kind])


TRANSLATORS = {"gardner_chess": GardnerChess, "animal_shogi": AnimalShogi}


class FairyStockfish(ProgramPlayer):
    """One thread, its classical evaluation, and an empty hash table at the start of each game."""

    def __init__(self, game, nodes, processes=32):
        super().__init__([PROGRAM], processes)
        self.translator, self.nodes = TRANSLATORS[game], nodes

    def _move(self, turn):
        game = self.translator(turn.moves)
        if turn.seat not in self._processes:
            self._processes[turn.seat] = Process(self.command, UCI)
        process = self._processes[turn.seat]
        if not self._lacks_only_the_last_move(turn):
            setup = [
                *game.choice_of_variant,
                "setoption name Hash value 1",
                "ucinewgame",
                "isready",
            ]
            process.ask(setup, PATIENCE_SECONDS)
        best = process.ask([game.position, f"go nodes {self.nodes}"], PATIENCE_SECONDS).split()[1]
        for action in np.flatnonzero(turn.legal).tolist():
            if game.move(action) == best:
                return action
        raise Misconduct(f"played {best}, which pgx does not allow")


def legal_moves(games):
    """For each `Translator`, the set of moves that Fairy-Stockfish allows at its end."""
    commands = games[0].choice_of_variant
    for game in games:
        commands += [game.position, "go perft 1"]
    commands.append("ucinewgame")  # It waits for the last count.
    output = subprocess.run(
        PROGRAM, input="\n".join([*commands, "quit\n"]), capture_output=True, text=True, check=True
    ).stdout
    lists = output.split("Nodes searched")[:-1]
    return [{line[:-3] for line in text.splitlines()[1:] if line.endswith(": 1")} for text in lists]
