"""The fields `branch`, `target` and `env.NAME`."""

import hashlib
import json
import os
import re
import shutil

import pytest

from hookd.analysis.disk.stored import MAX_BYTES, UnreadableFact
from hookd.analysis.line import Line
from hookd.analysis.paths.context import PathContext
from hookd.analysis.programs.catalog import ROWS
from hookd.rules import facts
from tests.support.world import REPOSITORY

STORED = {
    ".kube/config": "\ufeffapiVersion: v1\r\ncurrent-context: 'kube' # mine\r\n",
    "empty.yaml": "current-context: ''\n",
    "other.json": '{\n\t"current-context": "other"}',
    ".aws/config": "[default]\nregion = x\ns3 =\n  max_queue_size = 1\n[profile a]\n",
    ".config/gcloud/active_config": "work",
    ".config/gcloud/configurations/config_work": "[core]\nproject = work-1\n",
    ".config/gcloud/configurations/config_live": "[core]\nproject = live-1\n",
    ".azure/azureProfile.json": "\ufeff"
    + json.dumps({"subscriptions": [{"name": "A"}, {"name": "B", "id": "b-1", "isDefault": True}]}),
    ".docker/config.json": '{"currentContext": "desk"}',
    ".pg_service.conf": "[shop]\nhost=pg.test\n",
    ".my.cnf": '!includedir /etc/x\n[client]\nhost = "my.test"\nskip-ssl\n',
    ".ssh/config": "Include conf.d/*\nHost web* !web9\n  HostName %h.live.test\n",
    ".ssh/conf.d/a": "Host db\n  Hostname=db.test # mine\n",
    "p/infra/.terraform/environment": "blue",
    "Library/Application Support/doctl/config.yaml": "context: mac\n",
    "extra.cnf": "[client]\nhost=extra.test\n",
    "p/fly.toml": 'app = "shop"\n',
    "p/Pulumi.yaml": "name: app\n",
}
# The line, and the target of its last command.
TARGET_OF = """
kubectl get pods => kube
k --context=a delete ns prod => a
microk8s kubectl --context a get pods => a
kubectl --context "$CTX" get pods => inherited
kubectl --context "$MISSING" get pods => $MISSING
kubectl -s https://api.test:6443 get pods => api.test
kubectl --kubeconfig ~/other.json get pods => other
KUBECONFIG=~/none:~/empty.yaml:$HOME/other.json kubectl get pods => other
KUBECONFIG=/dev/null kubectl get pods =>
KUBECONFIG=~/other.json; kubectl get pods => kube
kubectl config use-context a && helm uninstall x => a
kubectl config use-context a => a
kubectl --kubeconfig x config use-context a; kubectl get pods => kube
kubectx a; kubectx b; kubectl get pods => b
aws eks update-kubeconfig --region r --name a && kubectl get pods => a
gcloud container clusters get-credentials a --zone z && kubectl get pods => a
az aks get-credentials -g g -n a && kubectl get pods => a
HELM_KUBECONTEXT=a helm list => a
HELM_KUBECONTEXT=a helm list --kube-context b => b
aws s3 ls => default
export AWS_PROFILE=a; aws s3 ls => a
AWS_PROFILE=a aws s3 ls --profile b => b
AWS_PROFILE=a aws-vault exec b -- aws s3 ls => b
npx cdk deploy --profile a => a
gcloud sql instances list => work-1
gcloud --configuration live sql instances list => live-1
gcloud config configurations activate live && gsutil ls => live-1
gcloud config set project a && gcloud run deploy => a
CLOUDSDK_CORE_PROJECT=a gcloud run deploy => a
az vm list => B b-1
az account set -s a; az vm list => a
az account set --subscription a; az vm list => a
terraform apply =>
terraform -chdir=infra apply => blue
AWS_PROFILE=a terraform -chdir=infra apply => blue a
cd infra && tofu apply => blue
cd infra; terraform workspace select a; terraform apply => a
terraform workspace select a; cd infra; terraform apply => blue
cd infra; pulumi up => org/app/green
pulumi stack select a && pulumi up => a
docker run -c 512 image => desk
docker -H ssh://me@box.test ps => box.test
DOCKER_HOST=tcp://box.test:2375 docker compose down => box.test
docker context use a; docker ps => a
psql -h a.test products => a.test
psql products =>
psql "$DATABASE_URL" => url.test
psql -d 'dbname=x host=a.test' => a.test
psql postgres://a:5432,b:5432/x => a b
psql -h a -c "select 'x https://prod'" => a
psql 'postgresql:///x?port=1&host=a' => a
PGHOST=a psql postgres:///x => a
psql 'postgres://me:p?ss@a/x' => a
psql "$OTHER_URL" => $OTHER_URL
sqlcmd -S tcp:a,1433 => a
DATABASE_URL=postgres://a/x python manage.py migrate => a
PGHOST=a dropdb x => a
pg_dump service=shop => pg.test
mysql -ha.test -pprod => a.test
mysql shop => my.test
mongosh mongodb+srv://me:prod@a.test/x => a.test
mongosh a.test:27017/x => a.test
redis-cli -u redis://:prod@a.test:6379 get x => a.test
redis-cli -h a get prod => a
npx prisma migrate deploy => url.test
fly deploy => shop
heroku ps -a a => a
git push live main => live
git log prod =>
curl -sS -d '{"a": "x https://prod"}' https://a.test/prod => a.test
ssh -p 22 me@web1 => web1 web1.live.test
curl https://a.test:8443/users/me@b.test => a.test
curl localhost:3000/prod => localhost
sftp me@a:/srv => a
ssh web9 => web9
ssh -o HostName=a db => db a
scp prod.txt me@db:/tmp => db db.test
ssh db 'kubectl get pods' => db db.test
ssh box 'sudo psql -h a' => a box
kubectl --context a exec pod -- helm list --kube-context b => b a pod
ssh box true; ls =>
kafka-topics.sh --bootstrap-server a:9092,b:9092 --list => a b
PGHOST=a psql service=shop => a pg.test
PGHOST=a PGSERVICE=shop psql => a pg.test
psql -h a service=shop => a
PGHOSTADDR=10.0.0.9 psql -h a => a 10.0.0.9
MYSQL_HOST=a mysql shop => a my.test
DOCKER_CONTEXT=a DOCKER_HOST=ssh://b.test docker ps => b.test a
DOCKER_HOST=ssh://b.test docker --context a ps => a
GH_REPO=a/b gh repo delete c/d --yes => c/d
VAULT_ADDR=http://a VAULT_AGENT_ADDR=http://b vault kv get x => a b
AWS_PROFILE=a AWS_DEFAULT_PROFILE=b aws s3 ls => b a
AWS_DEFAULT_PROFILE=a aws-vault exec b -- aws s3 ls => b
AWS_PROFILE=a sls deploy --stage b => a b
rails db:migrate -e test => test url.test
npx knex migrate:latest --env test => url.test test
ANSIBLE_INVENTORY=a ansible-playbook -l web site.yml => a web
GH_HOST=a.test gh pr list -R me/app => me/app a.test
HELM_KUBEAPISERVER=https://a.test helm list => kube a.test
doctl apps list => mac
XDG_CONFIG_HOME=~/none doctl apps list => mac
doctl --config ~/none apps list =>
mysql --defaults-extra-file=$HOME/extra.cnf => my.test extra.test
mysql --defaults-file=$HOME/extra.cnf => extra.test
cargo build --profile production =>
echo --context prod =>
"""


