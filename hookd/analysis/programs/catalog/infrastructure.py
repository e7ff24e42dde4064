"""Tools for infrastructure as code and for configuration management."""

import glob
import hashlib

from msgspec.structs import replace

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import Machine
from hookd.analysis.programs.catalog.cloud import AWS_PROFILE
from hookd.analysis.programs.credentials import or_setting
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_remotely
from hookd.analysis.programs.options import parse
from hookd.analysis.programs.program import Invocation, Program, takes_names
from hookd.analysis.programs.targets import Setting, Target
from hookd.analysis.programs.traits import Trait

_ANSIBLE_OPTIONS = (
    "! -m/--module-name= -a/--args= -i/--inventory= -l/--limit= -u/--user= -e/--extra-vars= "
    "-f/--forks= -c/--connection= --become-user= --private-key/--key-file= -C/--check"
)
_CLOUD_ACCOUNTS = Target(
    variables="AWS_PROFILE AWS_VAULT GOOGLE_PROJECT GOOGLE_CLOUD_PROJECT ARM_SUBSCRIPTION_ID"
)
_TERRAFORM_EDITS_STATE = """... state rm|mv|push|replace-provider, ... force-unlock|taint,
    ... workspace delete, ... init --force-copy, ... apply -lock=false|--lock=false,
    backend delete"""
_TERRAFORM_TARGET = Target(
    variables="TF_WORKSPACE",
    stored=Setting("$TF_DATA_DIR/environment .terraform/environment"),
    operands=r"^workspace delete (\S+)",
    switch=r"workspace (?:select|new) (\S+)",
    also=_CLOUD_ACCOUNTS,
    chdir="-chdir --working-dir",
)
_TERRAGRUNT_DESTROYS = """... destroy|destroy-all, ... apply -destroy, down, all down,
    not ... plan|output|show"""
_TERRAGRUNT_APPLIES = """
    ... apply|apply-all --auto-approve|--non-interactive|--terragrunt-non-interactive,
    ... terraform deploy"""
_ANSIBLE_HOSTS = Target("-i --inventory", "ANSIBLE_INVENTORY", also=Target("-l --limit"))
_SERVERLESS_TARGET = replace(AWS_PROFILE, also=Target("-s --stage"))
_SALT_DESTROYS = """... system.reboot|system.halt|system.poweroff|system.shutdown|*.remove|
    *.purge|*.delete|service.stop|service.disable, ... cmd.run *rm?-r*|*rm?-fr*,
    not ... test=true"""


def _ansible_runs(args: list[str], _: str | None) -> list[Invocation]:
    given = parse(args, _ANSIBLE_OPTIONS)
    module = given.last("-m").rpartition(".")[2]
    if module not in ("", "command", "shell", "raw") or given.has("--check", "--list-hosts"):
        return []
    machine = Machine(given.first_operand or marks.UNKNOWN, True)
    return [Invocation(text, takes_input=False, machine=machine) for text in given.given("-a")[-1:]]


def _salt_runs(args: list[str], _: str | None) -> list[Invocation]:
    target, function, text, *_rest = [*parse(args, "-t/--timeout= -b=").operands, "", "", ""]
    is_command = text and function in ("cmd.run", "cmd.shell", "cmd.run_all")
    return (
        [Invocation(text, takes_input=False, machine=Machine(target, True))] if is_command else []
    )


def _pulumi_workspace(project_file: str, home: str) -> str:
    digest = hashlib.sha1(project_file.encode(errors="replace"), usedforsecurity=False).hexdigest()
    return f"{glob.escape(home)}/.pulumi/workspaces/*-{digest}-workspace.json"


