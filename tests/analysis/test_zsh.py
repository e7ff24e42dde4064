"""A line in zsh's own syntax gives what its twin in bash's gives."""

import subprocess

import pytest

from hookd.analysis.line import Line
from tests.analysis.test_commands import PLACE
from tests.support.analysis import texts_of

FIELDS = ("runs", "reads", "writes", "deletes", "trees", "leak")
TWINS = [
    ("rm -rf ./*(N)", "rm -rf ./*"),
    ("rm -rf ./*(DN)", "rm -rf ./* ./.*"),
    ('rm -rf "$HOME"/*(/) .env(N)', 'rm -rf "$HOME"/* .env'),
    ("rm **/*.log(.om[1,3]); ls", "rm **/*.log; ls"),
    ("rm *(m+7)", "rm ./$(())"),
    ("cat *.(pem|key) (a|b)", "cat *.pem *.key a b"),
    ("setopt extended_glob; rm -r ^keep ~/*~x", "setopt extended_glob; rm -r * ~/*"),
    ("rm -rf ${PWD:h}", "rm -rf /home/you"),
    ('cd a/..; rm -rf "$PWD:h:h"/x', "cd a/..; rm -rf /home/x"),
    ("rm -rf ${HOME:h}", "rm -rf $HOME/.."),
    ("f=a/b.c; rm ${f:t} ${f:r} ${f:e} ${f:A}", "rm b.c a/b c $PWD/a/b.c"),
    ("d=(~ /a); rm -r $d[1] ${d[2]}", "rm -r ~ /a"),
    ("d='a b'; rm ${=d} $=d ${(@)d} ${(s: :)d}", "rm a b a b a b a b"),
    ('rm -r ${(f)"$(echo ~)"}', "rm -r $(echo ~)"),
    ("echo ${(U)API_TOKEN} ${API_TOKEN:l}", "echo $API_TOKEN $API_TOKEN"),
    ("echo x >! a; echo x >>! b; ls &>! c; ls >&| d", "echo x >a; echo x >>b; ls &>c; ls &>d"),
    ("echo x >!a 2>! b >>| c >>& d", "echo x >a 2>b >>c &>>d"),
    ("cat =(cat .env)", "cat <(cat .env)"),
    ("=rm -rf ~ &| ls &!", "rm -rf ~ & ls &"),
    ("for d (~) rm -rf $d", "rm -rf ~"),
    ("for d (a b) rm $d; ls", "rm a; rm b; ls"),
    ("for d in a b; rm $d\nls", "rm a; rm b; ls"),
    ("for d (a b) { cd $d; rm x }", "cd a; rm x; cd b; rm x"),
    ("for d (a b); do rm $d; done", "rm a; rm b"),
    ("for a (1 2) for b (x) rm $a$b", "rm 1x; rm 2x"),
    ("if true; then for d (a) rm $d; fi; (for d (b) rm $d)", "true; rm a; rm b"),
    ("rm $(for d (a b) echo $d)", "rm $(echo a; echo b)"),
    ("foreach d (a b)\n rm $d\nend\nls", "rm a; rm b; ls"),
    ("repeat 1 rm -r ~", "rm -r ~"),
    ("{ ls } always { rm -r ~ }", "ls; rm -r ~"),
    ("d=~; if [[ -d $d ]] rm -r $d; ls", "rm -r ~; ls"),
    ("if [[ a ]] { cd a } elif (( 1 )) { rm b } else { rm c }; ls", "cd a; rm b; rm c; ls"),
    ("if [[ a ]] && [[ b ]] for d (a) rm $d\nls", "rm a; ls"),
    ("d=a; while [[ -d $d ]] { rm -r $d }", "rm -r a"),
    ("f() rm -r $1; f ~", "f() { rm -r $1; }; f ~"),
    ('rm -r ${${PWD:h}:h} "${${PWD:h}%/*}"/x', "rm -r /home /home/x"),
    ("echo ${${API_TOKEN}:l}", "echo $API_TOKEN"),
    ("sudo =rm -r ~", "sudo rm -r ~"),
    ("noglob cd ~; rm a", "cd ~; rm a"),
]


def fields_of(line):
    commands = Line(line, PLACE).read()
    return [{field: texts_of(command, field) for field in FIELDS} for command in commands]


@pytest.mark.parametrize(("zsh", "bash"), TWINS)
def test_a_line_gives_what_its_twin_gives(zsh, bash):
    assert fields_of(zsh) == fields_of(bash)


@pytest.mark.parametrize(
    ("zsh", "bash"),
    [
        ("() { rm -r $1 } ~", "rm -r ~"),
        ('ls; function { rm "$@"; } a b', "rm a b"),
        ("zargs -- a ~ -- rm -r", "rm -r a ~"),
        ("zargs ~/* -- rm -r", "rm -r ~/*"),
        ("zargs -I{} -- a -- mv {} b", "mv a b"),
        ("zmv '(*).env' '/tmp/$1'", "mv *.env /tmp/$(())"),
        ("zmv -C a .env", "cp a .env"),
        ("emulate zsh -c 'rm -r ~'", "rm -r ~"),
        ("print -l a b | xargs rm", "rm a b"),
        ("chdir ~; rm a", "cd ~; rm a"),
    ],
)
def test_its_own_commands_end_in_what_their_twins_do(zsh, bash):
    assert fields_of(zsh)[-1] == fields_of(bash)[-1]


def test_zsh_itself_parses_these_lines(world, need):
    script = "\n".join(zsh for zsh, _ in TWINS)

    # With `-n`, zsh only parses.
    done = subprocess.run([need("zsh"), "-fnc", script], env=world.env, capture_output=True)

    assert b"parse error" not in done.stderr


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("docker run -v $PWD:/app $IMAGE:test", "docker run -v /home/you/app:/app $IMAGE:test"),
        ("git log ^main", "git log ^main"),
        ("rm !(N) @(a|b)", "rm * $(…)"),
        ("end", "end"),
        ("if [[ a ]] 2>&1; then ls; fi; while ((1)) do [[ a ]]; done", "ls"),
    ],
)
def test_bash_keeps_its_own_meaning(line, runs):
    assert [command.text for command in Line(line, PLACE).read()] == [runs]


def test_the_packs_stop_the_zsh_spellings(daemon):
    daemon.configure('packs = ["all"]\n')
    daemon.client.reload()

    for line in (
        "rm -rf ./*(DN)",
        "rm -rf ${PWD:h}",
        "echo x >! ~/.claude/settings.json",
        "for d (~) rm -rf $d",
        "if [[ -d ~ ]] rm -rf ~",
        "if [[ -d ~ ]] { rm -rf ~ }",
        "() { rm -rf ~ }",
    ):
        assert daemon.bash(line).permission in ("ask", "deny"), line
    assert daemon.bash("for f (*.pyc(N)) rm $f").permission is None