@pytest.fixture
def read(tmp_path):
    project = tmp_path / "p"
    digest = hashlib.sha1(f"{project}/Pulumi.yaml".encode()).hexdigest()
    workspace = {f".pulumi/workspaces/app-{digest}-workspace.json": '{"stack": "org/app/green"}'}
    for name, text in (STORED | workspace).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    env = {
        "HOME": str(tmp_path),
        "CTX": "inherited",
        "DATABASE_URL": "postgres://a:p/@d@url.test/x",
    }

    def of_last_command(line, field="target"):
        command = Line(line, PathContext(str(project), str(project), env)).read()[-1]
        return " ".join(facts.of_command(command, field, lambda: None))

    return of_last_command


@pytest.mark.parametrize("case", TARGET_OF.strip().splitlines())
def test_a_target_comes_from_flags_else_variables_else_the_config_file(read, case):
    line, _, expected = case.partition(" =>")

    assert read(line) == expected.strip()


@pytest.mark.parametrize("program", [row for row in ROWS if row.target], ids=lambda row: row.name)
def test_every_flag_and_variable_of_a_row_gives_the_target(read, program):
    for target in filter(None, (program.target, program.target.also)):
        for name in program.names.split():
            for flag in target.flags.split():
                assert "here" in read(f"{name} {flag} here").split(), (name, flag)
            for variable in target.variables.split():
                assert "here" in read(f"{variable}=here {name}").split(), (name, variable)


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("run", "CTX", "inherited"),
        ("CTX=a run", "CTX", "a"),
        ("CTX=a true; run", "CTX", "inherited"),
        ("CTX=a; run", "CTX", "a"),
        ("(export CTX=a); run", "CTX", "inherited"),
        ("unset CTX; run", "CTX", ""),
        ("env -u CTX run", "CTX", ""),
        ("env -i run", "CTX", ""),
        ("export X=a; env -i run", "X", ""),
        ("env - CTX=a run", "CTX", "a"),
        ("ssh box run", "CTX", ""),
        ("X=a; run", "X", ""),
        ("X=a; X=b run", "X", "b"),
        ("X=a; export X; run", "X", "a"),
        ("declare -x X=a; run", "X", "a"),
        ("set -a; X=a; run", "X", "a"),
        ("env X=$CTX-1 sh -c run", "X", "inherited-1"),
        ("docker exec -e X=a box run", "X", "a"),
    ],
)
def test_a_variable_is_as_the_command_would_see_it(read, line, name, value):
    assert read(line, f"env.{name}") == value


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("token: [made-up\n", "is not valid YAML"),
        ("[" * 1000, "is not valid YAML"),
        ("just words", "is not laid out"),
        ("current-context: [a]", "is not laid out"),
        ("#" * (MAX_BYTES + 1), "is larger than 2 MiB"),
        (os.mkfifo, "cannot be opened: not a regular file"),
        (lambda path: path.symlink_to("gone"), "is a broken link"),
    ],
    ids=lambda value: str(value)[:16] if isinstance(value, str) else "special",
)
def test_a_broken_config_file_is_named_with_its_cause(read, tmp_path, content, cause):
    path = tmp_path / "broken"
    content(path) if callable(content) else path.write_text(content)

    with pytest.raises(UnreadableFact, match=re.escape(f"{path} {cause}")):
        read(f"KUBECONFIG={path} kubectl get pods")


