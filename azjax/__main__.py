"""`python -m azjax`."""

from azjax.interfaces.cli.main import main

if __name__ == "__main__":
    main()
