"""The Gomocup protocol and Yixin-Board's dialect of it, from the brain's side."""

import contextlib
import dataclasses
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from azjax.config.settings import GameConfig, Rule
from azjax.core.cores import allowed_cores
from azjax.engines.engine import Budget, Thought
from azjax.errors import UserError
from azjax.games.gomoku.gomocup import RULES_BY_CODE
from azjax.games.gomoku.heuristics import natural_stones, quick_move
from azjax.games.gomoku.prover.budget import DEFAULT_SECONDS
from azjax.games.gomoku.prover.defending import FoundDefences, find_defences
from azjax.games.gomoku.prover.fouls import foul_points
from azjax.interfaces.gomocup.background import BackgroundModel
from azjax.interfaces.gomocup.blocks import Blocks
from azjax.interfaces.gomocup.limits import Limits
from azjax.interfaces.gomocup.messages import Messages, win_rate
from azjax.interfaces.gomocup.reader import CommandReader
from azjax.interfaces.gomocup.soosorv import Search, Soosorv
from azjax.interfaces.gomocup.stones import OURS, THEIRS, Stones
from azjax.records.swap2 import ANSWERS
from azjax.version import VERSION

if TYPE_CHECKING:
    from azjax.interfaces.gomocup.searcher import Searcher

MIN_SIZE, MAX_SIZE = 5, 26
FLAGS = {"trust": "--trust"}
# To any other manager, 2 is a game that goes on after a five.
YIXIN_RULES: dict[int, Rule] = RULES_BY_CODE | {2: "renju"}
# After these, Yixin-Board waits for a move. It passes over an ERROR, and one off the board ends
# its game.
AWAITED, NO_MOVE = r"BOARD|TURN|YXSWAP2STEP[1-3]|YXSOOSORVSTEP[1-6]", "-1,-1"
MAX_HASH = 20  # Yixin-Board offers up to 2 to this power, in KiB.
PROVER_NODES_A_SIMULATION = 50


