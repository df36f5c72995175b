"""Where a reader stands: what is done, what is next, and when the washout lets it be read."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from ProstateCADLib.errors import InputError
from ProstateCADLib.review.reader_study.design import Mode
from ProstateCADLib.review.reader_study.folder import Read, StudyFolder

State = Literal["submitted", "started", "ready", "washout", "later"]


@dataclass(frozen=True)
class Entry:
    session: int
    position: int
    """Within the session. Readers see this and not the code, which they could remember."""
    mode: Mode
    code: str
    state: State
    """Only the first that is not submitted can be "started", "ready" or "washout"."""
    opens_at: datetime | None
    read: Read | None


def now() -> datetime:
    return datetime.now(UTC)


def worklist(study: StudyFolder, reader: str) -> list[Entry]:
    """In the order of reading. The washout runs for each case, from the reader's last submission of it."""
    entries, last_seen, reached = [], dict[str, datetime](), False
    for session, sitting in enumerate(study.sessions(reader), 1):
        for position, code in enumerate(sitting.cases, 1):
            read = study.read(reader, session, code)
            opens_at = last_seen[code] + timedelta(days=study.card.washout_days) if code in last_seen else None
            state: State = "later"
            if read and read.submitted_at:
                state, last_seen[code] = "submitted", _moment(read, str(study.read_file(reader, session, code)))
            elif not reached:
                waits = opens_at and study.card.washout_days and opens_at > now()
                state, reached = "started" if read else "washout" if waits else "ready", True
            entries.append(Entry(session, position, sitting.mode, code, state, opens_at, read))
    return entries


def next_entry(entries: list[Entry]) -> Entry | None:
    return next((entry for entry in entries if entry.state != "submitted"), None)


def _moment(read: Read, name: str) -> datetime:
    try:
        return datetime.fromisoformat(read.submitted_at).astimezone(UTC)
    except ValueError as error:
        raise InputError(f"{name} is damaged: its time of submission is no time. Restore a copy.") from error
