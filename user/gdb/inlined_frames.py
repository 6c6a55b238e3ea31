# SPDX-License-Identifier: GPL-2.0
"""A frame filter for gdb, which makes no frames for inlined functions while it replays.

It names such a frame after the innermost function. This adds the functions around that one.
"""
from typing import Any, Iterable, Iterator

import gdb

MAX_FRAMES = 256


def name_of(symbol: Any) -> str:
    """Without the parameters, which gdb prints itself."""
    name = str(symbol.print_name)
    depth = 0
    for index in range(name.rfind(")"), 0, -1):
        depth += {")": 1, "(": -1}.get(name[index], 0)
        if not depth:
            return name[:index]
    return name


class EnclosingFunction:
    """A frame decorator for the function that holds the inlined call of another."""

    def __init__(self, frame: Any, symbol: Any, inlined: Any) -> None:
        self.frame = frame
        self.symbol = symbol
        self.inlined = inlined

    def inferior_frame(self) -> Any:
        return self.frame

    def function(self) -> str:
        return "    inlined in " + name_of(self.symbol)

    # The symbol of an inlined copy has the place of its call.
    def filename(self) -> str:
        return str(self.inlined.symtab.filename)

    def line(self) -> int:
        return int(self.inlined.line)

    def address(self) -> None:
        return None

    def elided(self) -> None:
        return None

    def frame_args(self) -> None:
        return None

    def frame_locals(self) -> None:
        return None


def functions_of(frame: Any) -> Iterator[Any]:
    """The innermost comes first."""
    try:
        block = frame.block() if frame.type() != gdb.INLINE_FRAME else None
    except RuntimeError:
        return
    while block:
        if block.function:
            yield block.function
        block = block.superblock


class InlinedFrames:
    name = "rtit-inlined"
    priority = 1

    @property
    def enabled(self) -> bool:
        """gdb prints frames better without any filter."""
        try:
            frame = gdb.newest_frame()
            for _ in range(MAX_FRAMES):
                if not frame or len(list(functions_of(frame))) > 1:
                    return bool(frame)
                frame = frame.older()
        except gdb.error:
            pass
        return False

    def filter(self, decorators: Iterable[Any]) -> Iterator[Any]:
        for decorator in decorators:
            frame = decorator.inferior_frame()
            symbols = list(functions_of(frame))
            name = name_of(symbols[0]) if symbols else frame.name() or "??"
            decorator.function = lambda name=name: name
            yield decorator
            for inlined, symbol in zip(symbols, symbols[1:]):
                yield EnclosingFunction(frame, symbol, inlined)


gdb.frame_filters[InlinedFrames.name] = InlinedFrames()
