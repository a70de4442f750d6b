"""The `azjax` script, and `python -m azjax`."""

import signal


def main() -> None:
    # Until the commands have loaded there is nothing to save, and so no need for a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from azjax.interfaces.cli import main

    main.main()


if __name__ == "__main__":
    main()
