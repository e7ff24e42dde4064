import pytest

from hookd.secrets.names import is_secret_name, secret_variables

SECRET = """
    GH_TOKEN TOKEN GITHUB_TOKEN_2 AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN PGPASSWORD MYSQL_PWD
    DB_PASS SECRET_KEY_BASE OPENAI_API_KEY STRIPE_KEY AZURE_DEVOPS_PAT npm_config__authToken
    TF_VAR_db_password REDISCLI_AUTH SSHPASS TF_TOKEN_app_terraform_io MAPS_APIKEY API_KEY_PROD
"""
ORDINARY = """
    PATH PWD OLDPWD SSH_AUTH_SOCK SSH_ASKPASS XAUTHORITY TOKENIZERS_PARALLELISM MAX_TOKENS GPG_KEY
    TOKEN_FILE PASSWORD_STORE_DIR AWS_ACCESS_KEY_ID NEXT_PUBLIC_API_KEY GIT_CONFIG_KEY_0 KEYTIMEOUT
    SECRET_NAME OAUTH_TOKEN_URL BYPASS MONKEY GIT_AUTHOR_NAME
"""


@pytest.mark.parametrize("name", [*SECRET.split(), *ORDINARY.split()])
def test_a_variable_is_told_by_its_name(name):
    assert is_secret_name(name) == (name in SECRET.split())


def test_a_value_that_is_short_a_word_or_a_path_is_no_secret():
    ordinary = ["", "true", "postgres", "/run/secrets/db", "~/Keys/Service.json", "./key.pem"]
    secret = ["hunter2hunter2", "correcthorsebattery", "/k9Qx+Zr4Tn/2b"]
    env = {f"TOKEN_{number}": value for number, value in enumerate(ordinary + secret)}

    assert list(secret_variables(env | {"EDITOR": "emacsclient-29"}).values()) == secret
