"""The programs that search, filter and page through text."""

import binascii
import re
from functools import partial

import re2

from hookd.analysis.paths import marks
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.printed import DOWNLOAD, EVERYTHING, forwards, prints_input
from hookd.analysis.programs.processes import names_many_processes
from hookd.analysis.programs.program import (
    CommandInput,
    Files,
    Program,
    SecretLines,
    takes_names,
)
from hookd.analysis.programs.reading import scripts, searches
from hookd.analysis.programs.reading.usage import Reading, Usage, opens_nothing
from hookd.analysis.programs.traits import Trait
from hookd.secrets.names import is_secret_name
from hookd.util.regexes import lazy_regex

_BACKUP_SUFFIX = lazy_regex(r"(?:\.\w+)?")
_LIKE_A_FILE = lazy_regex(r"(?:[\w/-]|\.\.?/|[^\0-\x7f])[^\s|=()\[\]]*\.(?:ya?ml|json|toml|xml)")
_SEARCH_OPTIONS = (
    "-e/--regexp= -f/--file= -A/--after-context= -B/--before-context= -C/--context= "
    "-m/--max-count= --include= --exclude= --exclude-dir="
)
_GREP_OPTIONS = (
    f"{_SEARCH_OPTIONS} --label= --binary-files= --binary -d/--directories= -D/--devices= "
    "--exclude-from= --group-separator= --include-dir="
)
_RG_OPTIONS = (
    f"! {_SEARCH_OPTIONS} -g/--glob= --iglob= -t/--type= -T/--type-not= "
    "-r/--replace= --files --pre= "
    "--pre-glob= --dfa-size-limit= -E/--encoding= --engine= --regex-size-limit= -j/--threads= "
    "--ignore-file= -d/--max-depth/--maxdepth= --max-filesize= --type-add= --type-clear= "
    "--color= --colors= --context-separator= --field-context-separator= "
    "--field-match-separator= --hostname-bin= --hyperlink-format= -M/--max-columns= "
    "--path-separator= --sort= --sortr= --generate="
)
_AG_OPTIONS = f"{_SEARCH_OPTIONS} -G/--file-search-regex= --ignore= --ignore-dir= --depth= --type="
_SED_OPTIONS = "-e/--expression= -f/--file= -i/-I/--in-place? -n/--quiet -l/--line-length="
_AWK_OPTIONS = (
    "-f/-E/--file/--exec= -e/--source= -v/--assign= -F/--field-separator= -i/--include= "
    "-l/--load= -W="
)
_JQ_OPTIONS = "! --indent= --arg== --argjson== --slurpfile== --rawfile== -L/--library-path="
_YQ_OPTIONS = (
    f"{_JQ_OPTIONS} -i/--inplace/--in-place --from-file= --expression= -f/--front-matter= -I= "
    "-p/--input-format= -o/--output-format= -s/--split-exp= --split-exp-file= --csv-separator= "
    "--lua-prefix= --lua-suffix= --properties-separator= --shell-key-separator= "
    "--xml-attribute-prefix= --xml-content-name= --xml-directive-name= --xml-proc-inst-prefix= "
    "-w/--width= --yaml-output-grammar-version/--yml-out-ver="
)
_MAX_PREVIEW_CHARS = 20  # So little of a line tells which key it is, and is no use as one.
_MAX_SCRIPT_CHARS = 500
_BASIC_REGEX_OPERATOR = lazy_regex(r"\\[|(){}+?<>]|[|(){}+?]")
# `^[A-Z_]*`, `^[^=]*`, `KEY=` and the like: a match that ends before the value.
_UP_TO_VALUE = lazy_regex(r".*=\)?|\^(?:[^.=\[\\]|\[\^#?=#?\]|\[[^^\]=]*\]+|\\[w+(){}|?])*|\w+")
_SUBSTITUTION = lazy_regex(r"s([^\w\s\\])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1(\w*)")
_MATCHES_THE_REST = lazy_regex(r"""(?:\.|\[[^]]+\]+|\\[Sw])(?:\*|\\?\+|\\?\{\d+,\\?\})[$@"']?$""")
# The parts of an awk script that test or measure a field, and do not print it.
_AWK_TEST = lazy_regex(r"(?:length|substr) ?\([^()]*\)|\$\w+ ?(?:[=!]=|!?~|\?)|if ?\(\$\w+\)")
_AWK_PRINTS_A_VALUE = lazy_regex(r"\$(?!1\b)|print *(?:[;}]|$)")
_JQ_DESCRIBES = lazy_regex(r"(?:^|[|(]) *(?:keys\w*|length|type|paths|has\(.*\)|empty)\b|[=!]= ")
_HARMLESS_KEY = lazy_regex(
    r"(?i)\.\w*(?:name|email|id|type|at|date|expir\w*|version|serial|scopes?|region|mode|context)\b"
)


