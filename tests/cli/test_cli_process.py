"""Standard streams, signals and process-wide state."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys

from cli_support import FAITHFUL_PATH, FAITHFUL_TEXT
from l1density._cli import main
from l1density._tabular.database import Database

COMMAND = sys.executable, "-m", "l1density"


def test_standard_input_with_terminal_stderr():
    leader, follower = pty.openpty()
    command = [*COMMAND, "fit", "-", "--column", "waiting", "--json"]
    output = subprocess.check_output(command, input=FAITHFUL_TEXT, text=True, stderr=follower)
    os.close(follower)
    os.close(leader)
    assert json.loads(output)["n"] == 272


def test_closed_pipe_exits_with_141_and_no_message():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [*COMMAND, "estimate", FAITHFUL_PATH, "--column", "waiting"]
    process = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, check=False)
    os.close(write_end)
    assert (process.returncode, process.stderr) == (141, b"")


def test_main_leaves_process_state_unchanged(monkeypatch):
    stdin = io.TextIOWrapper(io.BytesIO("größe\n1.5\n2.5\n".encode()))
    stdout = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdin", stdin)
    monkeypatch.setattr(sys, "stdout", stdout)
    field_size_limit = csv.field_size_limit()
    assert main(["estimate", "-"]) == 0
    assert rb"gr\xf6\xdfe" in stdout.buffer.getvalue()
    assert (stdout.errors, stdin.closed) == ("strict", False)
    assert csv.field_size_limit() == field_size_limit


def test_keyboard_interrupt_in_a_query_exits_with_130(monkeypatch):
    def run_long_query(database, *args, **kwargs):
        relation = database.connection.sql("SELECT sum(hash(range)) FROM range(10_000_000_000)")
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        relation.fetchnumpy()

    monkeypatch.setattr(Database, "load_csv", run_long_query)
    previous_handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        assert main(["estimate", str(FAITHFUL_PATH), "--column", "waiting"]) == 130
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
