import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookd.secrets import masking
from hookd_protocol import framing

SECRET = "hunter2hunter2hunter2"


@pytest.mark.parametrize(
    "text",
    [
        f"export DB_PASSWORD={SECRET}",
        f"SECRET_KEY_BASE={SECRET} rails s",
        f"api_key: '{SECRET} more'",
        f'password := "{SECRET}"',
        f"'password' => '{SECRET}'",
        f'password = "a\\"b{SECRET}"',
        f'password="{SECRET}\nsecond line"',
        f'curl -d "{{\\"password\\":\\"{SECRET}\\"}}"',
        f"curl -H 'Authorization: Bearer {SECRET}'",
        f"curl -H 'Cookie: a=b; session={SECRET}'",
        f"curl -u me:{SECRET} example.test",
        f"login --token {SECRET}",
        f"sshpass -p {SECRET} ssh host",
        f"htpasswd -bc users ann {SECRET}",
        f"htpasswd -nbB ann {SECRET} > users",
        f"mysql -h db -u root -p{SECRET} app",
        f"docker login --username ghp_{SECRET * 2} -p {SECRET}",
        f"redis-cli -h db -a {SECRET} ping",
        f"aws configure set aws_secret_access_key {SECRET}",
        f"mysql -p{SECRET} -e 'select 1'",
        f"twine upload -u me -p {SECRET} dist/*",
        f"mongosh -p {SECRET}",
        f"sqlcmd -S db -U sa -P {SECRET}",
        f"dotnet nuget push a.nupkg -k {SECRET}",
        f"npx wrangler secret put STRIPE <<< {SECRET}",
        f"gh secret set API_TOKEN --body '{SECRET} {SECRET}'",
        f"gh secret set API_TOKEN -R a/b <<'E'\n{SECRET}\nE",
        f"gh secret set STRIPE -b'{SECRET}'",
        f"echo -n {SECRET}|gh secret set STRIPE",
        f"printf '%s' \"{SECRET}\" | npx vercel env add STRIPE production",
        f"echo {SECRET} | docker login -u me --password-stdin",
        f"fly secrets set -a app A={SECRET} B='{SECRET}'",
        f"az keyvault secret set --name a --value {SECRET}",
        f"psql postgres://me:{SECRET}@db/x",
        f"psql postgres://me:a/{SECRET}@db/x",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END",
        *(f"{prefix}{SECRET * 2}" for prefix in ("ghp_", "sk-ant-", "xoxb-", "glpat-", "hf_")),
    ],
)
def test_a_secret_is_masked_and_the_quick_look_never_misses_it(text):
    assert "hunter2" not in masking.mask(text)
    assert masking.may_hold_secret(framing.encode(text))


@pytest.mark.parametrize(
    "text",
    [
        "git commit -m 'Fix the password prompt'",
        "grep -r token src",
        "max_tokens=1000",
        "git clone ssh://git@host/x",
        "curl http://localhost:5173/src/a@2x.png",
        "sort -u file",
        "echo hello | wc; gh secret set NAME < file",
        "docker run --name mongo-1 -p 27017:27017 mongo",
        "find mysql -print; mysql -u root -p app",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masking.mask(text) == text


def test_the_command_that_a_secret_is_piped_to_stays():
    assert masking.mask("echo abcd | gh secret set A") == "echo [masked] | gh secret set A"


def test_a_field_named_like_a_secret_is_withheld_at_any_depth():
    value = {"a": [{"apiKey": "x", "tokens_used": 3, "name": "n"}]}

    assert masking.mask_value(value) == {
        "a": [{"apiKey": "[masked]", "tokens_used": 3, "name": "n"}]
    }


@pytest.mark.parametrize(
    "words",
    [
        ["psql", "--password", "hunter2"],
        ["login", "--api-key", "two hunter2", "--verbose"],
        ["sshpass", "-p", "hunter2", "ssh"],
        ["curl", "-u", "me:hunter2"],
        ["curl", "--user", "two words:hunter2"],
        ["curl", "-H", "Authorization:", "hunter2"],
    ],
)
def test_a_command_as_a_list_is_masked_as_its_line_would_be(words):
    assert masking.may_hold_secret(framing.encode(words))
    assert masking.mask_value(words) == [masking.MASK if "hunter2" in w else w for w in words]


@pytest.mark.parametrize("name", [".env", ".env.local", ".env_prod", ".env-ci", ".env~", "a.pem"])
def test_the_quick_look_finds_a_secret_file(name):
    args = {"file_path": name, "content": "hunter2"}

    assert masking.mask_value(args)["content"] == masking.MASK
    assert masking.may_hold_secret(framing.encode(args))


PIECES = [
    *(
        "password",
        "token",
        "--secret",
        "TOKEN_A",
        "cookie: a",
        "authorization",
        "bearer",
        "sshpass",
    ),
    *("=", ":", " ", "\n", '"', "'", "\\", ";", "@", "/", ".", "-", "://", " -u", " -p", "é"),
    *("aaaaaaaa", "eyJaaaaaaaa", "sk-", "AKIA", "xoxb-", "-----BEGIN ", "PRIVATE KEY-----"),
    *("token=abc;", "ghp_" + "a" * 30),
]


def cost(value):
    started = time.thread_time()
    masking.mask_value(value)
    return time.thread_time() - started


@settings(max_examples=120)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.booleans())
def test_ten_times_the_text_costs_about_ten_times_as_much(pieces, as_list):
    unit = pieces if as_list else "".join(pieces)
    small = unit * ((40 if as_list else 3000) // len(unit))

    # One quiet round is enough: noise only ever adds time.
    assert any(cost(small * 10) <= 12 * cost(small) + 0.0002 for _ in range(8))
