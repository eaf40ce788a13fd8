"""`--save`: a command's fit, with all that its table needed to be read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from periclust.cli.in_memory import InMemory
from periclust.models.files import write_model
from periclust.models.methods import model_of, renumbered
from periclust.models.model import Column

if TYPE_CHECKING:
    from periclust.cli.job import Job


def save_model(
    job: "Job", method: str, state: Mapping[str, Any], options: Mapping[str, Any]
) -> None:
    points, data, given = job.points, job.data, job.data.pick.reading
    reading = {
        name: getattr(given, name) for name in ("decimal", "day_first", "timezone", "keep_codes")
    }
    if isinstance(data, InMemory) and given.day_first is None:
        reading["day_first"] = data.table.day_first

    def column(name: str, index: int, cycle: Any, in_seconds: bool = False) -> Column:
        codes = [*_codes_on_workers(name, given.na or ())]
        if isinstance(data, InMemory):
            facts, spelling = data.table.facts[index], job.others.spelling
            codes = [*spelling.for_column(data.table, index).na, *facts.codes, *facts.found_codes]
        return Column(
            name, cycle and cycle.as_axis, seconds=in_seconds, missing=[*dict.fromkeys(codes)]
        )

    columns = [*map(column, points.names, points.columns, points.cycles)]
    columns += [
        column(gate.name, gate.column, gate.cycle, gate.in_seconds) for gate in points.gates
    ]
    left_out = "n_jobs", "within", "sample_weight", "p"
    parameters = {name: value for name, value in options.items() if name not in left_out}
    reading = {name: value for name, value in reading.items() if value is not None}
    model = model_of(method, state, columns, parameters, reading)
    assert job.results.save is not None
    write_model(model if job.order is None else renumbered(model, job.order), job.results.save)


def _codes_on_workers(name: str, texts: Any) -> list[str]:
    parts = (text.rpartition("=") for text in texts)
    return [code for column, _, code in parts if column.lower() in ("", name.lower())]
