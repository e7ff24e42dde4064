"""Developer and network tools."""

from hookd.analysis.programs.files import copies
from hookd.analysis.programs.interpreters import UNSHOWN
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program, takes_names


def _curl(given: Arguments) -> Files:
    bodies = given.given("-d", "--data-binary", "--data-urlencode", "--json", "-F", "-H")
    sent = [body.replace("=<", "@").partition("@")[2].partition(";")[0] for body in bodies]
    local = [url.removeprefix("file://") for url in given.operands if url.startswith("file://")]
    return Files(reads=sent + local + given.given("-T", "-K"), writes=given.given("-o"))


def _httpie(given: Arguments) -> Files:
    items = [item for item in given.operands if "@" in item and "://" not in item]
    return Files([item.partition("@")[2].partition(";")[0] for item in items], given.given("-o"))


def _openssl(given: Arguments) -> Files:
    is_public = given.operands[:1] in (["x509"], ["req"], ["crl"])
    return Files([] if is_public else given.given("-in"), given.given("-out", "-keyout"))


def _keygen(given: Arguments) -> Files:
    only_looks = given.has("-l", "-y", "-F", "-R")
    return Files(writes=[] if only_looks else given.given("-f"))


_OPENSSL = (
    "-in= -out= -keyout= -key= -CAfile= -text -noout -pubin -pubout -RSAPublicKey_out -nokeys "
    "-export"
)
_SSH = "-i= -o= -F= -J= -l= -c="

ROWS = (
    # Development
    Program("uvicorn eslint prettier ruff flake8 pytest", UNSHOWN),
    Program("cut", "-d/--delimiter= -f/--fields= -c/--characters= -b/--bytes="),
    Program("pydoc hookd", files=takes_names),
    # The network, and keys
    Program(
        "curl",
        "-o/--output= -H/--header= -X/--request= -u/--user= -T/--upload-file= -K/--config= "
        "-d/--data= --data-binary= --data-urlencode= --json= -F/--form= --cacert= --cert= --key=",
        _curl,
    ),
    Program(
        "wget",
        "-O/--output-document= --post-file= --body-file= --ca-certificate=",
        lambda given: Files(given.given("--post-file", "--body-file"), given.given("-O")),
    ),
    Program("http https xh xhs", "-a/--auth= -o/--output=", _httpie),
    Program("openssl", _OPENSSL, _openssl),
    Program("scp", f"{_SSH} -P=", copies),
    Program("sftp", f"{_SSH} -P="),
    Program("ssh-keygen", "-f= -t= -b= -C= -N= -P= -R= -F=", _keygen),
    Program("ssh-add ssh-copy-id", files=takes_names),
)
