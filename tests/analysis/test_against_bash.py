"""Generated lines run in real bash, where every command is a stub that records its arguments."""

import random
import shlex
import subprocess

import pytest

from hookd.analysis.line import Line
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.marks import shown

STUBS = ("alpha", "beta", "gamma")
STUB = '#!/bin/sh\nprintf "%s\\0" "${0##*/}" "$@" > "$CALLS/$$"\n'
REAL = ("bash", "sh", "env", "nice", "nohup", "timeout", "xargs", "cat")
ASSIGNMENTS = "A=one; B='two  words'; E=; L=(p 'q r'); "
NAMES = ("{}", "'{}'", '"{}"', "\\{}", "{}''", "${{E}}{}", "bin/{}", "./bin/{}")
WORDS = r"""
x
-rf
--key=a,b
'a b'
"it's"
'say "hi"'
a\ b
''
""
é"ü"
\;
'|'
"&& beta"
'$(gamma)'
"\$(gamma)"
"\`gamma\`"
'*'
a#b
'#'
$'a\tb\x41\''
$"local"
"a\b\\"
$A
${A}s
"$B"
$B
x$B"y"
$A/$A/x
$E
"$E"
${E:-fall}
"${A:+set}"
${A%e}
"${L[@]}"
${L[1]}
{a,b}c
{a,{b,c}}
{1..3}
{}
'{a,b}'
$(echo sub)
"$(echo a  b)"
`echo tick`
$(printf '%s-' a b)
a$
] { }
== =~
""".strip().split("\n")
WRAPPERS = (
    *("env", "env -u X Y=1", "nice -n 1", "timeout -s TERM 20", "command", "nohup", "X=1"),
    *("time", "2>/dev/null", "env nice"),
)
# In each, every command runs exactly once: the stubs succeed and print nothing.
FORMS = (
    *("{a}; {b}", "{a}\n{b}", "{a} && {b}", "{a} &&\n{b}", "{a} | {b}", "{a} |& {b}"),
    *("{a} # gamma; 'unclosed\n{b}", "{{ ! {{ {a}; }} || {{ {b}; }}; }}", "( {a} )"),
    *("{{ {a}; }} >/dev/null", "{{ {a}; }} <<< text", "{{ {a} & wait; }}", "\\\n{a}"),
    *("if {a}; then {b}; fi", "if {a}\nthen\n{b}\nfi", "while {a}; do {b}; break; done"),
    *("for A in one; do {a}; done", 'for i in 1 "2 3"; do alpha "$i"; done'),
    *("case x in y) ;; (x | z) {a} ;; esac", "case x in\nx)\n{a}\n;;\nesac"),
    *("( {f}() {{ {a}; }}; {f} )", '( function {f} {{ beta "$2" "$@"; }}\n{f} 1 "2 3" )'),
    *(": $( {a} )", ': "$( {a} )"', "v=$( {a} )", "[[ -z $( {a} ) ]]", "cat <( {a} )"),
    *(": ${{E:-$( {a} )}}", ": $((1 + 0$( {a} )))", ": `alpha 1` `beta \\`echo 2\\``"),
    *("bash -c {script}", "eval {script}", "echo {script} | bash", "bash <<< {script}"),
    *("( trap {script} EXIT )", "printf '%s\\n' {script} | env bash -s", ": {script}"),
    *("bash -c 'gamma \"$1\"' _ 'a b'", "echo a b | xargs beta", "echo a | xargs -I@ beta x@"),
    "{{ bash <<'{f}'\n{whole}\n{f}\n}}",
    "{{ cat <<'{f}' >/dev/null && alpha after\n{a}\n{f}\n}}",
    "{{ cat <<-{f} >/dev/null\n\tbeta $(alpha \"$B\") '`gamma`' \\$(beta)\n\t{f}\n}}",
)


def simple(rng):
    words = rng.choices(WORDS, k=rng.randrange(4))
    name = rng.choice(NAMES).format(rng.choice(STUBS))
    wrapper = rng.choice(WRAPPERS) if rng.random() < 0.3 else ""
    return rng.choice([" ", "  ", " \\\n "]).join(filter(None, [wrapper, name, *words]))


def generated(rng, depth):
    if not depth or rng.random() < 0.15:
        return simple(rng)
    a, b = generated(rng, depth - 1), generated(rng, depth - 1)
    whole, label = ASSIGNMENTS + a, f"f{rng.getrandbits(32)}"
    return rng.choice(FORMS).format(a=a, b=b, f=label, whole=whole, script=shlex.quote(whole))


@pytest.mark.parametrize("seed", range(4))
def test_runs_reports_the_commands_that_bash_runs(world, need, seed):
    stubs, calls = world.project / "bin", world.root / "calls"
    calls.mkdir()
    for name in STUBS:
        world.write(stubs / name, STUB, mode=0o755)
    for name in REAL:
        (stubs / name).symlink_to(need(name))
    # After a pipe, `time` is a program and not a keyword.
    world.write(stubs / "time", '#!/bin/sh\nexec env "$@"\n', mode=0o755)
    env = world.env | {"PATH": str(stubs), "CALLS": str(calls)}
    place = PathContext(str(world.project), str(world.project), env)
    rng = random.Random(seed)

    for _ in range(100):
        line = ASSIGNMENTS + generated(rng, 3)
        options = {"cwd": world.project, "input": "", "capture_output": True, "text": True}
        done = subprocess.run([stubs / "bash", "-c", line], env=env, timeout=30, **options)
        ran = [path.read_text(encoding="utf-8").split("\0")[:-1] for path in calls.iterdir()]
        for path in calls.iterdir():
            path.unlink()

        commands = [one for one in Line(line, place).read() if one.name in STUBS]
        reported = [[one.name, *map(shown, one.expanded.args)] for one in commands]
        assert sorted(reported) == sorted(ran), f"{line}\n{done.stderr}"
