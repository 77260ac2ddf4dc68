"""Moving the channels that only the scene knows: user channels, and those that happen to be live."""

from pipeline.scheduler.state import Frame, RowMoves
from vsl.lanes import Int16, count


def copy_rows(moves: RowMoves, source: Frame, target: Frame) -> None:
    for index in count(0, moves.length):
        move = moves.items[index]
        target.pointer.offset(move.target).store(Int16, source.pointer.offset(move.source).load(Int16))


def fill_rows(moves: RowMoves, target: Frame, zero: bool = False) -> None:
    for index in count(0, moves.length):
        move = moves.items[index]
        target.pointer.offset(move.target).store(Int16, 0 if zero else move.source)