ROWS = (
    Program(
        "terraform tofu opentofu",
        aliases="tf",
        files=takes_names,
        prints_secret=or_setting("state pull", "output"),
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "destroy, apply -destroy|--destroy",
            Effect.APPLY_UNREVIEWED: "apply|deploy --auto-approve, apply <yes",
            Effect.EDIT_STATE: _TERRAFORM_EDITS_STATE,
        },
        target=_TERRAFORM_TARGET,
    ),
    Program(
        "terragrunt tg",
        prints_secret=or_setting("state pull", "output"),
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: _TERRAGRUNT_DESTROYS,
            Effect.APPLY_UNREVIEWED: _TERRAGRUNT_APPLIES,
            Effect.EDIT_STATE: _TERRAFORM_EDITS_STATE,
        },
        target=_TERRAFORM_TARGET,
    ),
    Program(
        "terramate atmos",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: _TERRAGRUNT_DESTROYS,
            Effect.APPLY_UNREVIEWED: _TERRAGRUNT_APPLIES,
            Effect.EDIT_STATE: _TERRAFORM_EDITS_STATE,
        },
    ),
    Program(
        "terraspace",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: _TERRAGRUNT_DESTROYS,
            Effect.APPLY_UNREVIEWED: "... up -y|--yes",
        },
    ),
    Program(
        "pulumi",
        global_options="-s/--stack= -C/--cwd=",
        prints_secret=or_setting("--show-secrets, env open", "config get"),
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "destroy|down|dn, not --preview-only",
            Effect.APPLY_UNREVIEWED: "up|update|refresh -y|--yes|-f|--skip-preview",
            Effect.EDIT_STATE: """
                state delete|rm|remove|rename|move|unprotect|edit|repair|taint, cancel,
                stack rm|remove|import, env rm""",
        },
        target=Target(
            "-s --stack",
            "PULUMI_STACK",
            Setting("^Pulumi.yaml", "json", ("stack",), kept_in=_pulumi_workspace),
            operands=r"^stack rm (\S+)",
            switch=r"stack (?:select|init) (\S+)",
            also=_CLOUD_ACCOUNTS,
            chdir="-C",
        ),
    ),
    Program(
        "cdk aws-cdk",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "destroy",
            Effect.APPLY_UNREVIEWED: "deploy --require-approval=never, gc --confirm=false",
        },
        target=AWS_PROFILE,
    ),
    Program("cdk8s alchemy", destroys={Effect.DESTROY_INFRASTRUCTURE: "destroy"}),
    Program(
        "cdktf cdktf-cli cdktn",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "destroy",
            Effect.APPLY_UNREVIEWED: "apply|deploy --auto-approve, apply <yes",
        },
    ),
    Program(
        "serverless sls osls",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "remove"},
        target=_SERVERLESS_TARGET,
    ),
    Program(
        "sst",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "remove",
            Effect.EDIT_STATE: "unlock, state remove|edit|repair",
        },
        target=_SERVERLESS_TARGET,
    ),
    Program(
        "chalice",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "delete|destroy|undeploy|rm|prune|dismantle"},
        target=AWS_PROFILE,
    ),
    Program(
        "rain",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "delete|destroy|undeploy|rm|prune|dismantle",
            Effect.APPLY_UNREVIEWED: "launch|update|deploy -y|--yes",
        },
        target=AWS_PROFILE,
    ),
    Program(
        "sam",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "delete|destroy|undeploy|rm|prune|dismantle",
            Effect.APPLY_UNREVIEWED: "deploy --no-confirm-changeset",
        },
        target=AWS_PROFILE,
    ),
    Program(
        "sceptre",
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: "delete|destroy|undeploy|rm|prune|dismantle",
            Effect.APPLY_UNREVIEWED: "launch|update|deploy -y|--yes",
        },
    ),
    Program(
        "zappa stacker stack_master formica runway arc architect",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "delete|destroy|undeploy|rm|prune|dismantle"},
    ),
    Program(
        "amplify",
        aliases="@aws-amplify/cli",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "delete, env remove, sandbox delete"},
    ),
    Program(
        "ampx",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "delete, env remove, sandbox delete"},
        target=AWS_PROFILE,
    ),
    Program(
        "vagrant",
        subcommands=(
            Program(
                "ssh",
                runs=runs_remotely("-c/--command=", host=("--name",), script=("-c",), login=True),
            ),
        ),
        destroys={Effect.DESTROY_INFRASTRUCTURE: "destroy, snapshot delete|restore"},
    ),
    Program(
        "juju",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "destroy-*|kill-controller|remove-*"},
        target=Target("-m --model", "JUJU_MODEL"),
    ),
    Program(
        "bosh",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "delete-*|clean-up"},
        target=Target("-e --environment", "BOSH_ENVIRONMENT"),
    ),
    Program(
        "nixops waypoint nitric garden tfctl spacectl env0 crossplane kubefirst",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "DELETE, down"},
    ),
    Program(
        "kamal mrsk",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "remove, app|accessory|proxy|traefik remove"},
        target=Target("-d --destination"),
    ),
    Program(
        "knife",
        subcommands=(Program("ssh", runs=runs_remotely("-x= -i= -a= -p=", login=True)),),
        destroys={Effect.DESTROY_INFRASTRUCTURE: "DELETE"},
    ),
    Program("puppet", destroys={Effect.DESTROY_INFRASTRUCTURE: "node purge|clean|deactivate"}),
    Program("salt-key", destroys={Effect.DESTROY_INFRASTRUCTURE: "-d|-D|--delete|--delete-all"}),
    Program("salt-cloud", destroys={Effect.DESTROY_INFRASTRUCTURE: "-d|--destroy"}),
    Program("kitchen molecule", destroys={Effect.DESTROY_INFRASTRUCTURE: "destroy"}),
    Program(
        "bolt",
        destroys={Effect.DESTROY_INFRASTRUCTURE: "command run *rm?-r*|*rm?-fr*, task run reboot"},
    ),
    Program("maas", destroys={Effect.DESTROY_INFRASTRUCTURE: "* machine|machines release|delete"}),
    Program(
        "ansible",
        options=_ANSIBLE_OPTIONS,
        files=takes_names,
        runs=_ansible_runs,
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: """-a=*state=absent*|-a=*state=stopped*|-a=*rm?-r*|
                -a=*rm?-fr*|-m=*reboot|-m=*shutdown, not -C|--check"""
        },
        target=_ANSIBLE_HOSTS,
    ),
    Program(
        "salt salt-ssh",
        files=takes_names,
        runs=_salt_runs,
        destroys={Effect.DESTROY_INFRASTRUCTURE: _SALT_DESTROYS},
    ),
    Program("salt-call", destroys={Effect.DESTROY_INFRASTRUCTURE: _SALT_DESTROYS}),
    Program(
        "ansible-playbook",
        traits=Trait.ONLY_USES_FILES,
        destroys={
            Effect.DESTROY_INFRASTRUCTURE: """
                ... *destroy*.y*ml|*teardown*.y*ml|*decommission*.y*ml,
                -e=*state=absent*|--extra-vars=*state=absent*,
                not -C|--check|--syntax-check|--list-tasks|--list-hosts|--list-tags"""
        },
        target=_ANSIBLE_HOSTS,
    ),
    Program(
        "ansible-vault", traits=Trait.ONLY_USES_FILES, prints_secret="view, decrypt --output=-"
    ),
)