class Brain:
    """A command that fails gets `ERROR`, and leaves the board as it was.

    Args:
        send: writes one line to the manager.
    """

    def __init__(self, model: BackgroundModel, send: Callable[[str], None]) -> None:
        self.model, self.send = model, send
        self.limits, self.blocks = Limits(), Blocks()
        self.clock_is_ours = False
        self.is_yixin_board = False
        self._stones: Stones | None = None
        self._sent: set[str] = set()
        self._is_skipping = False  # what may be the block of a command that we do not know

    def serve(self, lines: Iterable[str]) -> None:
        """Answers commands until `END`, or the end of input."""
        self._reader = CommandReader(lines)
        self.model.start()
        for line in self._reader:
            word, argument = (*line.split(maxsplit=1), "")[:2]
            # A block holds points, numbers or a file's name; any word but DONE is a new command.
            self._is_skipping &= not word.isidentifier() or word.upper() == "DONE"
            if self._is_skipping:
                continue
            try:
                self._execute(word.upper(), argument)
            except EOFError:
                return
            except UserError as error:
                self._refuse(word.upper(), error.worded(FLAGS.get))
            except Exception as error:  # Nothing else can show it: standard error is closed.
                self._refuse(word.upper(), str(error).strip() or type(error).__name__)

    @property
    def stones(self) -> Stones:
        if self._stones is None:
            raise UserError("there is no board yet; send START first.")
        return self._stones

    @property
    def rule(self) -> Rule | None:
        return (YIXIN_RULES if self.is_yixin_board else RULES_BY_CODE).get(self.limits.rule)

    def _refuse(self, command: str, reason: str) -> None:
        self.send(f"ERROR {' '.join(reason.split())}")
        if self.is_yixin_board and re.fullmatch(AWAITED, command):
            self.send(NO_MOVE)

    def _execute(self, command: str, argument: str) -> None:
        match command:
            case "INFO":
                self._info(*(*argument.lower().split(), "", "")[:2])
            case "ABOUT":
                self.send(f'name="azjax", version="{VERSION}"')
            case "START" | "RECTSTART":
                self._start(argument)
            case "RESTART":
                self._start(str(self.stones.size))
            case "BEGIN" if self.stones.owners:
                raise UserError("BEGIN needs an empty board; send RESTART first.")
            case "BEGIN":
                self._move(self.stones)
            case "TURN":
                self._move(self.stones.placed(self.stones.parse_point(argument), THEIRS))
            case "BOARD":
                self._move(self._read_board())
            case "SWAP2BOARD":
                self._swap2_board(self._read_moves())
            case "TAKEBACK":
                self._stones = self.stones.without(self.stones.parse_point(argument))
                self.send("OK")
            case "YXSTOP":
                pass  # Any search that it was meant for has ended. Other managers send it too.
            case _ if command.startswith("YX"):
                self.is_yixin_board = True
                self._execute_yixin_board(command, argument)
            case _:
                self.send(f"UNKNOWN command {command[:40]!a}")

    def _execute_yixin_board(self, command: str, argument: str) -> None:
        match command:
            case "YXBOARD":
                self._stones = self._read_board()
            case "YXSHOWFORBID":
                self._show_fouls()
            case "YXNBEST":
                if not re.fullmatch(r"0*[1-9]\d{0,8}", argument):
                    raise UserError("yxnbest needs the number of lines, from 1 up.")
                self._move(self.stones.with_our_turn(), lines=int(argument))
            case "YXSEARCHDEFEND":
                self._move(self.stones.with_our_turn(), defending=True)
            case "YXBLOCK" | "YXBLOCKUNDO":
                self.blocks.change_points(self._block(), undo=command.endswith("UNDO"))
            case "YXBLOCKPATH" | "YXBLOCKPATHUNDO":
                self.blocks.change_path(self._block(), undo=command.endswith("UNDO"))
            case "YXBLOCKRESET":
                self.blocks.points.clear()
            case "YXBLOCKPATHRESET":
                self.blocks.paths.clear()
            case "YXSHOWINFO":
                self.send(f"MESSAGE INFO MAX_THREAD_NUM {allowed_cores()}")
                self.send(f"MESSAGE INFO MAX_HASH_SIZE {MAX_HASH}")
            case "YXHASHCLEAR":
                self.model.clear_tree()
            case "YXSWAP2STEP1" | "YXSWAP2STEP2" | "YXSWAP2STEP3":
                self._swap2_step(int(command[-1]))
            case _ if re.fullmatch("YXSOOSORVSTEP[1-6]", command):
                self._soosorv_step(int(command[-1]), argument)
            case _:  # Yixin-Board awaits no reply to these, and may take a stray one for a move.
                self._send_once(f"MESSAGE {command[:40].lower()!a} is not supported")
                self._is_skipping = True

    def _info(self, key: str, value: str) -> None:
        """INFO is never answered. A rule that we cannot play is refused at the next move."""
        known = {field.name for field in dataclasses.fields(Limits)}
        if key in known and re.fullmatch(r"-?\d{1,20}", value):
            setattr(self.limits, key, int(value))
            self.clock_is_ours &= key != "time_left"
            with contextlib.suppress(UserError):
                self._prepare()

    def _start(self, argument: str) -> None:
        self._stones = None
        sides = set(re.split(r"[\s,]+", argument))
        if len(sides) != 1 or not sides <= {str(n) for n in range(MIN_SIZE, MAX_SIZE + 1)}:
            raise UserError(f"the board must be square, with a side from {MIN_SIZE} to {MAX_SIZE}.")
        size = int(sides.pop())
        self.model.caution_for(GameConfig(size=size))
        self._new_game(size)
        self.send("OK")
        with contextlib.suppress(UserError):
            self._prepare()

    def _new_game(self, size: int) -> None:
        if self.clock_is_ours:  # It ran for the last game. A manager's own figure stands.
            self.limits.time_left = None
        self._stones = Stones(size, {})

    def _prepare(self) -> GameConfig:
        size = self.stones.size
        if self.rule is None:
            kind = ", a continuous game," if self.limits.rule in (2, 3, 6) else ""
            raise UserError(
                f"rule {self.limits.rule}{kind} is not supported; use 0 for freestyle, 1 for "
                "standard or 4 for renju."
            )
        game = GameConfig(size=size, rule=self.rule)
        self.model.prepare(game, self.limits.memory, self.limits.thread_num)
        return game

    @contextlib.contextmanager
    def _on_the_clock(self, began: float) -> Iterator[tuple["Searcher | None", Budget]]:
        """Around the answer to a request: the engine if it is ready in time, and its budget."""
        deadline, nodes = began + self.limits.seconds(), self.limits.nodes
        if caution := self.model.caution_for(self._prepare()):
            self._send_once(f"MESSAGE this model {caution}")
        searcher = self.model.searcher(deadline - time.monotonic(), self._reader.asks_to_stop)
        left = deadline - time.monotonic()
        yield searcher, Budget(nodes, left, bool(nodes), saves_time=self.limits.saves_time)
        self.limits.spend(time.monotonic() - began)
        self.clock_is_ours = True

    def _move(self, stones: Stones, lines: int = 0, defending: bool = False) -> None:
        live, stop = self.limits.show_detail > 0, self._reader.asks_to_stop
        began, rule = time.monotonic(), self._prepare().rule
        stones.require_unfinished(rule)
        blocked = self.blocks.now(stones)
        found = self._defences(stones, rule) if defending else None
        # The search then chooses among the defences, if any is left unblocked.
        if found and found.threat and set(found.holding) - set(blocked):
            blocked, lines = [*blocked, *found.losing], len(found.holding)
        messages = Messages(
            self.send, stones, rows_first=self.is_yixin_board, live=live, lines=lines
        )
        if found:
            messages.defences(found)
        # Before any wait for the engine, since this is slow while the other thread compiles.
        action = quick_move(stones.board, stones.player, rule, blocked)
        if self.blocks.lie_ahead(stones):
            self._send_once("MESSAGE a blocked path counts only once its last move is due")
        with self._on_the_clock(began) as (searcher, budget):
            if searcher is None:
                self.send("MESSAGE still warming up, so this move is from threats alone")
            else:
                thought = searcher.think(
                    stones,
                    budget,
                    stop=stop,
                    report=messages.so_far,
                    lines=lines,
                    blocked=blocked,
                    mirrors_once=self.limits.nbestsym > 0,
                )
                if thought.options:
                    messages.final(thought)
                    action = thought.action
                else:  # Black, with only fouls left
                    self.send("MESSAGE no legal move is left")
            if action in blocked:
                self.send("MESSAGE every legal move is blocked, so the blocks are ignored")
            self._stones = stones.placed(action, OURS)
            self.send(stones.format_point(action))

    def _defences(self, stones: Stones, rule: Rule) -> FoundDefences:
        """The prover has half of the move's time, and the search what is left."""
        return find_defences(
            stones.board,
            stones.player,
            rule=rule,
            nodes=self.limits.nodes and PROVER_NODES_A_SIMULATION * self.limits.nodes,
            seconds=min(self.limits.seconds() / 2, DEFAULT_SECONDS),
            stop=self._reader.asks_to_stop,
        )

    def _swap2_board(self, moves: list[int]) -> None:
        if len(moves) not in ANSWERS:
            raise UserError(f"SWAP2BOARD takes 0, 3 or 5 stones, not {len(moves)}.")
        self.send(" ".join(map(self.stones.format_point, self._swap2(moves))) or "SWAP")

    def _swap2_step(self, step: int) -> None:
        """Steps 2 and 3 follow a `yxboard`. If we take White, a `board` asks for our move."""
        if step == 1:
            self._new_game(self.stones.size)
        moves, wanted = list(self.stones.owners), list(ANSWERS)[step - 1]
        if len(moves) != wanted:
            raise UserError(f"yxswap2step{step} needs {wanted} stones, not {len(moves)}.")
        answer = self._swap2(moves)
        if len(answer) > 1:
            for number, move in enumerate(answer, start=len(moves) + 1):
                self.send(f"MESSAGE SWAP2 MOVE{number} {self.stones.format_spaced(move)}")
        else:
            self._stones = self.stones.from_moves(moves, black=THEIRS if answer else OURS)
            self.send(f"MESSAGE SWAP2 SWAP{step - 1} {'NO' if answer else 'YES'}")

    def _swap2(self, moves: list[int]) -> tuple[int, ...]:
        """Our answer, which is also put on the board."""
        stones = self.stones.after(moves)
        with self._on_the_clock(time.monotonic()) as (searcher, budget):
            if searcher is None:
                self.send("MESSAGE still warming up, so this answer is a guess")
                answer = () if moves else natural_stones(np.random.default_rng(), stones.board, 3)
            else:
                answer, value = searcher.swap2(stones, budget, stop=self._reader.asks_to_stop)
                self.send(f"MESSAGE {win_rate(value)} for White")
            # Unless we have taken White, a TURN can follow only if we are Black.
            black = THEIRS if len(answer) == 1 else OURS
            self._stones = stones.from_moves([*moves, *answer], black)
        return answer

    def _soosorv_step(self, step: int, offers: str) -> None:
        if step == 1:
            self._new_game(self.stones.size)
        moves = self._read_moves() if step > 1 else []
        stones = self.stones.after(moves)

        def guess(moves: Sequence[int], share: float) -> Thought:
            after = stones.after(moves)
            return Thought(quick_move(after.board, after.player, "renju"))

        with self._on_the_clock(time.monotonic()) as (searcher, budget):
            search: Search = guess
            if searcher is None:
                self.send("MESSAGE still warming up, so this answer is a guess")
            else:
                search = searcher.with_shared_budget(stones, budget, stop=self._reader.asks_to_stop)
            count = int(offers) if re.fullmatch("[0-9]", offers) else 0
            for words in Soosorv(stones, search).answer(step, moves, count):
                self.send(f"MESSAGE SOOSORV {words}")

    def _show_fouls(self) -> None:
        size, board = self.stones.size, self.stones.with_our_turn().board
        fouls = foul_points(board.reshape(-1).tolist(), size) if self.rule == "renju" else []
        points = sorted(f"{point % size:02}{point // size:02}" for point in fouls)
        self.send(f"FORBID {''.join(points)}.")

    def _read_board(self) -> Stones:
        lines = self._block()  # first, so that an error leaves none of it to be read as commands
        return self.stones.from_lines(lines)

    def _read_moves(self) -> list[int]:
        """Some managers add an owner to each, which means nothing before the colours are taken."""
        return [self.stones.parse_point(",".join(line.split(",")[:2])) for line in self._block()]

    def _block(self) -> list[str]:
        block: list[str] = []
        for line in self._reader:
            if line.upper() == "DONE":
                return block
            block.append(line)
        raise EOFError

    def _send_once(self, line: str) -> None:
        """Yixin-Board repeats its commands at every move."""
        if line not in self._sent:
            self._sent.add(line)
            self.send(line)
