"""HTTP clients."""

from hookd.analysis.paths import marks
from hookd.analysis.programs import http, senders
from hookd.analysis.programs.catalog.shared import URL_OPERAND
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.printed import prints_download
from hookd.analysis.programs.program import Files, Program
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

_QUERY = lazy_regex(f"[?#{marks.QUESTION}].*")
_CURL_OUTPUT = "-o/--output= -O/--remote-name --remote-name-all --output-dir="
_HOST_IN_URL = Target(
    "--url",
    operands=rf"{URL_OPERAND}|(?:^|^[A-Z]+ )(localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:[/ ]|$)",
)


def _file_in_field(field: str) -> str:
    """Return `a.txt` for `name=@a.txt;type=text/plain`."""
    return field.partition("@")[2].partition(";")[0]


def _curl_files(given: Arguments) -> Files:
    bodies = given.given("-d", "--data-binary", "--data-urlencode", "--json", "-F", "-H")
    sent = [_file_in_field(body.replace("=<", "@")) for body in bodies]
    local = [url.removeprefix("file://") for url in given.operands if url.startswith("file://")]
    return Files(reads=sent + local + given.given("-T", "-K"), writes=_curl_outputs(given))


def _curl_outputs(given: Arguments) -> list[str]:
    names = given.given("-o")
    if given.has("-O", "--remote-name-all"):
        names = names + [_QUERY.sub("", name) for name in _names_in_urls(given)]
    folder = given.last("--output-dir")
    return [f"{folder}/{name}" if folder else name for name in names if name not in ("", "-")]


def _wget_files(given: Arguments) -> Files:
    names = [name or "index.html" for name in _names_in_urls(given)]
    in_folder = [f"{folder}/{name}" for folder in given.given("-P") for name in names]
    return Files(given.given("--post-file", "--body-file"), given.given("-O") or in_folder)


def _httpie_files(given: Arguments) -> Files:
    items = [item for item in given.operands if "@" in item and "://" not in item]
    return Files(reads=[_file_in_field(item) for item in items], writes=given.given("-o"))


def _curl_downloads(args: list[str]) -> list[str]:
    return _as_later_named(_curl_outputs(parse(args, _CURL_OUTPUT)))


def _wget_downloads(args: list[str]) -> list[str]:
    given = parse(args, "-O/--output-document=")
    return _as_later_named(given.given("-O") or _names_in_urls(given))


def _names_in_urls(given: Arguments) -> list[str]:
    return [url.rpartition("/")[2] for url in given.operands if "://" in url]


def _as_later_named(names: list[str]) -> list[str]:
    """Return both ways in which a later command may name each file."""
    return [spelling for name in names if name != "-" for spelling in (name, f"./{name}")]


ROWS = (
    Program(
        "curl",
        options=f"{_CURL_OUTPUT} -H/--header= -X/--request= -u/--user= -T/--upload-file= "
        "-K/--config= -d/--data= --data-binary= --data-urlencode= --json= -F/--form= --cacert= "
        "--cert= --key=",
        files=_curl_files,
        traits=Trait.HTTP_CLIENT,
        prints=prints_download,
        downloads=_curl_downloads,
        sends=senders.like_curl,
        destroys=http.destroys(method_may_be_operand=False),
        target=_HOST_IN_URL,
    ),
    Program(
        "wget",
        options="-O/--output-document= -P/--directory-prefix= --post-file= --body-file= "
        "--ca-certificate=",
        files=_wget_files,
        traits=Trait.HTTP_CLIENT,
        prints=prints_download,
        downloads=_wget_downloads,
        sends=senders.like_curl,
        destroys=http.destroys(method_may_be_operand=False),
        target=_HOST_IN_URL,
    ),
    Program(
        "http https xh xhs httpie",
        options="-a/--auth= -o/--output=",
        files=_httpie_files,
        traits=Trait.HTTP_CLIENT,
        prints=prints_download,
        sends=senders.like_httpie,
        destroys=http.destroys(method_may_be_operand=True),
        target=_HOST_IN_URL,
    ),
    Program(
        "curlie httpx awscurl Invoke-RestMethod Invoke-WebRequest irm iwr",
        traits=Trait.HTTP_CLIENT,
        prints=prints_download,
        sends=senders.like_httpie,
        destroys=http.destroys(method_may_be_operand=True),
        target=_HOST_IN_URL,
    ),
    Program("fetch", prints=prints_download),
)
