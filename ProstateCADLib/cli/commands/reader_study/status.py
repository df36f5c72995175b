"""Show how far each reader has come. It needs no key."""

import argparse
import json
from itertools import groupby
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="FOLDER", help="the readers' folder")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.review.reader_study.folder import StudyFolder
    from ProstateCADLib.review.reader_study.worklist import next_entry, worklist

    study, rows, lines = StudyFolder.open(options.study), [], []
    width = max(map(len, study.readers))
    for reader in study.readers:
        for session, group in groupby(worklist(study, reader), lambda entry: entry.session):
            entries = list(group)
            mode, done, due = entries[0].mode, sum(e.state == "submitted" for e in entries), next_entry(entries)
            state = due.state if due else "finished"
            until = due.opens_at.astimezone() if due and due.opens_at and state == "washout" else None
            counts = {"submitted": done, "cases": len(entries), "state": state, "until": until and until.isoformat()}
            rows.append({"reader": reader, "session": session, "mode": mode, **counts})
            text = f"washout until {until:%Y-%m-%d %H:%M}" if until else state
            lines.append(f"{reader:{width}}  session {session}  {mode:13}  {done:3} of {len(entries):<3}  {text}")
    print(json.dumps({"sessions": rows}, indent=2) if options.json else "\n".join(lines))