def _after_script(given: Arguments) -> list[str]:
    return given.operands[0 if given.has("-e", "-f") else 1 :]


def _search_files(given: Arguments) -> Files:
    globs = [glob for glob in given.given("--include", "--glob", "--iglob") if glob[:1] != "!"]
    chosen = [glob.translate(marks.AS_GLOB) for glob in globs]
    return Files(reads=_after_script(given) + given.given("-f") + chosen)


def edits_in_place(given: Arguments) -> Files:
    names = _after_script(given)
    return Files(reads=names + given.given("-f"), writes=names if given.has("-i") else [])


def _sed_files(given: Arguments) -> Files:
    """BSD's `-i` takes its suffix as a word of its own, which no script looks like."""
    files = edits_in_place(given)
    if files.writes and not given.has("-e", "-f") and _BACKUP_SUFFIX.fullmatch(given.operands[0]):
        return Files(files.reads[1:], files.writes[1:])
    return files


def _awk_files(given: Arguments) -> Files:
    names = [name for name in _after_script(given) if not re.match(r"\w+=", name)]
    return Files(names + given.given("-f"), names if "inplace" in given.given("-i") else [])


def _jq_files(given: Arguments) -> Files:
    names = given.operands[0 if given.has("-f") else 1 :]
    inputs = [] if given.has("--args", "--jsonargs") else names
    return Files(reads=inputs + given.given("--slurpfile", "--rawfile"))


def _yq_files(given: Arguments) -> Files:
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


def _script_of(given: Arguments) -> str:
    """Return the pattern or script, or nothing if it is long or the line does not spell it out."""
    text = "\n".join(given.given("-e") or given.operands[:1])
    return "" if marks.OPEN in text or len(text) > _MAX_SCRIPT_CHARS else marks.shown(text)


def _rg_filter(given: Arguments, lines: SecretLines, *, syntax: str = "extended") -> SecretLines:
    if given.has("-q", "-c", "-l", "--quiet", "--silent", "--count", "--files-with-matches"):
        return ()
    pattern = _script_of(given)
    if given.has("-o", "--only-matching") and _UP_TO_VALUE.fullmatch(pattern):
        return ()
    if not (lines and pattern) or given.has("-A", "-B", "-C", "-f", "-z"):
        return lines
    choices = pattern.split("\n")
    if syntax == "fixed" or given.has("-F", "--fixed-strings"):
        choices = [re.escape(choice) for choice in choices]
    elif syntax == "basic" and not given.has("-E", "-P"):
        choices = [_BASIC_REGEX_OPERATOR.sub(_as_extended, choice) for choice in choices]
    regex = "|".join(choices)
    if given.has("-w"):
        regex = rf"\b(?:{regex})\b"
    if given.has("-i", "--ignore-case", "-S"):
        regex = f"(?i){regex}"
    options = re2.Options()
    options.log_errors = False
    try:
        search = re2.compile(regex, options).search
        is_inverted = given.has("-v", "--invert-match")
        return tuple(line for line in lines if bool(search(line)) != is_inverted)
    except (re2.error, UnicodeError):
        return lines


def grep_filter(given: Arguments, lines: SecretLines, *, syntax: str = "basic") -> SecretLines:
    """`-L` prints only the names of files here, while to `rg` it means to follow links."""
    if given.has("-L", "--files-without-match"):
        return ()
    return _rg_filter(given, lines, syntax=syntax)


def _as_extended(found: re.Match[str]) -> str:
    """In a basic regex an operator has a backslash, and the bare character is literal."""
    text = found[0]
    if text in (r"\<", r"\>"):
        return r"\b"
    return text[1:] if text.startswith("\\") else "\\" + text


def _is_preview(size: str) -> bool:
    found = re.fullmatch(r"(?:1?-)?(\d{1,3})", size)
    return found is not None and int(found[1]) <= _MAX_PREVIEW_CHARS


def _head_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    return () if any(size.isdigit() and _is_preview(size) for size in given.given("-c")) else lines


def _cut_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    only_names = given.given("-f") == ["1"] and given.given("-d") in (["="], [":"])
    return () if only_names or any(map(_is_preview, given.given("-c", "-b"))) else lines


