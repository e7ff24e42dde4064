"""The programs that go through directories: grep, rg, diff, find and fd."""

import re

from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.reading.usage import Reading, Search, Usage, words_of

MATCHING = """-e/--regexp= -i/--ignore-case -v/--invert-match -w/--word-regexp -F/--fixed-strings
    -n/--line-number -c/--count -l/--files-with-matches -o/--only-matching -q/--quiet -a/--text
    -A/--after-context= -B/--before-context= -C/--context= -m/--max-count="""
_RG_SELECTS = """-g/--glob= --iglob= -t/--type= -T/--type-not= -./--hidden -u/--unrestricted
    --no-ignore --no-ignore-vcs -d/--max-depth= --max-filesize="""

_FIND_FLAGS = """! ( ) -a -and -o -or -not -print -print0 -prune -quit -ls -empty -true -false
    -depth -xdev -mount -readable -writable -executable"""
_FIND_TESTS = """-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -type
    -maxdepth -mindepth -size -perm -links -mtime -mmin -atime -amin -ctime -cmin -newermt
    -printf"""


def after_pattern(given: Arguments) -> list[str]:
    return given.operands if given.has("-e") else given.operands[1:]


def _grep(given: Arguments) -> Reading | None:
    paths = after_pattern(given)
    if not given.has("-r", "-R"):
        return Reading(paths=paths)
    # With both `--include` and `--exclude`, a file that fits neither may be searched.
    only_names = [] if given.has("--exclude") else given.given("--include")
    skipped = given.given("--exclude-dir")
    search = Search(
        paths=paths or ["."],
        only_names=only_names if all(map(_is_plain_glob, only_names)) else [],
        skipped_directories=[name for name in skipped if re.fullmatch(r"[\w.-]+", name)],
        follows_links=given.has("-R"),
    )
    return Reading(paths=search.paths, search=search)


def _is_plain_glob(glob: str) -> bool:
    """Whether every grep reads it as `fnmatch` does, and tries it on the file's name alone."""
    return re.fullmatch(r"\*?[\w.-]+", glob) is not None


def _rg(given: Arguments) -> Reading | None:
    """What it searches depends on ignore files and on its types, so rg itself is asked."""
    if given.has("--files"):
        return Reading(paths=given.operands)
    paths = after_pattern(given)
    selecting = words_of(given, _RG_SELECTS)
    end = selecting.index("--") if "--" in selecting else len(selecting)
    options = [word for word in selecting[:end] if word.startswith("-") and word != "-"]
    return Reading(paths=paths, listing=["--files", "--null", *options, "--", *paths])


def _diff(given: Arguments) -> Reading | None:
    return Reading(paths=given.operands, search=Search(paths=given.operands, follows_links=True))


def _fd(given: Arguments) -> Reading | None:
    return Reading(paths=given.operands[1:])


def find(args: list[str]) -> Reading | None:
    """Its paths come first, and then an expression whose every word must be known."""
    count = next((at for at, arg in enumerate(args) if arg[:1] in "-(!),"), len(args))
    paths, rest = args[:count], iter(args[count:])
    for word in rest:
        if word in _FIND_FLAGS.split():
            continue
        value = next(rest, None)
        if value is None or word not in (*_FIND_TESTS.split(), "-newer"):
            return None
        if word == "-newer":
            paths.append(value)
    return Reading(paths=paths)


GREP = Usage(
    f"""{MATCHING} -NUM -E/--extended-regexp -G/--basic-regexp -P/--perl-regexp -x/--line-regexp
    -r/--recursive -R/--dereference-recursive -L/--files-without-match -H/--with-filename
    -h/--no-filename -s/--no-messages -b/--byte-offset -I -z/--null-data --null --line-buffered
    --color? --colour? --binary-files= --include= --exclude= --exclude-dir=""",
    _grep,
    permutes=True,
)
RG = Usage(
    f"""{MATCHING} {_RG_SELECTS} -S/--smart-case -s/--case-sensitive -x/--line-regexp -P/--pcre2
    -U/--multiline --multiline-dotall -N/--no-line-number -H/--with-filename -I/--no-filename
    --files --files-without-match --count-matches --heading --no-heading --column --vimgrep --json
    -p/--pretty -0/--null --trim --stats --no-messages --color= --sort= --sortr= -r/--replace=
    -M/--max-columns= --max-columns-preview""",
    _rg,
    permutes=True,
)
DIFF = Usage(
    """-u -U= --unified? -c -q/--brief -r/--recursive -N/--new-file -y/--side-by-side -a/--text
    -w/--ignore-all-space -b/--ignore-space-change -B/--ignore-blank-lines -i/--ignore-case
    -s/--report-identical-files -x/--exclude= -W/--width= --suppress-common-lines --color?""",
    _diff,
)
FD = Usage(
    """-e/--extension= -t/--type= -E/--exclude= -d/--max-depth= -H/--hidden -I/--no-ignore
    -g/--glob -F/--fixed-strings -i/--ignore-case -s/--case-sensitive -p/--full-path
    -a/--absolute-path -0/--print0 --max-results= -c/--color=""",
    _fd,
    permutes=True,
)
