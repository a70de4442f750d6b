"""The brain's process: its arguments, its standard streams, and `--warm`."""

import argparse
import gc
import os
import sys

from azjax.config.files import validate
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.interfaces.gomocup.background import BackgroundModel
from azjax.interfaces.gomocup.limits import GOMOCUP_BYTES, EngineConfig, return_large_blocks
from azjax.interfaces.gomocup.protocol import FLAGS, Brain
from azjax.models.fitting import fitted_to
from azjax.storage.catalogue import find_model, named_or_shipped, trusted_spec
from azjax.storage.exporting import remove_unpacked
from azjax.wording import counted

GOMOCUP_GAMES = [(15, "freestyle"), (20, "freestyle"), (15, "standard"), (15, "renju")]


def main() -> None:
    # A GPU suits large batches, not one position, and another program may need its memory.
    # JAX reads this when it is imported, which is later.
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
    parser = argparse.ArgumentParser("pbrain-azjax", description="Play by the Gomocup protocol.")
    parser.add_argument(
        "--model",
        default=os.environ.get("AZJAX_MODEL") or None,
        help="a model or a run; by default AZJAX_MODEL, or else the shipped one for the rule",
    )
    parser.add_argument("--trust", action="store_true", help="import the code that it names")
    warming = parser.add_argument_group("before a tournament")
    warming.add_argument(
        "--warm", action="store_true", help="compile Gomocup's four games for later launches"
    )
    warming.add_argument("--size", type=int, help="or only the game of this size")
    warming.add_argument("--rule", help="and this rule: freestyle, standard or renju")
    warming.add_argument("--memory", type=int, help="the limit in MB, or 0; by default, 350")
    warming.add_argument("--cores", type=int, help="the thread_num; by default, both 1 and all")
    arguments = parser.parse_args()
    if min(arguments.memory or 0, arguments.cores or 0) < 0:
        parser.error("--memory and --cores cannot be negative.")
    elif arguments.warm:
        _warm(arguments)
    elif any(getattr(arguments, name) is not None for name in ("size", "rule", "memory", "cores")):
        parser.error(
            "--size, --rule, --memory and --cores go with --warm; a manager sets the rest."
        )
    else:
        _serve(arguments)


def _warm(arguments: argparse.Namespace) -> None:
    """Compiles and stores the engines that are missing, with a line about each."""
    try:
        models = _models_to_warm(arguments)
        from azjax.interfaces.gomocup import warm_engine
        from azjax.models import stored_engine

        if not stored_engine.can_be_stored(
            trusted_spec(next(iter(models.values())), arguments.trust)
        ):
            raise UserError(
                f"{arguments.model} names code of its own, which cannot be stored; play one game "
                "with it instead, to cache what can be."
            )
        warm_engine.start_jax()
        for config, model in models.items():
            engine = find_model(model), config.game, warm_engine.shape_of(config)
            path = stored_engine.cache_path(*engine)
            if not stored_engine.read_compiled(path):
                stored_engine.write_compiled(stored_engine.compile_engine(*engine), path)
            game = f"{config.game.rule} {config.game.size}x{config.game.size}"
            cores = counted(config.cores, "core")
            print(f"Ready for {game} on {cores}, {config.nodes:,} nodes: {path}", flush=True)
    except UserError as error:
        sys.exit(f"Error: {error.worded(FLAGS.get)}")
    except OSError as error:
        advice = "set JAX_COMPILATION_CACHE_DIR to another folder"
        sys.exit(f"Error: cannot write {error.filename}: {error.strerror}; {advice}.")
    except KeyboardInterrupt:
        sys.exit("Stopped; run the same command again to finish.")


def _models_to_warm(arguments: argparse.Namespace) -> dict[EngineConfig, str]:
    """The name of the model for each engine that the arguments ask for."""
    memory = GOMOCUP_BYTES if arguments.memory is None else arguments.memory * 2**20
    games, models = GOMOCUP_GAMES, {}
    if arguments.size is not None or arguments.rule:
        games = [(15 if arguments.size is None else arguments.size, arguments.rule or "freestyle")]
    for size, rule in games:
        game = validate(GameConfig, {"size": size, "rule": rule})
        model = named_or_shipped(arguments.model, game.rule)
        spec = trusted_spec(model, arguments.trust)
        for threads in [arguments.cores] if arguments.cores else [0, 1]:
            models[EngineConfig.fitting(fitted_to(game, spec), memory, threads)] = model
    return models


def _serve(arguments: argparse.Namespace) -> None:
    # Piskvork forfeits a brain for one stray line, and native libraries write past `sys.stderr`.
    replies = os.fdopen(os.dup(1), "w", encoding="ascii", errors="backslashreplace", newline="\n")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    # Full collections over JAX's many objects slow the start, and hold up replies meanwhile.
    gc.set_threshold(20_000, 10, 1000)
    # A quick move gives way to the loading thread dozens of times, and waits this long each time.
    sys.setswitchinterval(0.0005)
    return_large_blocks()
    model = BackgroundModel(arguments.model, arguments.trust)
    brain = Brain(model, lambda line: print(line, file=replies, flush=True))
    try:
        # It is never closed, since that would wait for the thread that reads it.
        brain.serve(os.fdopen(0, encoding="utf-8-sig", errors="replace"))
    finally:
        remove_unpacked()
        # A normal exit would wait for a compilation in the other thread.
        os._exit(0)
