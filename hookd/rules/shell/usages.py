"""The options of common programs: those that take a value, and those that rules ask about."""

_COPY = (
    "-t/--target-directory= -T/--no-target-directory -S/--suffix= -f/--force -i/--interactive "
    "-n/--no-clobber -v/--verbose"
)
_OWNER = "-R/--recursive --reference= --from= -h/--no-dereference"
_GREP = (
    "-e/--regexp= -f/--file= -A/--after-context= -B/--before-context= -C/--context= "
    "-m/--max-count= --include= --exclude= --exclude-dir="
)
_SSH = "-i= -o= -F= -J= -l= -c="
_ENV_FILE = "--env-file= --exclude= --ignore= --ignore-pattern= --ignore-path="

# Other names of the same program, or of one that is used the same way.
SAME_AS = {
    **{f"g{name}": name for name in ("rm", "mv", "cp", "find", "sed", "chmod", "chown", "tar")},
    **dict.fromkeys(("egrep", "fgrep", "zgrep", "ag", "ack"), "grep"),
    **dict.fromkeys(("gawk", "mawk", "nawk"), "awk"),
    **dict.fromkeys(("dcfldd", "dc3dd", "gdd"), "dd"),
    "bsdtar": "tar",
    "fdfind": "fd",
    "python3": "python",
    "ruby": "perl",
    "yq": "jq",
}

USAGES = {
    "rm": "-r/-R/--recursive -f/--force -d/--dir -v/--verbose --no-preserve-root",
    "cp": f"{_COPY} -r/-R/--recursive -a/--archive",
    "mv": _COPY,
    "ln": f"{_COPY} -s/--symbolic",
    "install": f"{_COPY} -m/--mode= -o/--owner= -g/--group= -d/--directory",
    "chmod": _OWNER,
    "chown": _OWNER,
    "chgrp": _OWNER,
    "setfacl": "-R/--recursive -m/--modify= -x/--remove= --set= --test",
    "shred": "-n/--iterations= -s/--size= -u --remove? --random-source=",
    "truncate": "-s/--size= -r/--reference=",
    "touch": "-d/--date= -r/--reference= -t=",
    "head": "-n/--lines= -c/--bytes=",
    "tail": "-n/--lines= -c/--bytes=",
    "sort": "-o/--output= -k/--key= -t/--field-separator=",
    "grep": _GREP,
    "rg": f"{_GREP} -g/--glob= --iglob= -t/--type= -T/--type-not= -r/--replace= --files",
    "fd": "-e/--extension= -t/--type= -E/--exclude= -d/--max-depth=",
    "sed": "-e/--expression= -f/--file= -i/--in-place? -n/--quiet",
    "awk": "-f/--file= -e/--source= -v/--assign= -F/--field-separator= -i/--include=",
    "perl": "-e/-E= -i? -I= -M=",
    "jq": "-f/--from-file= -i/--inplace --indent= --arg== --argjson==",
    "rsync": (
        "-n/--dry-run -r/--recursive -a/--archive -e/--rsh= -f/--filter= --exclude= --include= "
        "--exclude-from= --files-from= --del --delete --remove-source-files --list-only"
    ),
    "tar": (
        "-f/--file= -C/--directory= -c/--create -x/--extract -t/--list -r/--append --exclude= "
        "-X/--exclude-from= -T/--files-from= --remove-files"
    ),
    "zip": "-m/--move -r/--recurse-paths -x/--exclude= -P/--password=",
    "unzip": "-d= -P=",
    "kubectl": "-o/--output= --from-file= --from-env-file=",
    "curl": (
        "-o/--output= -H/--header= -X/--request= -u/--user= -T/--upload-file= -K/--config= "
        "-d/--data= --data-binary= --data-urlencode= --json= -F/--form= --cacert= --cert= --key="
    ),
    "wget": "-O/--output-document= --post-file= --body-file= --ca-certificate=",
    "openssl": "-in= -out= -keyout= -key= -CAfile=",
    "ssh-keygen": "-f= -t= -b= -C= -N= -P= -R= -F=",
    "ssh": _SSH,
    "scp": f"{_SSH} -P=",
    "sftp": f"{_SSH} -P=",
    "wipefs": "-a/--all -n/--no-act -o/--offset= -t/--types=",
    "python": "-m= -c= -W= -X=",
    "gh": "-t/--title= -b/--body= -m/--message= -q/--jq= -n/--notes=",
    # These load a file of variables for a program, and do not show it.
    **dict.fromkeys(("docker", "docker-compose", "podman", "node", "deno", "uv"), _ENV_FILE),
    **dict.fromkeys(("uvicorn", "eslint", "prettier", "ruff", "flake8", "pytest"), _ENV_FILE),
}
