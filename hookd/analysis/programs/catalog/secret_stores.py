"""Secret stores, password managers and tools for keys."""

from hookd.analysis.programs.credentials import or_setting
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_after, runs_operands
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import (
    Files,
    Invocation,
    Program,
    SecretLines,
    takes_names,
)
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait

_OPENSSL_OPTIONS = (
    "-in= -out= -keyout= -key= -CAfile= -text -noout -pubin -pubout -RSAPublicKey_out -nokeys "
    "-export"
)
_NOT_TO_OUTPUT = "!-o|--output|--output-file|--out|-i|--in-place"
_DELETES_SECRET = "DELETE, secrets unset, not run|generate|insert"


def _dotenv_files(given: Arguments) -> Files:
    """It loads its files for a command, and otherwise prints from them."""
    loads = given.before_dashes is not None or given.operands[:1] == ["run"]
    return Files(reads=[] if loads else given.given("-e", "-f"))


def _aws_vault_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    """`aws-vault exec PROFILE -- command` puts that profile in place of the caller's."""
    found = runs_after("--")(args, stdin)
    for command in found:
        own = parse(args[: args.index("--")], "-d/--duration= --region= -t/--mfa-token=").operands
        command.assignments = ["AWS_PROFILE=", "AWS_DEFAULT_PROFILE="]
        if len(own) > 1:
            command.assignments.append(f"AWS_VAULT={own[1]}")
    return found


def runs_with_secrets(options: str) -> tuple[Program]:
    """For `tool run [options] [--] command`, which runs it here with a store's variables."""
    return (Program("run", runs=runs_operands(options, script=("--command",))),)


def _openssl_files(given: Arguments) -> Files:
    is_public = given.operands[:1] in (["x509"], ["req"], ["crl"])
    return Files([] if is_public else given.given("-in"), given.given("-out", "-keyout"))


def _keygen_files(given: Arguments) -> Files:
    only_looks = given.has("-l", "-y", "-F", "-R")
    return Files(writes=[] if only_looks else given.given("-f"))


def _gpg_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    return () if given.has("--import", "--verify", "--dearmor", "--show-keys") else lines


def _openssl_filter(given: Arguments, lines: SecretLines) -> SecretLines:
    if given.operands[:1] not in (["rsa"], ["pkey"], ["ec"], ["pkcs8"], ["pkcs12"], ["base64"]):
        return ()
    is_public = given.has("-pubin", "-pubout", "-nokeys", "-RSAPublicKey_out", "-export")
    return lines if given.has("-text") or not (is_public or given.has("-noout")) else ()


