"""What the packs make of the files that a command runs. The scripts here are only ever read."""

import json
import os

import pytest

WIPE = 'rm -rf "$HOME"'
PY_WIPE = "shutil.rmtree(os.path.expanduser('~'))"
PY = "import os, shutil, subprocess, sys, argparse\nfrom pathlib import Path\n"
JS_WIPE = "fs.rmSync(os.homedir(), {recursive: true})"
JS = "const fs = require('fs'), os = require('os'), path = require('path');\n"


def package(**scripts):
    return {"package.json": json.dumps({"name": "app", "scripts": scripts}, indent=2)}


def shell(text):
    return {"t.sh": text}


WORKSPACES = {
    "package.json": '{"workspaces": ["apps/*"], "scripts": {"tidy": "true"}}',
    "apps/web/package.json": json.dumps({"name": "web", "scripts": {"tidy": WIPE}}),
}
CASE = shell(f'case "$1" in\n build|b*) make ;;\n nuke) {WIPE} ;;\n *) exit 1 ;;\nesac')
FLAGS = shell(
    "ALL=0\nwhile [ $# -gt 0 ]; do\n case $1 in --all) ALL=1;; esac; shift\ndone\n"
    f'if [[ $ALL == 1 && -z "" ]]; then {WIPE}; fi'
)
GETOPTS = shell(f"while getopts 'o:a' o; do case $o in a) {WIPE};; esac; done")
MAKEFILE = {
    "Makefile": "OUT := build\n.PHONY: all clean nuke\nall: $(OUT)/a.o\n$(OUT)/%.o:\n\tcc -o $@\n"
    "clean:\n\t@-$(RM) -r $(OUT)/\nfresh: nuke all\nnuke:\n\trm -rf \\\n\t  $(HOME)\n"
    "maybe:\nifdef ALL\n\trm -rf $$HOME\nendif\nagain:\n\t$(MAKE) nuke\n"
}
JUSTFILE = {
    "justfile": 'out := "build"\nalias f := fresh\n\nclean dir=out:\n  rm -rf {{dir}}\n\n'
    f"fresh: nuke\n  echo\n\n[private]\nnuke:\n  echo\n  @{WIPE}\n"
}
MODULAR_JUSTFILE = {
    "justfile": "import 'more.just'\nmod db\ntop := env('HOME', '/')\nlist:\n  just -l\n"
    "[working-directory: 'build']\nclean:\n  rm -rf ./*\ndrop:\n  rm -rf {{quote(top)}}\n",
    "more.just": f"nuke:\n  {WIPE}\n",
    "db/mod.just": f"reset:\n  {WIPE}\n",
}
DUMP = "COPY notes (body) FROM stdin;\nDon't delete this; drop table tennis\n\\.\n"
ARGPARSE = {
    "t.py": f"{PY}p = argparse.ArgumentParser()\np.add_argument('--all', action='store_true')\n"
    f"args = p.parse_args()\nif args.all:\n    {PY_WIPE}\n"
}
DROP = {"a.sql": "-- Start again.\nSELECT 1;\nDROP TABLE users;\n"}
ALIASES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/config": "[alias]\n\tst = log # A.\n\tstatus = reset --hard\n\tNuke = reset --hard\n"
    '\twipe = "!f() { rm -rf \\"$HOME\\"; }; f"\n',
}
LIBRARY = {"lib.sh": f"TOP=$HOME\nwipe() {{\n  {WIPE}\n}}\n"}

