"""The tools of clouds, clusters, databases and services. `effects` says what they destroy."""

from hookd.analysis.programs.interpreters import UNSHOWN
from hookd.analysis.programs.launchers import behind, runs_operands
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program, takes_names
from hookd.analysis.programs.remote import COMPOSE_OPTIONS, IN_CONTAINER, IN_POD, IN_SERVICE, sends


def _kubectl(given: Arguments) -> Files:
    """It shows the files that go into a secret only when asked for output."""
    is_shown = any(output != "name" for output in given.given("-o"))
    return Files(reads=given.given("--from-file", "--from-env-file") if is_shown else [])


def _with_secrets(names: str, usage: str = "") -> Program:
    """For `tool run [options] [--] command`, which runs it here with a store's variables."""
    return Program(
        names, subcommands=(Program("run", runs=runs_operands(usage, script=("--command",))),)
    )


def _nested(path: str, host: str, script: str) -> Program:
    """For a subcommand, some levels down, with one option for a machine and one for a script."""
    name, _, rest = path.partition(" ")
    if rest:
        return Program(name, subcommands=(_nested(rest, host, script),))
    runs = sends(f"! {host}= {script}=", host=(host,), script=(script,), anywhere=True)
    return Program(name, runs=runs)


_APP = "-a/--app= -r/--remote="
_DYNO = f"{_APP} -s/--size= -e/--env= --type="
_FLY = "-a/--app= -c/--config= -t/--access-token="
_GCLOUD = (
    "--project= --account= --configuration= --billing-project= --impersonate-service-account= "
    "--access-token-file= --flags-file= --flatten= --format= --trace-token= --verbosity= "
    "--zone= --region= --location= --filter="
)
_KUBECTL_DELETE = (
    "-f/--filename= -k/--kustomize= -l/--selector= --field-selector= --grace-period= --timeout= "
    "--raw="
)

ROWS = (
    # Containers and clusters
    Program(
        "docker podman nerdctl finch",
        UNSHOWN,
        global_options="-H/--host= -c/--context= --config= --log-level= --connection= --url= "
        "--tlscacert= --tlscert= --tlskey=",
        subcommands=(
            *IN_CONTAINER,
            Program("container", subcommands=IN_CONTAINER),
            Program("compose", global_options=COMPOSE_OPTIONS, subcommands=IN_SERVICE),
        ),
    ),
    Program(
        "docker-compose podman-compose",
        UNSHOWN,
        global_options=COMPOSE_OPTIONS,
        subcommands=IN_SERVICE,
    ),
    Program(
        "kubectl oc",
        "-o/--output= --from-file= --from-env-file=",
        _kubectl,
        global_options="-n/--namespace= --context= --cluster= --user= --kubeconfig= --kuberc= "
        "-s/--server= --token= --username= --password= --as= --as-group= --as-uid= --cache-dir= "
        "--as-user-extra= --certificate-authority= --client-certificate= --client-key= "
        "--tls-server-name= --request-timeout= --profile= --profile-output= -v/--v= --vmodule= "
        "--log-flush-frequency=",
        subcommands=(Program("delete", _KUBECTL_DELETE), *IN_POD),
    ),
    Program(
        "helm",
        files=takes_names,
        global_options="-n/--namespace= --kube-context= --kubeconfig= --kube-apiserver= "
        "--kube-as-group= --kube-as-user= --kube-ca-file= --kube-tls-server-name= --kube-token=",
    ),
    # Clouds and infrastructure
    Program(
        "aws",
        global_options="--profile= --region= --endpoint-url= --output= --query= --color= "
        "--ca-bundle= --cli-read-timeout= --cli-connect-timeout= --cli-binary-format=",
        subcommands=(_nested("ecs execute-command", "--task", "--command"),),
    ),
    Program(
        "gcloud",
        global_options=_GCLOUD,
        subcommands=(
            Program(
                "compute",
                subcommands=(
                    Program(
                        "ssh",
                        runs=sends(f"{_GCLOUD} --command=", script=("--command",), login=True),
                    ),
                ),
            ),
        ),
    ),
    Program(
        "az",
        global_options="--subscription= -g/--resource-group= -n/--name= -o/--output= --query=",
        subcommands=(_nested("vm run-command invoke", "-n", "--scripts"),),
    ),
    Program("terraform tofu", files=takes_names),
    Program("pulumi", global_options="-s/--stack= -C/--cwd="),
    Program(
        "vagrant",
        subcommands=(
            Program(
                "ssh", runs=sends("-c/--command=", host=("--name",), script=("-c",), login=True)
            ),
        ),
    ),
    # Builds, whose options name tasks and modules
    Program("gradle gradlew", global_options="-x/--exclude-task= --tests= -p/--project-dir="),
    Program("mvn mvnw mvnd", global_options="-pl/--projects= -rf/--resume-from= -f/--file="),
    # Code hosts and app hosts
    Program(
        "gh",
        "-t/--title= -b/--body= -m/--message= -q/--jq= -n/--notes=",
        global_options="-R/--repo= --hostname=",
    ),
    Program(
        "heroku",
        global_options=_APP,
        subcommands=(Program("run run:detached", runs=sends(_DYNO, host=("-a",), login=True)),),
    ),
    Program(
        "fly flyctl",
        global_options=_FLY,
        subcommands=(
            Program(
                "ssh",
                subcommands=(
                    Program(
                        "console", runs=sends(f"{_FLY} -C/--command=", host=("-a",), script=("-C",))
                    ),
                ),
            ),
        ),
    ),
    _with_secrets("railway", "-s/--service= -e/--environment="),
    _with_secrets("doppler", "-p/--project= -c/--config= --command="),
    _with_secrets("infisical", "-e/--env= --path= --projectId= --command="),
    _with_secrets("op bws", "--env-file= --account= --project-id="),
    Program("chamber", runs=behind("--")),
    # Databases
    Program(
        "psql pgcli",
        global_options="-h/--host= -p/--port= -U/--username= -d/--dbname= -c/--command= "
        "-f/--file= -v/--set/--variable= -o/--output= -L/--log-file= -F/--field-separator= "
        "-R/--record-separator= -P/--pset= -T/--table-attr=",
    ),
    Program(
        "mysql mariadb mycli mysqladmin mariadb-admin",
        global_options="-h/--host= -P/--port= -u/--user= -D/--database= -S/--socket= "
        "-e/--execute= -p/--password?",
    ),
    Program(
        "sqlite3 duckdb",
        global_options="-cmd= -c= -s= -init= -separator= -newline= -nullvalue= -vfs= -escape= "
        "-maxsize= -mmap= -nonce=",
    ),
    Program("mongosh mongo", global_options="--host= --port= -u/--username= --eval="),
    Program(
        "redis-cli valkey-cli keydb-cli",
        files=takes_names,
        global_options="-h= -p= -s= -a= -u= -n= -r= -i= -t= -d= -D= --user= --pass= --sni= "
        "--cacert= --cacertdir= --cert= --key= --pattern= --count=",
    ),
    # The system
    Program(
        "systemctl",
        files=takes_names,
        global_options="-H/--host= -M/--machine= -t/--type= -p/--property= -s/--signal= "
        "-n/--lines= -o/--output= --state= --root=",
    ),
)
