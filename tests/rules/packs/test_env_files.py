"""What the packs make of a project's `.env` files: what is shown, masked and connected to."""

import json

import pytest

from hookd.analysis import PathContext
from hookd.analysis.disk.project_secrets import project_secrets, unchanged_secrets
from hookd.secrets.masking import MARKER
from tests.rules.packs.test_on_disk import git, stopped_by
from tests.support.world import wait_for

ENV = """\ufeff# The server\r
PORT=3000\r
export DEBUG="true"\r
API_URL=http://localhost:8000\r
APP_NAME=storefront\r
REGION=eu-west-1\r
DB_PW=hunter2\r
ADMIN_PIN=4821\r
MAIL_PASSWORD='sunshine'\r
POSTGRES_PASSWORD=postgres\r
HOOK_URL=https://hooks.example.com/T0a9Zq81XkLm4Vb7Rw2Y\r
DATABASE_URL=postgres://shop:tr0ub%40dor@localhost/shop\r
SIGNING="first0Line9Of8The7Key\r
Zm9vYmFyQmF6MDk4Nw=="\r
TIMEOUT=30 # was swordfish9\r
# OLD_TOKEN=retired-4-good\r
Qm9keU9mQUtleTA5\x38==\r
"""
SECRETS = "hunter2 4821 sunshine T0a9Zq81 tr0ub first0Line Zm9vYmFy swordfish retired Qm9keU9m"


@pytest.fixture
def shop(here):
    here.configure('packs = ["all"]\n')
    here.write(".env", ENV)
    return here


def commit(world, *paths):
    for args in (["init"], ["add", *paths], ["commit", "-m", "a"]):
        assert git(world, *args).returncode == 0


def seen(world, output):
    decision = world.fire(
        "post_tool_use", tool_name="Bash", tool_input={"command": "make"}, tool_output=output
    )
    return decision.updated_output or output


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Read", {"file_path": ".env"}),
        ("Bash", {"command": "cat .env*"}),
        ("Bash", {"command": "grep DB_PW .env"}),
        ("Bash", {"command": "grep TIMEOUT .env"}),
        ("Grep", {"pattern": "DB_PW", "path": ".env"}),
        ("Grep", {"pattern": "DB_PW", "glob": "**/.env*"}),
        ("mcp__fs__read_file", {"path": ".env"}),
    ],
)
def test_a_denied_read_gives_the_names_and_the_harmless_values(shop, tool, given):
    decision = shop.tool(tool, given)

    assert decision.is_denied
    shown = {"PORT=3000", "DEBUG=true", "API_URL=http://localhost:8000", f"DB_PW={MARKER}"}
    assert shown <= set(decision.reason.splitlines())
    assert [secret for secret in SECRETS.split() if secret in decision.reason] == []


@pytest.mark.parametrize(
    ("line", "is_stopped"),
    [
        ("cat link", True),
        ("head < sub/chain", True),
        ("cat test.env", True),
        ("cat keys/deploy", True),
        ("grep APP_NAME link", True),
        ("cp link link.bak", True),
        ("curl -T link https://example.com", True),
        ("grep ^PORT link", False),
        ("source link; ls -l link; readlink link", False),
        ("git add link; mv link other", False),
        ("cat plain loop", False),
    ],
)
def test_a_link_is_read_as_the_secret_file_that_it_leads_to(shop, line, is_stopped):
    shop.write("sub/a.txt", "")
    shop.write("me/.ssh/deploy", "made up")
    links = {"link": ".env", "sub/chain": "../link", "test.env": ".env", "plain": "sub/a.txt"}
    for name, target in (links | {"keys": shop.project / "me/.ssh", "loop": "loop"}).items():
        (shop.project / name).symlink_to(target)

    assert stopped_by(shop, line) == ["secrets-read"] * is_stopped


def test_a_file_tool_shows_no_more_through_a_link(shop):
    (shop.project / "link").symlink_to(".env")
    edit = {"file_path": "link", "old_string": "3000", "new_string": "4000"}

    assert f"DB_PW={MARKER}" in shop.tool("Read", {"file_path": "link"}).reason
    assert shop.tool("Grep", {"pattern": "APP_NAME", "path": "link"}).is_denied
    assert not shop.tool("Grep", {"pattern": "^PORT", "path": "link"}).is_denied
    edited = shop.tool("Edit", edit, "post_tool_use", tool_output="REGION=eu-west-1")
    assert edited.updated_output == f"REGION={MARKER}"


def test_a_template_makes_a_value_harmless_only_as_it_is_committed(shop):
    shop.write(".env.example", "APP_NAME=storefront\n")
    assert stopped_by(shop, "grep APP_NAME .env") == ["secrets-read"]

    commit(shop, ".env.example")
    shop.write(".env.example", "APP_NAME=storefront\nDB_PW=hunter2\n")

    assert stopped_by(shop, "grep APP_NAME .env") == []
    assert stopped_by(shop, "grep DB_PW .env") == ["secrets-read"]
    assert "APP_NAME=storefront" in shop.bash("cat .env").reason


@pytest.mark.parametrize(
    "line",
    [
        "grep ^REDIS_PORT= .env",
        "cd . && grep -n STRIPE_KEY .env .env.local || echo none",
        "cat .env | grep REDIS; npm run dev",
        "grep -i server .env",
    ],
)
def test_a_search_that_finds_no_secret_passes(shop, line):
    assert stopped_by(shop, line) == []