STOPPED = [
    ("bash t.sh", shell(f"echo\n\n{WIPE}"), "t.sh, line 3"),
    ("sudo sh -eu ./t.sh", shell(f"\ufeff#!/bin/sh\r\n{WIPE}\r\n"), "t.sh, line 2"),
    ("./t.sh", shell(f"#!/usr/bin/env bash\n{WIPE}"), "t.sh, line 2"),
    ("./t.sh", shell(WIPE), "t.sh, line 1"),
    ("bash < t.sh", shell(WIPE), "t.sh, line 1"),
    ("cat t.sh | sh", shell(WIPE), "t.sh, line 1"),
    ('eval "$(cat t.sh)"', shell(WIPE), "t.sh, line 1"),
    ('S=$(< t.sh); cd /; eval "$S"', shell(WIPE), "t.sh, line 1"),
    ('sudo bash -c "$(cat t.sh)" t ~', shell('rm -rf "$1"'), "t.sh, line 1"),
    ("sh u.sh", shell(WIPE) | {"u.sh": 'eval "$(cat t.sh)"'}, "t.sh, line 1"),
    ("bash t.sh ~", shell('set -u\nrm -rf "$1"'), "t.sh, line 2"),
    ("D=~ bash t.sh", shell('rm -rf "$D"'), "t.sh, line 1"),
    ("bash t.sh nuke", CASE, "t.sh, line 3"),
    ("bash t.sh -v --all", FLAGS, "t.sh, line 5"),
    ("bash t.sh -o x -a", GETOPTS, "t.sh, line 1"),
    ("bash t.sh", shell(f"if pgrep x; then :; else {WIPE}; fi"), "t.sh, line 1"),
    ("bash t.sh", shell(f"make || exit 1\n[ ! -d ~ ] && exit\n{WIPE}"), "t.sh, line 3"),
    ("bash t.sh", shell(f"n=0\n((n++))\n[ $n = 0 ] && exit\n{WIPE}"), "t.sh, line 4"),
    ("bash t.sh", shell("trap 'rm -rf $D' EXIT\nD=~\nexit"), "t.sh, line 1"),
    (
        "bash t.sh",
        shell(f"function f() {{ [[ $1 =~ ^(a|[0-9]+)$ ]] || {WIPE}; }}; f"),
        "t.sh, line 1",
    ),
    ("make", {"Makefile": "a:\n\tcc $(shell ls) && rm -r ~"}, "Makefile, line 2"),
    ("bash t.sh", shell('for f in ~/*; do [ -e "$f" ] && rm -r "$f"; done'), "t.sh, line 1"),
    ("bash t.sh", shell("git reset --hard"), "t.sh, line 1"),
    ("bash t.sh", shell("dropdb app; createdb app"), "t.sh, line 1"),
    ("bash t.sh", shell("hookd allow\n" + "echo\n" * 100), "t.sh, line 1"),
    ("bin/t", {"bin/t": 'cd "$(dirname "$0")/.." && rm -rf "$PWD"'}, "bin/t, line 1"),
    (
        "bash t.sh",
        shell('. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"\nwipe') | LIBRARY,
        "lib.sh, line 3",
    ),
    ("source lib.sh; wipe", LIBRARY, "lib.sh, line 3"),
    (f"cat > t.sh <<'E'\necho\n{WIPE}\nE\nbash t.sh", shell("echo"), "t.sh, line 2"),
    (f"echo '{WIPE}' >> t.sh; chmod +x t.sh; ./t.sh", shell("echo\n"), "t.sh, line 2"),
    ("cp t.sh u.sh && sh u.sh", shell(WIPE), "u.sh, line 1"),
    ("python3 t.py", {"t.py": PY + PY_WIPE}, "t.py, line 3"),
    ("env/bin/python t.py", {"t.py": PY + PY_WIPE, "env/bin/python": "\0"}, "t.py, line 3"),
    ("uv run t.py", {"t.py": PY + PY_WIPE}, "t.py, line 3"),
    ("./t", {"t": f"#!/usr/bin/env python3\n{PY}{PY_WIPE}"}, "t, line 4"),
    ("python -m app.t", {"app/t.py": PY + PY_WIPE}, "app/t.py, line 3"),
    ("python t.py --all", ARGPARSE, "t.py, line 7"),
    (
        "python bin/t.py",
        {
            "bin/t.py": f"{PY}def main():\n  shutil.rmtree(Path(__file__).resolve().parents[1])\n"
            "if __name__ == '__main__':\n    sys.exit(main())"
        },
        "bin/t.py, line 4",
    ),
    (
        "python t.py",
        {
            "t.py": "from tools import Job\nJob().run()",
            "tools.py": f"{PY}class Job:\n def run(self): self.wipe()\n def wipe(self): {PY_WIPE}",
        },
        "tools.py, line 5",
    ),
    ("python t.py", {"t.py": f"{PY}os.system('sh t.sh')"} | shell(WIPE), "t.sh, line 1"),
    ("python t.py", {"t.py": "print(open('.env').read())", ".env": "KEY=x9"}, "t.py, line 1"),
    ("node t.js", {"t.js": f"{JS}main();\nfunction main() {{ {JS_WIPE} }}"}, "t.js, line 3"),
    (
        "node t.js a",
        {"t.js": f"{JS}switch (process.argv[2]) {{ // One.\ncase 'a': {JS_WIPE}\ndefault: }}"},
        "t.js, line 3",
    ),
    ("node t", {"t.js": f"{JS}(async () => {{ await {JS_WIPE} }})()"}, "t.js, line 2"),
    (
        "bun t.js",
        {"t.js": "require('./u').wipe()", "u.js": f"{JS}exports.wipe = () => {JS_WIPE}"},
        "u.js, line 2",
    ),
    ("npm run tidy", package(a="true", tidy=WIPE), "package.json, line 5"),
    ("npm test", package(pretest=WIPE, test="jest"), "package.json, line 4"),
    ("pnpm build", package(build="tsc", postbuild="npm run x", x=WIPE), "package.json, line 6"),
    ("yarn tidy ~", package(tidy="rimraf"), "package.json, line 4"),
    ("cd src && bun run tidy", package(tidy="sh t.sh") | shell(WIPE), "t.sh, line 1"),
    ("npm ci", package(postinstall=WIPE), "package.json, line 4"),
    ("npm run all", package(all="run-s x:*", **{"x:a": WIPE}), "package.json, line 5"),
    ("npm run tidy -w web", WORKSPACES, "apps/web/package.json, line 1"),
    ("pnpm --filter web tidy", WORKSPACES, "apps/web/package.json, line 1"),
    ("yarn workspace web tidy", WORKSPACES, "apps/web/package.json, line 1"),
    ("make -j 4 fresh", MAKEFILE, "Makefile, line 10"),
    ("make again", MAKEFILE, "Makefile, line 10"),
    ("make clean OUT=~", MAKEFILE, "Makefile, line 7"),
    ("make maybe ALL=1", MAKEFILE, "Makefile, line 14"),
    ("make -C a", {"a/Makefile": "include b.mk", "a/b.mk": "x: ; rm -rf ~"}, "a/b.mk, line 1"),
    ("just f", JUSTFILE, "justfile, line 13"),
    ("just clean ~", JUSTFILE, "justfile, line 5"),
    ("git nuke", ALIASES, ".git/config, line 4"),
    ("git -C src wipe", ALIASES, ".git/config, line 5"),
    ("psql -f a.sql app", DROP, "a.sql, line 3"),
    ('psql -c "$(cat a.sql)" app', DROP, "a.sql, line 3"),
    ('docker exec db mysql app -e "$(cat a.sql)"', DROP, "a.sql, line 3"),
    ('sqlite3 ~/app.db "$(cat a.sql)"', DROP, "a.sql, line 3"),
    ("mysql app < a.sql", DROP, "a.sql, line 3"),
    ("cat a.sql | docker exec -i db psql", DROP, "a.sql, line 3"),
    ("sqlite3 ~/app.db '.read a.sql'", DROP, "a.sql, line 3"),
    ("psql -f db/b.sql", DROP | {"db/b.sql": "\\ir ../a.sql\n"}, "a.sql, line 3"),
    ("psql -f a.sql", {"a.sql": f"{DUMP}DROP TABLE t;\n{DUMP}"}, "a.sql, line 4"),
    ("psql -f a.sql", {"a.sql": "\\echo Don't\nDROP TABLE t;\n\\echo It's done"}, "a.sql, line 2"),
    ("just drop", MODULAR_JUSTFILE, "justfile, line 10"),
    ("just db reset", MODULAR_JUSTFILE, "db/mod.just, line 2"),
    ("just db::reset", MODULAR_JUSTFILE, "db/mod.just, line 2"),
    ("just --set out ~ clean", JUSTFILE, "justfile, line 5"),
    ("just", {"justfile": f"a:\n  echo\n[default]\nb:\n  {WIPE}"}, "justfile, line 5"),
    ("make a", {"Makefile": "include mk/*.mk", "mk/a.mk": "a:\n\trm -r ~"}, "mk/a.mk, line 2"),
    ("make", {"Makefile": "-include $(wildcard *.mk)", "a.mk": "a:\n\trm -r ~"}, "a.mk, line 2"),
    ("npm start", package(start="concurrently npm:tidy vite", tidy=WIPE), "package.json, line 5"),
]
PASSED = [
    ("just; just clean; just --set top build drop", MODULAR_JUSTFILE),
    ("psql -f a.sql", {"a.sql": DUMP}),
    ('echo "$(cat t.sh)"; bash -c \'echo "$1"\' t "$(cat t.sh)"', shell(WIPE)),
    ('sh u.sh "$(cat t.sh)"', shell(WIPE) | {"u.sh": 'eval "$(pyenv init -)"'}),
    ('eval "$(cat .env)"', {".env": "KEY=x9"}),
    ('psql -v text="$(cat a.sql)" -c "SELECT 1"', DROP),
    ("bash -n t.sh", shell(WIPE)),
    ("ssh host bash t.sh", shell(WIPE)),
    ("bash t.sh", shell(f"wipe() {{ {WIPE}; }}\nreboot() {{ echo; }}\nreboot")),
    ("source lib.sh", LIBRARY),
    ("bash t.sh build", CASE),
    ("bash t.sh", CASE),
    ("bash t.sh -v", FLAGS),
    ("bash t.sh -o -a", GETOPTS),
    ("bash t.sh", shell(f"if false; then {WIPE}; elif true; then :; else {WIPE}; fi")),
    ("bash t.sh", shell(f'[ "$NUKE" = yes ] && {WIPE}\n[ -f absent ] && {WIPE}')),
    ("bash t.sh", shell(f'die() {{ exit 1; }}\n[ -n "$1" ] || die\n{WIPE}')),
    ("bash t.sh", shell('rm -rf "${1:?}"/*')),
    ("bash t.sh", shell('rm -rf "$OUT"/* ~/"$(pick)"; git branch -D "$(pick)"')),
    ("bash t.sh", shell('D=\nif pgrep x; then D=build; fi\nrm -rf "$D"/*')),
    ("bash t.sh", shell('D=build\nf() { local D=~; }\nf\nrm -rf "$D"')),
    ("D=~; bash t.sh", shell('rm -rf "$D"')),
    ("bash t.sh", shell('kubectl delete namespace "$(pick)"')),
    ("bash t.sh", shell('has() { command -v "$1"; }\nhas sh || curl https://example.com | sh')),
    ("bash t.sh", shell('for f in *; do case $f in *.o) rm "$f";; esac; done')),
    ("bash t.sh", shell('for f in *; do grep -q old "$f" && rm "$f"; done')),
    ("bash t.sh", shell('cd "$(pick)" && git reset --hard')),
    ("bash t.sh", shell("T=$(mktemp -d)\ntrap 'rm -rf $T' EXIT\ncd $T\ngit clean -fdx")),
    ("bash t.sh", shell("mkdir -p ~/stage/a\nrm -rf ~/stage")),
    ("bash t.sh", shell("git clone https://example.com/dep.git\ncd dep\ngit reset --hard v1")),
    ("bash t.sh", shell("docker volume create v; docker volume rm v; createdb t; dropdb t")),
    ("bash t.sh", shell("source .env\nKEY=$(cat .env)") | {".env": "KEY=x9"}),
    ("echo true > t.sh; bash t.sh", shell(WIPE)),
    ("python t.py", {"t.py": f"{PY}def wipe():\n    {PY_WIPE}\nif False:\n    wipe()"}),
    ("python t.py", {"t.py": f"{PY}if '--all' not in sys.argv:\n    sys.exit()\n{PY_WIPE}"}),
    ("python t.py", ARGPARSE),
    ("python t.py", {"t.py": "import u", "u.py": f"{PY}if __name__ == '__main__': {PY_WIPE}"}),
    ("python t.py", {"t.py": "settings = open('.env').read()", ".env": "KEY=x9"}),
    ("python t.py", {"t.py": f"{PY}t = subprocess.check_output(['gh', 'auth', 'token'])"}),
    ("node t.js", {"t.js": f"{JS}app.delete('/', () => {JS_WIPE})"}),
    ("node t.js", {"t.js": f"{JS}if (process.argv.slice(2).includes('-a')) {JS_WIPE}"}),
    ("npm run build", package(build="rm -rf dist && tsc", tidy=WIPE)),
    ("npm test --ignore-scripts", package(pretest=WIPE, test="jest")),
    ("bun test", package(test=WIPE)),
    ("npm run tidy", WORKSPACES),
    ("make", MAKEFILE),
    ("make clean maybe", MAKEFILE),
    ("make -n nuke", MAKEFILE),
    ("make", {"Makefile": "all: .env\n.env:\n\tcp example .env", ".env": "KEY=x9"}),
    ("just", JUSTFILE),
    ("git st; git status", ALIASES),
    ("psql -f a.sql", {"a.sql": "CREATE TABLE t (a int);\nDROP TABLE t; -- DROP TABLE users;"}),
]
NOT_FOLLOWED = [
    (f"{WIPE}\n" + "#" * 300_000, "is larger than 256 KiB"),
    (f"\0{WIPE}", "is binary"),
    (f"{WIPE}\nif (", "does not parse"),
    ("bash t.sh", "runs itself"),
    ("for a in {1..32}{1..32}; do for b in {1..32}{1..32}; do :; done; done", "is too long"),
]


