"""Run the command line with ``python -m offby``."""

from offby.cli import main

if __name__ == "__main__":
    main()