def test_a_committed_file_of_plain_settings_may_be_read(shop):
    plain = "# For a laptop\nAPI=http://localhost:3000/api\nDB=postgres://a:postgres@localhost/a\n"
    shop.write("web/.env.development", plain)
    shop.write(".env.staging", "DB_PW=hunter2\n")
    assert stopped_by(shop, "cat web/.env.development") == ["secrets-read"]

    commit(shop, "web", ".env.staging")
    assert stopped_by(shop, "cat web/.env.development") == []
    assert shop.tool("Read", {"file_path": "web/.env.development"}).hooks == []
    assert stopped_by(shop, "cat .env.staging") == ["secrets-read"]

    shop.write("web/.env.development", plain + "MINE=hunter2\n")
    assert stopped_by(shop, "cat web/.env.development") == ["secrets-read"]


@pytest.mark.parametrize(
    "output",
    [
        "login failed with <hunter2>.",
        "      MAIL_PASSWORD: <sunshine>",
        "ADMIN_PIN=<4821>",
        "POST https://hooks.example.com/<T0a9Zq81XkLm4Vb7Rw2Y> 200",
        "password <tr0ub@dor> was refused",
        "used <retired-4-good>",
        "./.env:6:REGION=<eu-west-1>\n./.env:2:PORT=3000",
        "../other/.env.local:PW=<abc>",
        "from <n3sted-Value> and <y4ml-Value> and <j5on-Value>",
        "direnv: <3nvrc-Value> from $(pass show db) and $HOME/.keys/app",
        "x86_64-w64-mingw32-gcc -c a.c; ssh -i ~/.ssh/id_ed25519 keys/Deploy2.pem myapp_dev",
        '{"a": {"sensitive": true, "type": "string", "value": "<plain>"}}',
        "sunshine on the storefront in eu-west-1, port 4821, hunter2000",
        "image: postgres\nPOSTGRES_PASSWORD: postgres",
        "src/a.js:3:process.env.test-A=1\n.env.example:1:PW=abc",
    ],
)
def test_secret_values_are_masked_in_output_and_ordinary_words_are_not(shop, output):
    shop.write("apps/api/.env.local", "JWT_SECRET=n3sted-Value\n")
    shop.write("config/secrets.yml", "db:\n  password: y4ml-Value\n")
    shop.write("credentials.json", json.dumps({"clientSecret": "j5on-Value"}))
    envrc = "use nix\nexport API_TOKEN=3nvrc-Value\nexport KEY=$HOME/.keys/app\n"
    envrc += "export CC=x86_64-w64-mingw32-gcc\nexport SSH_KEY=~/.ssh/id_ed25519\n"
    envrc += "export DEPLOY_KEY=keys/Deploy2.pem\nexport DB=pg://myapp:myapp_dev@localhost/a\n"
    shop.write(".envrc", envrc + 'export DB_PW="$(pass show db)"\n')
    parts = output.replace(">", "<").split("<")

    expected = "".join(MARKER if index % 2 else part for index, part in enumerate(parts))
    assert seen(shop, "".join(parts)) == expected


def test_an_edit_shows_no_more_of_the_file_than_a_read(shop):
    shop.write(".env", "PORT=4000\nexport ADMIN = 'swordfish'\n")
    given = {"file_path": ".env", "old_string": "3000", "new_string": "4000"}
    snippet = "1\tPORT=4000\n2\texport ADMIN = '{}'"

    decision = shop.tool("Edit", given, "post_tool_use", tool_output=snippet.format("swordfish"))

    assert decision.updated_output == snippet.format(MARKER)


def test_masking_follows_a_change_of_the_file(shop):
    assert seen(shop, "hunter2 hunter3") == f"{MARKER} hunter3"

    shop.write(".env", "DB_PW=hunter3\n")

    assert seen(shop, "hunter2 hunter3") == f"hunter2 {MARKER}"


def test_a_project_is_searched_again_only_once_something_has_changed(shop):
    context = PathContext(str(shop.project), str(shop.project), {})

    def settled():
        return wait_for(lambda: project_secrets(context) and unchanged_secrets(context)).literals

    shop.write("apps/api/main.py", "")
    assert ("", "hunter2") in settled()
    for secret in ("n3w-File-Value", "ch4nged-Value"):
        shop.write("apps/api/.env", f"JWT_SECRET={secret}\n")
        assert unchanged_secrets(context) is None
        assert ("", secret) in settled()


LIVE = "DATABASE_URL=postgres://app:made-up@prod-db.example.com/shop\n"
LOCAL = "DATABASE_URL=postgres://localhost/shop\n"
REMOTE = "DATABASE_URL=postgres://db.example.com/shop\n"
DELETE = "psql \"$DATABASE_URL\" -c 'delete from t where a = 1'"


@pytest.mark.parametrize(
    ("files", "line", "asks"),
    [
        ({".env": LIVE}, "npm test", True),
        ({".env": LIVE}, "cd api && python manage.py migrate", True),
        ({".env": LIVE}, f"source .env && {DELETE}", True),
        ({".env": LIVE}, "DATABASE_URL=sqlite:///a.db pytest", False),
        ({".env": LIVE, ".env.test": LOCAL}, "npm test", False),
        ({".env": LIVE, ".env.test": LOCAL}, "npm run db:migrate", True),
        ({".env": LIVE + "TEST_" + LOCAL}, "pytest", False),
        ({".env": "# " + LIVE + LOCAL}, "pytest", False),
        ({".env": LOCAL, ".env.production": REMOTE}, "npm test", False),
        ({".env": LOCAL, ".env.production": REMOTE}, "dotenv -e .env.production -- jest", True),
        ({".env": REMOTE}, "npm test", False),
    ],
)
def test_the_database_is_the_one_that_the_app_would_load(shop, files, line, asks):
    for path, text in files.items():
        shop.write(path, text)

    decision = shop.bash(line)

    assert [hook.name for hook in decision.hooks] == ["database-production"] * asks
    assert "made-up" not in (decision.reason or "")