ROWS = (
    Program(
        "dotenv",
        options="-e= -f/--file/--env-file=",
        files=_dotenv_files,
        runs=runs_after("--"),
        traits=Trait.SHOWS_OPTION_FILES,
    ),
    Program(
        "openssl",
        options=_OPENSSL_OPTIONS,
        files=_openssl_files,
        traits=Trait.FILTER | Trait.COPIES_INPUT,
        filter=_openssl_filter,
    ),
    Program(
        "ssh-keygen",
        options="-f= -t= -b= -C= -N= -P= -R= -F=",
        files=_keygen_files,
        traits=Trait.ONLY_USES_FILES,
    ),
    Program("ssh-add", files=takes_names),
    Program(
        "vault bao",
        prints_secret="""kv get, print token, token create,
            read secret/*|kv/*|*/creds/*|*/data/*, token lookup $, operator init !-status,
            write */secret-id|*/issue/*, read */sts/*|*/static-creds/*, unwrap""",
        destroys={
            Effect.DELETE_SECRETS: """DELETE, secrets|auth|audit disable, operator seal,
                token|lease revoke, operator raft snapshot restore,
                write *revoke*|*/destroy/*|sys/seal,
                not kv get|put|patch|list"""
        },
        target=Target("-address --address", "VAULT_ADDR VAULT_AGENT_ADDR BAO_ADDR BAO_AGENT_ADDR"),
    ),
    Program(
        "doppler",
        subcommands=runs_with_secrets("-p/--project= -c/--config= --command="),
        prints_secret="""secrets $ !--only-names, secrets get, secrets download --no-file,
            configure get token""",
        destroys={Effect.DELETE_SECRETS: (_DELETES_SECRET, "configs|environments|projects DELETE")},
        target=Target("-e --environment --env --config"),
    ),
    Program(
        "infisical",
        subcommands=runs_with_secrets("-e/--env= --path= --projectId= --command="),
        prints_secret="secrets $, secrets get, export !-o|--output-file",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
        target=Target("-e --environment --env --config"),
    ),
    Program(
        "bws",
        subcommands=runs_with_secrets("--env-file= --account= --project-id="),
        prints_secret="secret get|list",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
    ),
    Program(
        "op",
        subcommands=runs_with_secrets("--env-file= --account= --project-id="),
        prints_secret="""read !-o|--out-file, item get --reveal|--otp|--format=json,
            document get !-o|--out-file, inject !-o|--out-file, signin --raw""",
        destroys={Effect.DELETE_SECRETS: (_DELETES_SECRET, "user suspend")},
    ),
    Program(
        "chamber",
        runs=runs_after("--"),
        prints_secret="read|env, export !-o|--output-file, list -e|--expand",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
    ),
    Program(
        "bw",
        prints_secret="get password|item|totp|notes, list items, unlock, export --raw",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
    ),
    Program(
        "credstash akeyless keeper conjur berglas step",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
    ),
    Program(
        "keepassxc-cli",
        prints_secret="show -s|--show-protected|-a|--attributes, export",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
    ),
    Program(
        "lpass", prints_secret="show, export", destroys={Effect.DELETE_SECRETS: _DELETES_SECRET}
    ),
    Program(
        "secret-tool",
        prints_secret="lookup|search",
        destroys={Effect.DELETE_SECRETS: _DELETES_SECRET},
    ),
    Program(
        "pass gopass",
        prints_secret="""* $ !-c|--clip, show|otp|grep !-c|--clip,
            not ls|list|init|git|help|version|sync|rm|insert|generate|edit|mv|cp|find""",
        destroys={Effect.DELETE_SECRETS: "rm|remove|delete"},
    ),
    Program(
        "security",
        prints_secret="find-*-password -w|-g, dump-keychain -d",
        destroys={Effect.DELETE_SECRETS: "delete-*"},
    ),
    Program(
        "gpg gpg2",
        traits=Trait.FILTER,
        filter=_gpg_filter,
        prints_secret="--export-secret-keys|--export-secret-subkeys !-o|--output",
        destroys={
            Effect.DELETE_SECRETS: """
                --delete-secret-key|--delete-secret-keys|--delete-secret-and-public-key"""
        },
    ),
    Program("ykman", destroys={Effect.DELETE_SECRETS: "* reset|delete, * * delete"}),
    Program("keytool", traits=Trait.ONLY_USES_FILES, destroys={Effect.DELETE_SECRETS: "-delete"}),
    Program(
        "kadmin kadmin.local",
        destroys={Effect.DELETE_SECRETS: "delprinc|delete_principal, -q=del*"},
    ),
    Program(
        "sops",
        traits=Trait.ONLY_USES_FILES,
        prints_secret=f"-d|--decrypt {_NOT_TO_OUTPUT}, decrypt {_NOT_TO_OUTPUT}",
        destroys={Effect.DELETE_SECRETS: "unset"},
    ),
    Program("certbot", destroys={Effect.DELETE_SECRETS: "delete|revoke|unregister"}),
    Program("easyrsa", destroys={Effect.DELETE_SECRETS: "revoke*|init-pki"}),
    Program("acme.sh", destroys={Effect.DELETE_SECRETS: "--revoke|--remove"}),
    Program("aws-vault", runs=_aws_vault_runs, prints_secret="export, exec --json|-j"),
    Program("rbw keyring", prints_secret="get"),
    Program(
        "dotenvx",
        options="-e= -f/--file/--env-file=",
        files=_dotenv_files,
        runs=runs_after("--"),
        traits=Trait.SHOWS_OPTION_FILES,
        prints_secret=or_setting("get $, keypair, decrypt --stdout", "get"),
    ),
    Program("kwallet-query", prints_secret="-r|--read-password"),
    Program("systemd-creds", prints_secret="cat"),
)
