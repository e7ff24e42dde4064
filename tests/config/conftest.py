import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest

from hookd.config.policies import checkouts
from hookd.config.policies.update import update
from hookd.config.store import ConfigStore
from tests.config.remotes import Repository, system_file
from tests.support.world import World


@pytest.fixture
def remote(shared, need):
    need("ssh-keygen")
    return Repository(shared)


class Machine(World):
    """A world with a system layer, and a remote for it or the user to name."""

    def __init__(self):
        super().__init__()
        self.system = system_file(self)
        self.remote = Repository(self)

    def administer(self, *parts):
        self.write(self.system, "".join(parts))
        self.reload()

    def update(self):
        """Do what `hookd policy update` does, without the cost of starting it."""
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.env.items():
                patch.setenv(name, value)
            layers = ConfigStore().load((str(self.project),) * 2).layers
            entries = [one.entry for layer in layers for one in layer.policies if one.entry.git]
            errors = [update(entry).error for entry in entries]
        self.reload()
        return "\n".join(filter(None, errors))

    def restart(self):
        self.stop()
        return self.start()

    def clear(self):
        for folder in (self.settings.parent, self.system.parent, self.home / ".claude"):
            shutil.rmtree(folder, ignore_errors=True)
        (self.project / ".hookd.toml").unlink(missing_ok=True)
        self.reload()
        self.prompt()  # It takes the notices of what has just gone.
        self.fire("session_end")
        checkouts.remove(str(self.state / "policies"))
        self.project = Path(tempfile.mkdtemp(prefix="project-", dir=self.root))
        self.remote = Repository(self)


@pytest.fixture(scope="session")
def lasting_machine(need):
    need("ssh-keygen")
    with contextlib.closing(Machine()) as machine:
        yield machine.start()


@pytest.fixture
def machine(lasting_machine):
    yield lasting_machine
    lasting_machine.clear()
