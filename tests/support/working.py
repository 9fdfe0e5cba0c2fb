"""A session whose log and journal grow together, turn by turn."""

import json
import time

from tests.support.logs import Log, all_text, pieces, read_log, stored_logs

REMOTE = "../origin.git"


class Worked:
    def __init__(self, clone, title="Fix the login", log=None):
        self.clone = clone
        self.log = log or Log(clone.root, title)
        self.id = self.log.id

    @classmethod
    def going_on(cls, clone, session_id):
        """A copy that the product has made. `track` counts from 1, so its earlier turns are padded."""
        log = Log(title=None)
        header, log.events = read_log(stored_logs(clone.home)[session_id])
        log.header = {key: value for key, value in header.items() if key != "type"}
        log.turn = sum(event["type"] == "turn/start" for event in log.events)
        for _ in range(log.turn):
            clone.agent(session_id)
        return cls(clone, log=log)

    def _store(self, count):
        for event in self.log.events[count:]:
            event["time"] = int(time.time() * 1000)
        self.log.store(self.clone.home)

    def turn(self, prompt, script="", *, tool=None, ends=True):
        count = len(self.log.events)
        self.log.user(prompt)
        if tool:
            self.log.tool(*tool)
        self._store(count)
        result = self.clone.agent(self.id, script)
        if ends:
            self.end(f"Done with {prompt}")
        return result

    def end(self, answer):
        count = len(self.log.events)
        self.log.assistant(pieces(answer)).add("turn/end", {"turn": self.log.turn})
        self._store(count)

    def rewind(self, turn, *options):
        done = self.clone.dsh("rewind", self.id, "--to-turn", turn, "--yes", "--json", *options)
        return Worked.going_on(self.clone, done.json["id"])


def sessions_on(clone, remote=REMOTE):
    """All that any export or journal on a remote says, whether a ref still reaches it or not."""
    rows = clone.git("cat-file", "--batch-all-objects", "--batch-check", cwd=remote).splitlines()
    blobs = (clone.git("cat-file", "blob", row.split()[0], cwd=remote) for row in rows if " blob " in row)
    return all_text([json.loads(blob) for blob in blobs if blob.startswith('{"')])