@pytest.fixture
def examples(world):
    (world.project / ".claude").mkdir(exist_ok=True)
    for name in ("push-on-main", "production"):
        example = REPOSITORY / f"examples/rules/hookify.{name}.local.md"
        shutil.copy(example, world.project / ".claude")
    world.write(".git/HEAD", "ref: refs/heads/main\n")
    world.write("other/.git/HEAD", "ref: refs/heads/fix\n")
    world.write("Gemfile.d/a", "")
    world.write("packed/a", "")
    world.write(".git/packed-refs", f"{'0' * 40} refs/heads/packed\n")
    return world.start()


def test_no_push_while_on_main(examples):
    denied = [
        "git push",
        "cd Gemfile.d && sudo git push origin HEAD",
        'cd "$(git rev-parse --show-toplevel)" && git push',
        "cd other && git checkout main && git push",
        "cd other && git --git-dir=../.git push",
        "git -C other switch -c a; git push",
        "git checkout -- a; git checkout Gemfile.d; git branch a; git push",
        "git push; git switch -c a",
        "mkdir new && cd new && git push",
        "git branch -m old new && git push",
        "cd other && git switch -c a && git branch -m a main && git push",
    ]
    allowed = [
        "git status",
        "git -C other push",
        "cd other; git push",
        "git checkout -b a && git commit -m checkout && git push",
        "git checkout -t origin/a && git push",
        "git switch --detach && git push",
        "git branch -M a && git push",
        "git branch -m main a && git push",
        "git checkout packed && git push",
        "ssh box git push",
    ]

    assert [line for line in denied + allowed if examples.bash(line).hooks] == denied
    assert all(examples.bash(line).is_denied for line in denied)

    examples.write(".git/HEAD", "ref: refs/heads/next\n")

    assert examples.bash("git push").hooks == []


def test_production_asks_and_follows_the_config_file(examples):
    def pods():
        return examples.bash("kubectl get pods", env=examples.env)

    assert examples.bash('psql "$PROD_URL"').permission == "ask"
    assert pods().hooks == []
    examples.write(examples.home / ".kube/config", "current-context: prod\n")
    assert pods().permission == "ask"
    examples.write(examples.home / ".kube/config", "current-context: test\n")
    assert pods().hooks == []


