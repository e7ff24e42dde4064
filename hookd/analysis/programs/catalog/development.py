"""Editors, linters, test runners and other tools of a developer's desk."""

from hookd.analysis.programs.catalog.shared import LOAD_OPTIONS
from hookd.analysis.programs.program import Program, takes_names
from hookd.analysis.programs.traits import Trait

ROWS = (
    Program("uvicorn", options=LOAD_OPTIONS),
    Program("pydoc hookd", files=takes_names),
    Program("eslint prettier ruff flake8", options=LOAD_OPTIONS, traits=Trait.ONLY_USES_FILES),
    Program("pytest", options=LOAD_OPTIONS, traits=Trait.ONLY_USES_FILES | Trait.RUNS_TESTS),
    Program(
        """jest vitest mocha ava playwright cypress py.test unittest nose2 tox nox behave rspec
        cucumber phpunit pest paratest gotestsum""",
        traits=Trait.TAKES_TEXT | Trait.RUNS_TESTS,
    ),
    Program(
        """code cursor subl open xdg-open puttygen mkcert git-crypt kubeseal shellcheck yamllint
        dotenv-linter gitleaks""",
        traits=Trait.ONLY_USES_FILES,
    ),
    Program(
        """xdotool ydotool wtype agent-browser playwright-cli bazel
        tldr info say logger notify-send gum llm""",
        traits=Trait.TAKES_TEXT,
    ),
)
