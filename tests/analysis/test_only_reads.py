import pytest

from hookd.agents.calls import make_call
from hookd.analysis import analyze
from hookd_protocol import Event

READING = [
    "ls -la src",
    "git status --short && git log --oneline -5 | head",
    "grep -rn 'a > b; rm' . 2>/dev/null | sort | uniq -c",
    'find . -name "*.py" | wc -l',
    "cd src; sed -n '1,80p' a.py 2>&1",
    "git -C lib diff HEAD",
    *('cat "$HOME/a"', "for f in *.py; do wc -l $f; done", "bash -lc 'ls'", "/bin/ls `pwd`"),
    *("git branch -a", "git tag -l", "git remote -v", "ls | xargs wc -l", "timeout 5 cat a"),
]
CHANGING = [
    *("ls > a", "ls >/dev/null.txt/../../tmp/a", "ls; make", "ls & make", "ls\nmake", "ls $(make)"),
    *('echo "$(make)"', "cat <(make)", "ls | sh", "ls | xargs rm", "lsx", "./test", "X=1 ./ls"),
    *("find . -delete", "find . '-dele'te", "find . -exec make \\;", "sort -uo a a", "uniq a b"),
    *("sed -n 1p -i a", "sed -n '1w b' a", "sed -i s/a/b/ a", "rg --pre make a", "fd -x make"),
    *("git diff --output=a", "git stash", "git checkout .", "git statusx", "$TOOL", "ls 'open"),
    *("sed -n '1p; w b' a", "sed -n '1p;w b' a", "sed -n '1p '; make; ' '", "git -C $(make) log"),
    *("find . -de''lete", "find . ''-delete", "sort\t-o a a", "uniq 'a' 'b'", "git log >a"),
    *("git branch -D x", "git tag v1", "git remote set-url origin x", "nohup ls", "./env ls"),
    *("PATH=. ls", "GIT_EXTERNAL_DIFF=./x git diff", "echo 1 >/proc/sys/vm/drop_caches"),
    "echo a # it's\nmake # it's",
]


def only_reads(command):
    event = Event("pre_tool_use", "/p", tool_name="Bash", tool_input={"command": command})
    return analyze(make_call(event, 0)).only_reads


@pytest.mark.parametrize("command", READING + CHANGING)
def test_only_what_is_sure_to_read_is_a_reader(command):
    assert only_reads(command) == (command not in CHANGING)