def _sed_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    """A substitution may hide every value, or only the values of the names in its pattern."""
    if given.has("-i"):
        return ()
    hidden_names: list[str] = []
    for _, pattern, replacement, flags in _SUBSTITUTION.findall(_script_of(given)):
        hides = _MATCHES_THE_REST.search(pattern) and re.search(r"[=:]|\{\d|^\^?\.", pattern)
        if "&" not in replacement and (hides or (pattern == "." and "g" in flags)):
            if not (names := re.findall(r"[A-Za-z_]{3,}(?!:[]/\\])", pattern)):
                return ()
            hidden_names += map(str.lower, names)
    if lines is None:
        return () if sum(map(is_secret_name, hidden_names)) > 1 else None
    return tuple(line for line in lines if not any(name in line.lower() for name in hidden_names))


def _awk_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    script = _AWK_TEST.sub("", _script_of(given))
    splits_at_value = any(char in separator for separator in given.given("-F") for char in "=:")
    prints_value = _AWK_PRINTS_A_VALUE.search(script) or ("$1" in script and not splits_at_value)
    return () if "print" in script and not prints_value else lines


def _jq_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    script = _script_of(given)
    results = script.rpartition("|")[2].split(",")
    is_harmless = all(_HARMLESS_KEY.search("." + result.rpartition(".")[2]) for result in results)
    return () if is_harmless or _JQ_DESCRIBES.search(script) else lines


def _head_output(command: CommandInput) -> str | None:
    """Of the names that a wildcard stands for it keeps a few, and it is not known which."""
    return None if marks.has_glob(command.stdin or "") else prints_input(command)


def _grep_output(command: CommandInput) -> str | None:
    """A list of everything is still one when only a few entries are taken out."""
    stdin, is_inverted = command.stdin, "-v" in command.args
    if stdin == EVERYTHING:
        return stdin if is_inverted or names_many_processes(command.args) else None
    return stdin if is_inverted and marks.has_glob(stdin or "") else None


def _awk_output(command: CommandInput) -> str | None:
    if command.stdin != EVERYTHING or not command.args:
        return None
    prints_every_line = re.match(r"\s*(?:NR ?> ?1)?\s*\{\s*print", command.args[-1])
    return EVERYTHING if prints_every_line else None


def _base64_output(command: CommandInput) -> str | None:
    decodes = not {"-d", "-D", "--decode"}.isdisjoint(command.args)
    if command.stdin and decodes and not command.operands:
        try:
            return binascii.a2b_base64(command.stdin).decode()
        except ValueError:
            return None
    return DOWNLOAD if command.stdin == DOWNLOAD else None


def _uniq_reading(given: Arguments) -> Reading | None:
    """Its second operand is a file to write."""
    return Reading(paths=given.operands) if len(given.operands) < 2 else None


def _diff_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    return () if given.has("-q", "--brief") else lines