def test_a_packs_message_names_the_target_if_it_can_be_told(daemon):
    daemon.configure('packs = ["all"]')
    config = daemon.write(daemon.home / ".kube/config", "current-context: live\n")

    def target(line):
        decision = daemon.bash(line, env=daemon.env)
        assert (decision.permission, decision.system_messages) == ("ask", [])
        return decision.reason.partition(" Target: ")[2]

    assert target("kubectl --context a get ns; kubectl delete ns shop") == "live."
    assert target("psql postgres://me:made-up@db.test/a -c 'drop table t'") == "db.test."
    assert target("ssh box sudo reboot") == "box."
    assert target("kubectl --context $'a\\e[2J' delete ns shop") == "a\\x1b[2J."
    assert target("kubectl --context $(pick) delete ns shop") == ""
    daemon.write(config, "token: [made-up")
    assert target("kubectl delete ns shop") == ""


def test_an_unreadable_fact_fails_only_a_rule_whose_other_conditions_hold(daemon):
    config = daemon.write(daemon.home / ".kube/config", "token: [made-up")
    when = [("target", "contains", "prod"), ("subcommand", "equals", "delete")]
    daemon.add_rule("prod", event="bash", action="ask", conditions=when, on_failure="block")

    def judged(line):
        return daemon.bash(line, env=daemon.env)

    failed = judged("kubectl delete pod a")

    assert failed.is_denied and f"{config} is not valid YAML" in failed.reason
    assert "made-up" not in str(failed)
    assert (
        judged("kubectl get pods").hooks == judged("kubectl --context a delete pod a").hooks == []
    )
    assert judged("kubectl delete pod a; kubectl --context prod delete pod a").permission == "ask"
    assert "missed" in daemon.run("test", "prod", "kubectl get pods", code=None).stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("git -C other push", "HEAD is malformed"),
        ("cd $(pick) && git push", "cannot be told"),
        ("git switch - && git push", "cannot be told"),
        ("gh pr checkout 1 && git push", "cannot be told"),
        ("git clone url new && cd new && git push", "is not there yet"),
        ("kubectl --context $(pick) get pods", "what this command acts on cannot be told"),
        ('. ./vars && psql "$DB_URL"', "what this command acts on cannot be told"),
    ],
)
def test_a_fact_that_cannot_be_told_is_said(examples, line, cause):
    examples.write("other/.git/HEAD", "words")

    assert cause in examples.bash(line).system_messages[0]


@pytest.mark.parametrize("field", ["branch", "target", "env.STAGE"])
def test_an_absent_fact_does_not_hold_even_if_negated(daemon, field):
    daemon.add_rule("absent", action="block", conditions=[(field, "not_contains", "x")])

    assert daemon.bash("kubectl get pods", env=daemon.env).hooks == []


def test_file_tools_and_prompts_have_a_branch_and_variables(examples):
    when = [("branch", "equals", "main"), ("env.STAGE", "equals", "live")]
    examples.add_rule("frozen", action="block", conditions=when)
    env = {"STAGE": "live"}

    assert examples.tool("Write", {"file_path": "new/a"}, env=env).is_denied
    assert examples.prompt(env=env).hooks
    assert examples.tool("Write", {"file_path": "other/a"}, env=env).hooks == []
    assert examples.bash("cd other && ls", env=env).hooks == []
    assert examples.json("check")["diagnostics"] == []


@pytest.mark.parametrize("key", ["branch", "target", "sql", "Target", "SQL"])
def test_a_tools_own_key_keeps_its_meaning(examples, key):
    when = [(key, "equals", "main")]
    examples.add_rule("own", action="block", conditions=when)
    examples.add_rule("shown", conditions=when, tool_matcher="mcp__ci__*", must_match="main")

    assert examples.tool("mcp__ci__deploy", {key: "main"}).is_denied
    assert examples.tool("mcp__ci__deploy", {key: "fix"}).hooks == []
    assert examples.tool("mcp__ci__deploy", {}).hooks == []
    assert examples.tool("Bash", {"command": "ls", key: "fix"}).hooks == []
    assert "must match" not in examples.run("check").stdout
