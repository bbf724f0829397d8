"""What a user's files seem to be for. Each task makes its guesses, and the best one wins."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.tasks.base import AnyTask
from training.tasks.drafting import Evidence, Guess
from training.tasks.registry import TRAINING
from zoo_io.errors import InputError
from zoo_io.tables.table import TABLES
from zoo_io.wording import listed

MOST_COLUMNS_SHOWN = 12


class Guessed(NamedTuple):
    task: AnyTask
    guess: Guess
    unread: Sequence[str] = ()  # the columns of a table that the task would leave out


def guess_task(files: UserFiles, named: AnyTask | None) -> Guessed:
    """Guess the task from the first file. If one is `named`, guess only what that one needs."""
    if files.answers:
        return _guess_from_table(files, [named] if named else list(TRAINING.values()), named)
    for task in TRAINING.values():
        if guess := task.drafting.guess_from_name(files):
            return Guessed(named or task, guess)
    tasks = [named] if named else list(TRAINING.values())
    may_be_a_table = any(task.drafting.reads_tab_separated_text for task in tasks)
    if files.suffix in TABLES or (may_be_a_table and not files.are_paired and files.has_tabs):
        return _guess_from_table(files, tasks, named)
    found = _best(
        (task, guess) for task in tasks for guess in task.drafting.guesses_from_lines(files)
    )
    if found is None:  # Only a named task has no guess. Reading the files will show any fault.
        return Guessed(tasks[0], Guess(Evidence.IF_ASKED, why="lines of text"))
    if found.guess.refusal:
        raise InputError(found.guess.refusal)
    return found


def _best(guesses: Iterable[tuple[AnyTask, Guess]]) -> Guessed | None:
    found = (Guessed(task, guess) for task, guess in guesses)
    return max(found, key=lambda guessed: guessed.guess.evidence, default=None)


def _guess_from_table(files: UserFiles, tasks: Sequence[AnyTask], named: AnyTask | None) -> Guessed:
    table = files.read_table()
    columns = TableColumns(table, files.answers)
    if table.delimiter is not None and columns.seems_headless():
        first_row = ", ".join(repr(name[:40]) for name in table.header[:3])
        raise InputError(
            f"{table.path} seems to have no header: its first row ({first_row}) looks like the "
            "others. Add a header that names the columns, such as `text` and `label`."
        )
    kinds = [f"{' '.join(column.name.split())} ({column.kind})" for column in columns.all]
    seen = listed("column", kinds, MOST_COLUMNS_SHOWN)
    found = _best(
        (task, guess)
        for task in tasks
        for guess in task.drafting.guesses_from_table(columns)
        if (named or guess.evidence > Evidence.IF_ASKED) and (guess.answers or not files.answers)
    )
    repeated = [name for name in table.header if name.strip() and len(table.places(name)) > 1]
    if repeated and (found is None or (not named and found.guess.evidence == Evidence.TEXT_ALONE)):
        raise InputError(f"{table.path} has several columns named '{repeated[0]}'. Rename them.")
    if found is None and (objects := columns.of_kind("object")):
        raise InputError(
            f"{table.path}: '{objects[0].name}' holds objects, such as {objects[0].cells[0][:60]}. "
            "Give each of their keys a column of its own."
        )
    if found is None:
        raise InputError(
            f"{table.path}, with the {seen}, does not fit {named.name if named else 'any task'}. "
            "It needs a text with a label or a number, two texts, or times and numbers. Or write "
            "a recipe by hand: with `columns.record`, a model writes text from a row's fields."
        )
    if found.guess.refusal:
        raise InputError(f"{table.path}: {found.guess.refusal}")
    read = {
        name
        for names in found.guess.data["columns"].values()
        for name in ([names] if isinstance(names, str) else names)
    }
    present = [column.name for column in columns.all if column.name.strip() or column.distinct]
    unread = [name for name in dict.fromkeys([*present, *repeated]) if name not in read]
    return Guessed(found.task, found.guess._replace(why=f"the {seen}"), unread)
