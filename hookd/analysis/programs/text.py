"""The programs that search and filter text, whose first operand is a pattern or a script."""

import re

from hookd.analysis.paths import marks
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program
from hookd.util.regexes import lazy_regex

_BACKUP_SUFFIX = lazy_regex(r"(?:\.\w+)?")
_LIKE_A_FILE = lazy_regex(r"(?:[\w/-]|\.\.?/|[^\0-\x7f])[^\s|=()\[\]]*\.(?:ya?ml|json|toml|xml)")


def _after_script(given: Arguments) -> list[str]:
    return given.operands[0 if given.has("-e", "-f") else 1 :]


def _search(given: Arguments) -> Files:
    globs = [glob for glob in given.given("--include", "--glob", "--iglob") if glob[:1] != "!"]
    chosen = [glob.translate(marks.AS_GLOB) for glob in globs]
    return Files(reads=_after_script(given) + given.given("-f") + chosen)


def edits_in_place(given: Arguments) -> Files:
    names = _after_script(given)
    return Files(reads=names + given.given("-f"), writes=names if given.has("-i") else [])


def _sed(given: Arguments) -> Files:
    """BSD's `-i` takes its suffix as a word of its own, which no script looks like."""
    files = edits_in_place(given)
    if files.writes and not given.has("-e", "-f") and _BACKUP_SUFFIX.fullmatch(given.operands[0]):
        return Files(files.reads[1:], files.writes[1:])
    return files


def _awk(given: Arguments) -> Files:
    names = [name for name in _after_script(given) if not re.match(r"\w+=", name)]
    return Files(names + given.given("-f"), names if "inplace" in given.given("-i") else [])


def _jq(given: Arguments) -> Files:
    names = given.operands[0 if given.has("-f") else 1 :]
    inputs = [] if given.has("--args", "--jsonargs") else names
    return Files(reads=inputs + given.given("--slurpfile", "--rawfile"))


def _yq(given: Arguments) -> Files:
    """Both its subcommand and its expression may be left out."""
    names = given.operands
    if names and names[0] in ("e", "eval", "ea", "eval-all"):
        names = names[1:]
    if (
        names
        and not given.has("--from-file", "--expression")
        and not _LIKE_A_FILE.fullmatch(names[0])
    ):
        names = names[1:]
    return Files(names + given.given("--from-file"), names if given.has("-i") else [])


_SEARCH = (
    "-e/--regexp= -f/--file= -A/--after-context= -B/--before-context= -C/--context= "
    "-m/--max-count= --include= --exclude= --exclude-dir="
)
_GREP = (
    f"{_SEARCH} --label= --binary-files= --binary -d/--directories= -D/--devices= "
    "--exclude-from= --group-separator= --include-dir="
)
_RG = (
    f"! {_SEARCH} -g/--glob= --iglob= -t/--type= -T/--type-not= -r/--replace= --files --pre= "
    "--pre-glob= --dfa-size-limit= -E/--encoding= --engine= --regex-size-limit= -j/--threads= "
    "--ignore-file= -d/--max-depth/--maxdepth= --max-filesize= --type-add= --type-clear= "
    "--color= --colors= --context-separator= --field-context-separator= "
    "--field-match-separator= --hostname-bin= --hyperlink-format= -M/--max-columns= "
    "--path-separator= --sort= --sortr= --generate="
)
_AG = f"{_SEARCH} -G/--file-search-regex= --ignore= --ignore-dir= --depth= --type="
_SED = "-e/--expression= -f/--file= -i/-I/--in-place? -n/--quiet -l/--line-length="
_AWK = (
    "-f/-E/--file/--exec= -e/--source= -v/--assign= -F/--field-separator= -i/--include= "
    "-l/--load= -W="
)
_JQ = "! --indent= --arg== --argjson== --slurpfile== --rawfile== -L/--library-path="
_YQ = (
    f"{_JQ} -i/--inplace/--in-place --from-file= --expression= -f/--front-matter= -I= "
    "-p/--input-format= -o/--output-format= -s/--split-exp= --split-exp-file= --csv-separator= "
    "--lua-prefix= --lua-suffix= --properties-separator= --shell-key-separator= "
    "--xml-attribute-prefix= --xml-content-name= --xml-directive-name= --xml-proc-inst-prefix= "
    "-w/--width= --yaml-output-grammar-version/--yml-out-ver="
)

ROWS = (
    Program("head tail", "-n/--lines= -c/--bytes="),
    Program("grep egrep fgrep zgrep ggrep", _GREP, _search),
    Program("ag ack", _AG, _search),
    Program("rg", _RG, _search, inert=("--files",)),
    Program("sed gsed", _SED, _sed),
    Program("awk gawk mawk nawk", _AWK, _awk),
    Program("jq gojq jaq", f"{_JQ} -f/--from-file", _jq),
    Program("yq", _YQ, _yq),
    Program(
        "sort",
        "-o/--output= -k/--key= -t/--field-separator=",
        lambda given: Files(reads=given.operands, writes=given.given("-o")),
    ),
)
