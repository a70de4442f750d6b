"""Label, teach, evaluate. Each step keeps its result in the run's folder, and is done once."""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.tournament import Match
from azjax.config.settings import GameConfig
from azjax.engines.players import Player, RandomPlayer
from azjax.games.amazons import Amazons
from azjax.recipes.amazons.learning import label_games, teach
from azjax.recipes.amazons.players import student_player
from azjax.recipes.amazons.settings import MARKER, AmazonsSettings, StudentOptions
from azjax.recipes.amazons.teachers import Teacher
from azjax.storage import folders
from azjax.storage.catalogue import MAIN, ModelSpec, read_spec
from azjax.storage.model import save_model
from azjax.version import WRITTEN_BY
from azjax.wording import counted

# The hybrid's opponents, and both sides' nodes.
MATCHES = (
    ("teacher", 30),
    ("teacher", 50),
    *((part, nodes) for part in ("uct-ae", "sgga", "gat") for nodes in (20, 30)),
    ("random", 50),
    ("greedy", 50),
)
ALIKE = 3  # distinct labels


@dataclasses.dataclass
class Pipeline:
    """Takes the steps whose results `folder` does not hold yet.

    Args:
        say: shows a line of text.
        progress: from a task's name, to a function that is told the share done.
    """

    folder: Path
    settings: AmazonsSettings
    teacher: Teacher
    say: Callable[[str], None]
    progress: Callable[[str], contextlib.AbstractContextManager[Callable[[float], None]]]

    def run(self, games: int) -> None:
        stamp = folders.work_stamp("amazons") | {"settings": self.settings.model_dump()}
        folders.write_json(self.folder / MARKER, stamp)
        if not self._model.exists():
            self._teach()
        card = read_spec(self._model).card
        self.say(
            f"{counted(card['labels'], 'label')} ({card['teacher']}); "
            f"{counted(card['unusable'], 'reply', 'replies')} of no use. "
            f"Correlation with the heuristic: {card['correlation_with_heuristic']}."
        )
        if card["distinct"] <= ALIKE:
            self.say(
                "Warning: the teacher's labels are all alike, so the student has learnt nothing."
            )
        for opponent, nodes in MATCHES if games else ():
            self._match(opponent, nodes, games)

    @property
    def _model(self) -> Path:
        return self.folder / "model"

    def _teach(self) -> None:
        if (results := self.folder / "results.json").exists():
            place = folders.set_aside(self.folder, [results])
            self.say(f"The last student's results are now in {place}.")
        self.say("Labelling...")
        with self.progress("labelling") as tick:
            labels = label_games(self.settings, self.teacher, tick)
        self.say("Training...")
        student, curves = teach(self.settings, labels)
        card = labels.summary() | {
            "teacher": self.settings.teacher.description,
            "settings": self.settings.model_dump(),
            "losses": curves,
            **WRITTEN_BY,
        }
        spec = ModelSpec(
            kind="amazons", game=GameConfig(name="amazons", size=self.settings.size), card=card
        )
        save_model(self._model, spec, {MAIN: student})

    def _match(self, opponent: str, nodes: int, games: int) -> None:
        game, name = Amazons(self.settings.size), f"{opponent} at {nodes} nodes"
        path, endpoint = self.folder / "results.json", self.teacher.endpoint
        results = folders.read_json(path) if path.exists() else {}
        if results.get(name, {}).get("games") != games:
            requests = games * nodes * game.max_steps // 6 if opponent == "teacher" else 0
            if endpoint and requests > endpoint.max_requests - endpoint.requests:
                self.say(f"Against {name}: not played, since it could take {requests:,} requests.")
                return
            players = self._player("hybrid", nodes), self._player(opponent, nodes)
            openings = varied_openings(game, games // 2, self.settings.seed)
            with self.progress(f"against {name}") as tick:
                played = play_match(game, players, openings, self.settings.seed, tick=tick)
            results[name] = Match(("hybrid", opponent), played).summary()
            folders.write_json(path, results)
        score, (low, high) = results[name]["score"], results[name]["score_interval"]
        self.say(f"Against {name}: {score:.1%} ({low:.1%} to {high:.1%}) in {games} games.")

    def _player(self, variant: Any, nodes: int) -> Player:
        if variant == "random":
            return RandomPlayer()
        paid = self.teacher if self.teacher.endpoint else None
        options = StudentOptions(variant=variant)
        if variant != "greedy":
            options = StudentOptions(variant=variant, nodes=nodes)
        return student_player(self._model, options, paid)
