import pytest

from hookd.util import masking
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
        f"psql postgres://me:{SECRET}@db/x",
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
        "sort -u file",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masking.mask(text) == text


def test_a_field_named_like_a_secret_is_withheld_at_any_depth():
    value = {"a": [{"apiKey": "x", "tokens_used": 3, "name": "n"}]}

    assert masking.mask_value(value) == {
        "a": [{"apiKey": "[masked]", "tokens_used": 3, "name": "n"}]
    }
