"""Install the packages in packages.toml: `python -m tests.real_agents.install [NAME ...]`."""

import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
PACKAGES = tomllib.loads((HERE / "packages.toml").read_text())
DIRECTORY = Path(os.environ.get("AGENTS_DIR") or HERE.parents[1] / ".agents").resolve()
RUNTIME = DIRECTORY / "runtime"
# Each program that the agents need, the oldest version that will do, and conda-forge's package.
PROGRAMS = {
    "node": ((24, 16), "nodejs=24.16"),
    "python3.12": ((3, 12), "python=3.12"),
    "uv": ((0, 5), "uv"),
}


def find(program):
    return shutil.which(program, path=RUNTIME / "bin") or shutil.which(program)


def is_usable(program):
    if not (path := find(program)):
        return False
    said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", said)[:2])) >= PROGRAMS[program][0]


def run(*argv):
    env = os.environ | {"PATH": f"{RUNTIME / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{done.stdout}{done.stderr}")


def install_runtime():
    missing = [package for program, (_, package) in PROGRAMS.items() if not is_usable(program)]
    if not missing:
        return
    if not shutil.which("micromamba"):
        sys.exit(f"The agents need {', '.join(missing)}. Install them, or micromamba, which can.")
    verb = "install" if RUNTIME.exists() else "create"
    run(
        "micromamba",
        verb,
        "-y",
        "-p",
        RUNTIME,
        "--override-channels",
        "-c",
        "conda-forge",
        *missing,
    )


def install(name):
    entry, prefix, started = PACKAGES[name], DIRECTORY / name, time.monotonic()
    stamp = prefix / "installed"
    if stamp.exists() and stamp.read_text() == repr(entry):
        return
    shutil.rmtree(prefix, ignore_errors=True)
    if "npm" in entry:
        options = ["--no-audit", "--no-fund", "--no-package-lock"]
        options += [] if entry.get("scripts") else ["--ignore-scripts"]
        run("npm", "install", "--prefix", prefix, *options, *entry["npm"])
    else:
        run("uv", "venv", "--python", find("python3.12"), prefix)
        run("uv", "pip", "install", "--no-config", "--python", prefix, *entry["pypi"])
    stamp.write_text(repr(entry))
    print(f"Installed {name} in {time.monotonic() - started:.0f} s", flush=True)


def main(names):
    if unknown := set(names) - set(PACKAGES):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Use {', '.join(PACKAGES)}.")
    names += [
        name for name, entry in PACKAGES.items() if set(names) & set(entry.get("used_by", ()))
    ]
    install_runtime()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(install, dict.fromkeys(names or PACKAGES)))


if __name__ == "__main__":
    main(sys.argv[1:])