ROWS = (
    Program(
        "wc",
        files=takes_names,
        traits=Trait.READER,
        reading=Usage("-l/--lines -w/--words -c/--bytes -m/--chars -L"),
    ),
    Program(
        "head tail",
        options="-n/--lines= -c/--bytes=",
        traits=Trait.READER | Trait.FILTER,
        reading=Usage("-NUM -n/--lines= -c/--bytes= -q/--quiet -v/--verbose"),
        prints=_head_output,
        filter=_head_filter,
    ),
    Program(
        "egrep",
        options=_GREP_OPTIONS,
        files=_search_files,
        traits=Trait.READER | Trait.FILTER | Trait.SEARCHES,
        reading=searches.GREP,
        prints=_grep_output,
        filter=partial(grep_filter, syntax="extended"),
    ),
    Program(
        "fgrep",
        options=_GREP_OPTIONS,
        files=_search_files,
        traits=Trait.READER | Trait.FILTER | Trait.SEARCHES,
        reading=searches.GREP,
        prints=_grep_output,
        filter=partial(grep_filter, syntax="fixed"),
    ),
    Program(
        "zgrep",
        options=_GREP_OPTIONS,
        files=_search_files,
        traits=Trait.READER | Trait.FILTER | Trait.SEARCHES,
        prints=_grep_output,
        filter=grep_filter,
    ),
    Program(
        "grep ggrep",
        options=_GREP_OPTIONS,
        files=_search_files,
        traits=Trait.READER | Trait.FILTER | Trait.SEARCHES,
        reading=searches.GREP,
        prints=_grep_output,
        filter=grep_filter,
    ),
    Program(
        "ag ack",
        options=_AG_OPTIONS,
        files=_search_files,
        traits=Trait.FILTER,
        filter=partial(grep_filter, syntax="extended"),
    ),
    Program(
        "rg",
        options=_RG_OPTIONS,
        files=_search_files,
        inert=("--files",),
        traits=Trait.FILTER | Trait.SEARCHES,
        reading=searches.RG,
        filter=_rg_filter,
    ),
    Program(
        "sed gsed",
        options=_SED_OPTIONS,
        files=_sed_files,
        traits=Trait.FILTER,
        reading=scripts.SED,
        prints=forwards(DOWNLOAD),
        filter=_sed_filter,
    ),
    Program(
        "awk gawk mawk nawk",
        options=_AWK_OPTIONS,
        files=_awk_files,
        traits=Trait.FILTER,
        reading=scripts.AWK,
        prints=_awk_output,
        filter=_awk_filter,
    ),
    Program(
        "jq gojq jaq",
        options=f"{_JQ_OPTIONS} -f/--from-file",
        files=_jq_files,
        traits=Trait.READER | Trait.FILTER,
        reading=scripts.JQ,
        filter=_jq_filter,
    ),
    Program("yq", options=_YQ_OPTIONS, files=_yq_files, traits=Trait.FILTER, filter=_jq_filter),
    Program(
        "sort",
        options="-o/--output= -k/--key= -t/--field-separator=",
        files=lambda given: Files(reads=given.operands, writes=given.given("-o")),
        traits=Trait.FILTER | Trait.COPIES_INPUT,
        reading=Usage(
            """-n/--numeric-sort -r/--reverse -u/--unique -h/--human-numeric-sort -V/--version-sort
            -f/--ignore-case -s/--stable -k/--key= -t/--field-separator= -b -d -g -M -z"""
        ),
        prints=prints_input,
    ),
    Program("cmp", traits=Trait.READER | Trait.ONLY_USES_FILES, reading=Usage("-s -l -b")),
    Program(
        "tr",
        files=takes_names,
        traits=Trait.READER | Trait.FILTER,
        reading=Usage("-d/--delete -s/--squeeze-repeats -c", opens_nothing),
        prints=forwards(EVERYTHING, DOWNLOAD),
    ),
    Program(
        "cut",
        options="-d/--delimiter= -f/--fields= -c/--characters= -b/--bytes=",
        traits=Trait.READER | Trait.FILTER,
        reading=Usage("-d/--delimiter= -f/--fields= -c/--characters= -b/--bytes= -s"),
        prints=forwards(EVERYTHING),
        filter=_cut_filter,
    ),
    Program("base64", traits=Trait.FILTER | Trait.PRINTS_WHOLE, prints=_base64_output),
    Program("gunzip zcat", traits=Trait.FILTER, prints=forwards(DOWNLOAD)),
    Program(
        """bat batcat less more most view pr fmt shuf pv join expand unexpand iconv xxd hd
        base32 basenc gzip envsubst json.tool json_pp fx xmllint pygmentize glow sdiff
        colordiff delta age""",
        traits=Trait.FILTER,
    ),
    Program(
        "cat gcat",
        traits=Trait.READER | Trait.PRINTS_TEXT | Trait.FILTER | Trait.PRINTS_WHOLE,
        reading=Usage("-n/--number -A/--show-all -b -e -E -s -t -T -v"),
        prints=prints_input,
    ),
    Program("tac fold hexdump strings", traits=Trait.READER | Trait.FILTER),
    Program("nl", traits=Trait.READER | Trait.FILTER, reading=Usage("-b= -n= -s= -v= -w=")),
    Program("rev", traits=Trait.READER | Trait.FILTER, reading=Usage()),
    Program("paste", traits=Trait.READER | Trait.FILTER, reading=Usage("-s -d=")),
    Program("column", traits=Trait.READER | Trait.FILTER, reading=Usage("-t -s=")),
    Program("comm", traits=Trait.READER | Trait.FILTER, reading=Usage("-1 -2 -3")),
    Program("od", traits=Trait.READER | Trait.FILTER, reading=Usage("-b -c -x -v -A= -N= -t=")),
    Program(
        "uniq",
        traits=Trait.FILTER,
        reading=Usage("-c/--count -d/--repeated -u/--unique -i", _uniq_reading),
        prints=prints_input,
    ),
    Program("diff", traits=Trait.READER | Trait.FILTER, reading=searches.DIFF, filter=_diff_filter),
)
