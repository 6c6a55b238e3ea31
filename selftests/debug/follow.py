# SPDX-License-Identifier: GPL-2.0
"""follow.py BRANCHES: check the addresses on standard input, newest first, against the emulator's.

The first is where the thread would go on after its last system call.
"""
import sys

LONGEST_INSTRUCTION = 15
LEAST_STEPS = 10000


def transfers(path):
    """Each (from, to) in user mode. A stay in the kernel is one transfer."""
    left = 0
    for line in open(path):
        source, target = (int(word, 16) for word in line.split()[1:])
        if not target:
            left = source
        elif source or target != left:
            yield source or left, target


addresses = [int(line, 16) for line in sys.stdin]
expected = list(transfers(sys.argv[1]))
taken = 0
for later, earlier in zip(addresses[1:], addresses[2:]):
    if earlier == expected[-1][0] and later == expected[-1][1]:
        expected.pop()
        taken += 1
    elif not 0 < later - earlier <= LONGEST_INSTRUCTION:
        sys.exit(f"{earlier:x} to {later:x}, but the branch was {expected[-1][0]:x} to {expected[-1][1]:x}")
print(f"{len(addresses)} instructions, {taken} branches")
sys.exit(len(addresses) < LEAST_STEPS)
