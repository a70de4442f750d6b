"""A Gomocup engine that plays the first empty point. `scripted_engine.py HABIT LOG`."""

import os
import pathlib
import subprocess
import sys
import time

habit, log = sys.argv[1], pathlib.Path(sys.argv[2])
size, taken = 0, set()


def record(line):
    with log.open("a") as file:
        file.write(line + "\n")


def say(line):
    sys.stdout.write(line + ("\r" if habit == "chatty" else "\n"))
    sys.stdout.flush()


def move():
    first_time = log.read_text().count("PID") == 1
    if habit == "crashes" or (habit == "crashes-once" and first_time):
        sys.exit(1)
    if habit == "hangs":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        record(f"PID {child.pid}")
        time.sleep(100)
    if habit == "slow":
        time.sleep(1.5)
    if habit == "chatty":
        for line in ("MESSAGE 3,3", "DEBUG 4,4", "", "thinking..."):
            say(line)
    point = next((x, y) for y in range(size) for x in range(size) if (x, y) not in taken)
    point = min(taken) if habit == "illegal" and taken else point
    if habit in ("suggests", "only-suggests"):
        say("SUGGEST {},{}".format(*point))
        return
    taken.add(point)
    say({"errs": "ERROR no idea", "off-board": "15,0"}.get(habit, "{},{}".format(*point)))


def swap2():
    """It opens along the bottom row, and adds two stones there. Of five, it takes Black."""
    answers = {0: "0,14 5,14 10,14", 3: "2,13  7,13", 5: "SWAP"}
    say({"chatty": "UNKNOWN", "illegal": "1,1 1,1 2,2"}.get(habit, answers[len(taken)]))


record(f"PID {os.getpid()}")
block = None
for line in sys.stdin:
    record(line.strip())
    word, _, argument = line.strip().partition(" ")
    if word == "RESTART" and habit == "chatty":
        say("UNKNOWN")
    elif word in ("START", "RESTART"):
        size, taken = int(argument or size), set()
        say("ERROR unsupported size" if habit == "refuses" else "OK")
    elif word in ("TURN", "PLAY") or word[0].isdigit():
        taken.add(tuple(map(int, (argument or word).split(",")[:2])))
    if habit == "wants-owners" and word[0].isdigit() and word.count(",") == 1:
        say("ERROR no owner")
    if word in ("BOARD", "SWAP2BOARD"):
        block = word
    if word == "DONE" and block == "SWAP2BOARD":
        swap2()
    elif word in ("BEGIN", "TURN", "DONE"):
        move()
    if word == "PLAY":
        say(f"SUGGEST {argument}" if habit == "only-suggests" else argument)
    if word == "END":
        break
