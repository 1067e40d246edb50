"""Presses Tab in real shells, which must find Myna's completion by themselves. .ci/deb runs it."""

import os
import pty
import select
import subprocess
import sys
import tempfile
from pathlib import Path

# Each shell, and the line that turns its completion on.
SHELLS = {
    "bash --norc": "source /usr/share/bash-completion/bash_completion",
    "zsh --no-rcs": "autoload compinit; compinit -D",
    "fish --private": "",
}

# What is typed after "myna", and the arguments that Tab makes of it.
CASES = {
    "transc\t": "transcribe",
    "models pu\t": "models|pull",
    "transcribe --word-t\t": "transcribe|--word-timestamps",
    "transcribe --speakers ch\t": "transcribe|--speakers|channels",
    "transcribe --speakers=tu\t": "transcribe|--speakers=turns",
    "transcribe -m distil-sm\tmy\t": "transcribe|-m|distil-small.en|my talk.wav",
    "transcribe --output=my\t": "transcribe|--output=my talk.wav",
    "transcribe --beam-size my\t": "transcribe|--beam-size|my",
}


def completed(shell: str, folder: Path) -> list[str]:
    """Types each case, and then turns the line into a call of `record`."""
    (folder / "my talk.wav").touch()
    record = folder / "record"
    record.write_text('#!/bin/sh\nshift; IFS="|"; echo "$*" >>lines\n')
    record.chmod(0o755)
    keys = [SHELLS[shell], *(f"myna {typed}\x01./record " for typed in CASES), "exit"]

    terminal, device = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm", "LANG": "C.UTF-8"}
    command = ["setsid", "--ctty", "--wait", *shell.split()]
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, cwd=folder, env=environment) as process:
        for line in keys:
            wait_for_prompt(terminal)
            os.write(terminal, f"{line}\r".encode())
        process.wait(timeout=60)
    return (folder / "lines").read_text().splitlines()


def wait_for_prompt(terminal: int) -> None:
    """All three shells turn bracketed paste on when they start to read a line."""
    shown = b""
    while b"\x1b[?2004h" not in shown:
        if not select.select([terminal], [], [], 60)[0]:
            os.close(terminal)
            sys.exit(f"no prompt came after {shown!r}")
        shown += os.read(terminal, 65536)


def main() -> None:
    for shell in SHELLS:
        with tempfile.TemporaryDirectory() as folder:
            lines = completed(shell, Path(folder))
        if lines != list(CASES.values()):
            sys.exit(f"{shell}: expected {list(CASES.values())}, found {lines}")
        print(f"{shell}: {len(lines)} lines completed")


if __name__ == "__main__":
    main()
