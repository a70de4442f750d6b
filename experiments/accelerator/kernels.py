"""The kernels of a compiled program, and the bytes that they move, read from XLA's text."""

import math
import re
from typing import NamedTuple

INSTRUCTION = re.compile(r"\s+(ROOT )?%(\S+) = (.*?) ([a-z][a-z-]*)\((.*?)\)(, .*)?$")
ARRAY = re.compile(r"\b(pred|[a-z]+(\d+))\[([\d,]*)\]")
CONTROL = {"while", "conditional", "call"}
# These only name memory.
FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "partition-id"}
# Each changes a part of its first operand in place. The new part is the operand at this index.
IN_PLACE = {"dynamic-update-slice": 1, "scatter": 2}
READS_A_PART = {"gather", "dynamic-slice", "slice"}


class Instruction(NamedTuple):
    name: str
    shape: str
    operation: str
    operands: list[str]
    attributes: str

    @property
    def size(self):
        return sum(
            math.prod(map(int, filter(None, sides.split(",")))) * int(bits or 8) // 8
            for _, bits, sides in ARRAY.findall(self.shape)
        )

    @property
    def called(self):
        """The names of the computations that it runs."""
        return re.findall(
            r"%([\w.-]+)", re.sub(r"control-predecessors=\{.*?\}", "", self.attributes)
        )


class Kernel(NamedTuple):
    instruction: Instruction
    loops: tuple[str, ...]  # the loops and branches that it lies in, outermost first
    read: int
    written: int
    is_copy: bool


class Program:
    def __init__(self, text):
        self.computations = {}
        for line in text.splitlines():
            if header := re.match(r"(ENTRY )?%(\S+) \(.*\{$", line):
                body = self.computations["ENTRY" if header[1] else header[2]] = {}
            elif parts := INSTRUCTION.match(re.sub(r"/\*.*?\*/", "", line)):
                _, name, shape, operation, operands, attributes = parts.groups("")
                operands = re.findall(r"%([\w.-]+)", operands) or [operands]
                body[name] = Instruction(name, shape, operation, operands, attributes)

    def kernels(self, computation="ENTRY", loops=()):
        """Each once, however often its loop runs."""
        body = self.computations[computation]
        for instruction in body.values():
            if instruction.operation in CONTROL:
                for name in instruction.called:
                    yield from self.kernels(name, (*loops, instruction.name))
            elif instruction.operation not in FREE and not instruction.operation.endswith("-done"):
                yield self._kernel(instruction, body, loops)

    def waits_for_the_host(self, name):
        """Whether this loop or branch does: any but a loop whose number of turns XLA knows."""
        (control,) = (body[name] for body in self.computations.values() if name in body)
        return control.operation != "call" and "known_trip_count" not in control.attributes

    def turns(self, name):
        """Of a loop, if XLA knows them; or else 1."""
        (control,) = (body[name] for body in self.computations.values() if name in body)
        known = re.search(r'"known_trip_count":\{"n":"(\d+)"', control.attributes)
        return int(known[1]) if known else 1

    def _kernel(self, instruction, body, loops):
        if instruction.operation == "fusion":
            body = self.computations[instruction.called[0]]
            *_, root = body.values()
            inputs = [part for part in body.values() if part.operation == "parameter"]
        else:
            root = instruction
            inputs = [body[name] for name in instruction.operands if name in body]
            body = {part.name: part for part in [*inputs, root]}
        read = sum(min(part.size, _bytes_used(part, body)) for part in inputs)
        written = _bytes_written(root, body)
        if instruction.operation == "custom-call":  # Its last result is a library's scratch space.
            written -= sum(map(int, re.findall(r"s8\[(\d+)\]\{0\}\)$", instruction.shape)))
        return Kernel(instruction, loops, read, written, root.operation.startswith("copy"))


def _bytes_used(array, body):
    """How much of an array its users read."""
    total = 0
    for user in (part for part in body.values() if array.name in part.operands):
        is_first = user.operands[0] == array.name
        if user.operation == "bitcast":
            total += _bytes_used(user, body) or array.size
        elif is_first and user.operation in READS_A_PART:
            total += user.size
        elif is_first and user.operation in IN_PLACE:
            total += _bytes_written(user, body)
        else:
            total += array.size
    return total


def _bytes_written(root, body):
    if root.operation in ("tuple", "bitcast"):
        return sum(_bytes_written(body[name], body) for name in root.operands)
    if root.operation in IN_PLACE:
        return body[root.operands[IN_PLACE[root.operation]]].size
    return root.size
