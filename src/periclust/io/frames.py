"""A simulation's frame as a table, whose coordinates lie in the file's cell."""

from pathlib import Path

from periclust.io.arrays import ArrayTable
from periclust.io.cycles import Cycle
from periclust.io.simulation import read_frame


def frame_table(path: Path, number: int | None, select: str | None) -> ArrayTable:
    frame = read_frame(path, number, select)
    table = ArrayTable(frame.columns)
    table.notes, table.cell_caveat, table.bonds = frame.notes, frame.cell_caveat, frame.bonds
    table.positions = [table.names.index(name) for name in frame.coordinates]
    if frame.box is None:
        return table
    cell = frame.box.resolve(len(table.positions))
    if cell.vectors is not None:
        table.box = frame.box
        return table
    # In a rectangular cell each axis wraps by itself, so any of them may be chosen.
    for axis in cell.periodic.nonzero()[0]:
        name, cycle = frame.coordinates[axis], Cycle(float(cell.low[axis]), float(cell.high[axis]))
        # A dump may also have it unwrapped, or as a fraction of the cell.
        forms = {name: cycle, f"{name}u": cycle, f"{name}s": Cycle(0, 1), f"{name}su": Cycle(0, 1)}
        for form in forms.keys() & frame.columns.keys():
            table.facts[table.names.index(form)].cycle = forms[form]
    return table