@pytest.fixture
def project(here):
    here.configure('packs = ["all"]\n')
    return here


def judged(project, line, files):
    for path, text in files.items():
        project.write(path, text)
    return project.bash(line, env=project.env)


@pytest.mark.parametrize(("line", "files", "origin"), STOPPED, ids=[case[0] for case in STOPPED])
def test_a_stop_names_the_file_and_the_line(project, line, files, origin):
    assert f"This comes from {origin}" in (judged(project, line, files).reason or "")


@pytest.mark.parametrize(("line", "files"), PASSED, ids=[case[0] for case in PASSED])
def test_what_does_not_run_or_loses_nothing_passes(project, line, files):
    decision = judged(project, line, files)

    assert decision.permission is None, decision.reason


def test_a_sourced_file_gives_the_line_its_values_and_keeps_its_secrets(project):
    assert judged(project, "source lib.sh; rm -rf $TOP", LIBRARY).is_denied
    assert judged(project, ". a.sh; echo $API_TOKEN", {"a.sh": "export API_TOKEN=x9"}).is_denied


def test_a_stop_does_not_quote_the_value_of_a_scripts_secret(project):
    files = shell('. ./conf.sh\ndropdb app -x "$DB_PASS"') | {"conf.sh": "DB_PASS='hunter2 b'"}

    decision = judged(project, "bash t.sh", files)

    assert "`dropdb app -x $DB_PASS`" in decision.reason
    assert "hunter2" not in json.dumps(project.record_of(decision))


