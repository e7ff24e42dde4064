"""Commands on other hosts and in containers."""

import pytest

from hookd.analysis.line import Line
from tests.analysis.test_commands import PLACE, texts


@pytest.mark.parametrize(
    ("line", "deleted"),
    [
        ("ssh -p 22 -o A=b me@host -t 'cd /srv && sudo rm -r a'", "/srv/a"),
        ("ssh host rm -r a", "/home/you/a"),
        ("ssh host <<E\nrm -r /a\nE", "/a"),
        ("ssh host bash -s <<E\nrm -r /a\nE", "/a"),
        ("sshpass -p x ssh one ssh two rm /a", "/a"),
        ('ssh host "rm $OUT/a"', "/srv/out/a"),
        ("A=/a; ssh host 'rm $A $OUT'", "$A $OUT"),
        ("docker -H h exec -it -u root -w /srv db sh -c 'rm a'", "/srv/a"),
        ("podman container exec -e A=/a db sh -c 'rm $A'", "/a"),
        ("docker exec db rm -r *", "$(…)/*"),
        ("docker compose -f a.yml run --rm -T web rm /a", "/a"),
        ("docker-compose -p x exec web rm /a", "/a"),
        ("docker run --rm alpine rm -r /etc", "$(…)/etc"),
        ("docker run -v data:/data alpine rm -r /data/a /", "/data/a /"),
        ('docker run -v "$PWD":/w -w /w alpine rm -r a', "/home/you/app/a"),
        ("docker run --mount type=bind,src=/,dst=/h --entrypoint rm alpine -r /h/etc", "/etc"),
        ("kubectl -n prod exec -it pod -c app -- rm /a", "/a"),
        ("kubectl exec pod rm /a", "/a"),
        ("kubectl run new --image=busybox -- rm /a", "$(…)/a"),
        ("docker -c prod run -v ~:/h image rm /h/a", "/home/you/a"),
        ("oc rsh pod rm /a", "/a"),
        ("lxc exec box --cwd /srv -- rm a", "/srv/a"),
        ("adb -s phone shell rm /a", "/a"),
        ("ssh -N host rm /a", ""),
        ("docker exec db echo rm /a", ""),
    ],
)
def test_what_is_deleted_there(line, deleted):
    assert texts(line, "deletes") == deleted.split()


@pytest.mark.parametrize(
    ("line", "is_elsewhere"),
    [
        ("ssh host rm a", True),
        ("docker exec db rm a", True),
        ("ssh host docker run -v /a:/a image rm a", True),
        ("ssh localhost rm a", False),
        ("docker run -v .:/a image rm a", False),
        ("ssh host true; rm a", False),
    ],
)
def test_a_command_knows_whether_this_machines_files_are_there(line, is_elsewhere):
    assert Line(line, PLACE).read()[-1].context.is_elsewhere == is_elsewhere


def test_the_project_means_nothing_on_another_machine(here):
    here.add_rule("all", action="block", conditions=[("deletes", "covers", "$PROJECT")])
    here.add_rule("out", action="ask", conditions=[("deletes", "path_match", "/**, !$PROJECT/**")])

    assert here.bash(f"rm -r {here.project}").is_denied
    assert here.bash(f"rm {here.project}/a").permission is None
    for path in ("/*", here.project, here.project / "a"):
        assert here.bash(f"ssh host rm -r {path}").permission == "ask"
