"""A GTP engine that fills the top row as Black, or the bottom one as White, and then passes.

`scripted_gtp.py HABIT LOG`.
"""

import os
import pathlib
import sys
import time

habit, log = sys.argv[1], pathlib.Path(sys.argv[2])
WRONG_MOVES = {"illegal": "E5", "off-board": "T19", "babbles": "no idea", "resigns": "Resign"}
taken = set()


def record(line):
    with log.open("a") as file:
        file.write(line + "\n")


def move(colour):
    if habit == "crashes" or (habit == "crashes-once" and log.read_text().count("PID") == 1):
        sys.exit(1)
    if habit == "hangs":
        time.sleep(100)
    row = [f"{column}{9 if colour == 'b' else 1}" for column in "ABCDEFGHJ"]
    point = next((point for point in row if point not in taken), "PASS")
    taken.add(point)
    return WRONG_MOVES.get(habit, point)


record(f"PID {os.getpid()}")
if habit == "chatty":
    print("Welcome!\n==========")
for line in sys.stdin:
    record(line.strip())
    command, *arguments = line.split()
    reply = f"= {move(arguments[0])}" if command == "genmove" else "="
    if command == "clear_board":
        taken.clear()
    if command == "play":
        taken.add(arguments[1])
    if (habit, command) in (("refuses", "boardsize"), ("chatty", "time_settings")):
        reply = "? unacceptable"
    if command.startswith("azjax-"):
        reply = "? unknown command"
    print(reply, end="\r\n\r\n" if habit == "chatty" else "\n\n", flush=True)
    if command == "quit":
        break
