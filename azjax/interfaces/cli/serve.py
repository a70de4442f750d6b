"""`azjax serve`."""

import socket
from typing import Annotated

import typer

from azjax.drawing.text import printable
from azjax.errors import UserError, require_extra
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import start_jax
from azjax.models.fitting import require_gomoku
from azjax.storage.catalogue import MODEL_FOR_RULE, named_or_shipped, trusted_spec


def serve(
    model: options.Model = None,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets anyone on the network in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8080,
    trust: options.Trust = False,
    cores: options.Cores = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(help="A proxy's name to answer to, beside localhost. Repeat it; * is any."),
    ] = None,
) -> None:
    """Play and analyse in the browser."""
    for module in ("fastapi", "uvicorn"):
        require_extra(module, "web")
    usual = named_or_shipped(model)
    require_gomoku(trusted_spec(usual, trust), "the web board")
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        # Bound now, so that a port in use is reported before the wait for JAX.
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"cannot listen on {shown}:{port} ({error.strerror}); choose another --host or --port."
        ) from None
    # asyncio does this only for the sockets that it makes; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print("Loading the model...", flush=True)
    start_jax(cores)
    from azjax.interfaces.web.app import Server, create_app
    from azjax.interfaces.web.hosts import ANY, is_loopback
    from azjax.models.model import load_model

    address = printable(f"http://{shown}:{listener.getsockname()[1]}")
    is_private = is_loopback(listener.getsockname()[0])
    other_rules = MODEL_FOR_RULE.keys() - {"freestyle"} if model is None else ()
    app = create_app(
        load_model(usual, trust),
        by_rule={rule: load_model(named_or_shipped(None, rule)) for rule in other_rules},
        ready=lambda: print(f"Open {address} (Ctrl-C stops).", flush=True),
        hosts=[shown, *(allow_host or ())] if is_private or allow_host else [ANY],
    )
    Server(app).run([listener])