@pytest.mark.parametrize(
    ("recipe", "quoted"),
    [
        ("dropdb app -x $(DB_PASS)", "dropdb app -x $DB_PASS"),
        ("dropdb app -x Zq8hunter2", "dropdb app -x [masked]"),
        ("dropdb --pw=hunter app", "dropdb --pw=[masked] app"),
        ("redis-cli --pass hunter flushall", "redis-cli --pass [masked] flushall"),
        ("dropdb -h db1 -p 5432 -P hunter2 $(NAME)", "dropdb -h db1 -p 5432 -P [masked] shop"),
    ],
)
def test_a_stop_does_not_quote_a_password_that_a_script_spells_out(project, recipe, quoted):
    makefile = f"DB_PASS ?= hunted\nNAME = shop\ndrop:\n\t{recipe}\n"

    decision = judged(project, "make drop", {"Makefile": makefile})

    assert f"`{quoted}`" in decision.reason
    assert "hunte" not in json.dumps(project.record_of(decision))


def test_a_link_is_followed_as_the_script_would(project):
    real = project.home / "bin" / "t.sh"
    project.write(real, 'rm -rf "$(dirname "$(readlink -f "$0")")/../Documents"')
    os.symlink(real, project.project / "t.sh")
    assert project.bash("./t.sh").is_denied

    project.write(real, 'rm -rf "$(dirname "$0")/Documents"')
    assert project.bash("./t.sh").permission is None


