"""`python -m myna` is the `myna` command."""

from _myna_command import main

if __name__ == "__main__":
    main()
