"""A project that a `Tree` follows, with no daemon and with a dictionary for a store."""

import os
import stat
import time

from hookd.undo import Deadline
from hookd.undo.records import PathState, blob_id
from hookd.undo.tree import Tree
from tests.support.acting_agent import Agent


class Followed(Agent):
    def __init__(self, world, *, watches=True):
        super().__init__(world)
        self.watches = watches
        self.rows, self.contents, self.offered = {}, {}, []
        self.root = os.fsencode(self.project)
        self.picture = None

    def restart(self):
        """Go on from the stored rows, as a new daemon would."""
        self.close()
        skip = ("node_modules", "CACHEDIR.TAG")
        store = str(self.area / "store")
        self.picture = Tree(
            self.root, store, skip=skip, rows=self.rows.items(), watches=self.watches
        )

    def close(self):
        if self.picture:
            self.picture.close()

    @property
    def history(self):
        return self.picture.history

    def _read(self, files):
        self.offered += files
        return [self._state(file) for file in files]

    def _state(self, file):
        if stat.S_ISLNK(file.status.st_mode):
            kind, mode, content = "link", 0, os.readlink(file.path)
        else:
            with open(file.path, "rb") as opened:
                kind, mode, content = "file", stat.S_IMODE(file.status.st_mode), opened.read()
        if blob_id(content) != file.committed:
            self.contents[blob_id(content)] = content
        return PathState(kind, mode, blob_id(content))

    def look(self, deadline=None, **options):
        if not self.picture:
            time.sleep(0.03)  # Younger files are read, whatever git says.
            self.restart()
        self.offered = []
        look = self.picture.look(self._read, deadline or Deadline(60), **options)
        self.rows |= dict(self.picture.take_rows())
        self.rows = {key: row for key, row in self.rows.items() if row}
        return look

    def after(self, script):
        """Return the look that sees what `script` did, and nothing earlier."""
        self.look()
        self.sh(script)
        return self.look()

    def name(self, path):
        return os.fsdecode(os.path.relpath(path, self.root))

    def text(self, state):
        if state.kind not in ("file", "link"):
            return state.kind
        content = self.contents.get(state.oid)
        return (self.history.blob(state.oid) if content is None else content).decode().strip()

    def changes(self, look):
        return {self.name(c.path): (self.text(c.before), self.text(c.after)) for c in look.paths}