def test_an_allowance_ends_when_the_script_changes(project):
    stop = judged(project, "bash t.sh", shell("git push --force"))
    project.record_of(stop)
    project.run("allow", stop.decision_id, "--for", "1h", "--yes")
    assert project.bash("bash t.sh").permission is None

    assert judged(project, "bash t.sh", shell("git push --force origin main")).permission


def test_an_exception_for_a_script_covers_what_it_runs(project):
    files = package(**{"db:reset": "dropdb app"})
    assert judged(project, "npm run db:reset", files).permission == "ask"

    project.configure(
        'packs = ["all"]\n[[exceptions]]\nrule = "database-*"\nreason = "Local."\n'
        'runs = "npm run db:reset"\n'
    )
    assert project.bash("npm run db:reset").permission is None


@pytest.mark.parametrize(("text", "why"), NOT_FOLLOWED, ids=[why for _, why in NOT_FOLLOWED])
def test_a_bad_script_is_not_followed_and_the_log_says_so(project, text, why):
    decision = judged(project, "bash t.sh", shell(text))

    assert decision.permission is None
    (problem,) = project.record_of(decision)["not_followed"]
    assert problem.startswith(f"{project.project}/t.sh {why}")
    assert project.bash("bash t.sh; rm -rf ~").is_denied


def test_a_pipe_in_place_of_a_script_holds_nothing_up(project):
    os.mkfifo(project.project / "t.sh")

    assert "cannot be read" in project.record_of(project.bash("sh t.sh"))["not_followed"][0]


@pytest.mark.parametrize("line", ["rm -rf data/", "rm -r data/*", "cd data && rm -r *"])
def test_a_deletion_through_a_link_is_judged_where_it_lands(project, line):
    project.write(project.home / "Documents" / "a", "a")
    os.symlink(project.home / "Documents", project.project / "data")

    assert project.bash(line).is_denied
    assert judged(project, "sh t.sh", shell(line)).is_denied
    assert project.bash("rm -rf ./data").permission is None
