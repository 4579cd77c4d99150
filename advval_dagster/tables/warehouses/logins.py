"""A database's URL as the arguments of its driver. The URL may be one that Airflow wrote."""

import base64
import json
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

# Airflow writes a connection's extras under this key, as JSON, unless all of them are text.
AIRFLOW_EXTRAS = "__extra__"
# They steer Airflow's own hooks, and a driver would refuse them.
HOOK_OPTIONS = {
    *("aws_conn_id", "azure_conn_id", "client", "cluster-identifier", "cursor", "dialect"),
    *("escape_column_names", "escape_word_format", "iam", "insert_statement_format"),
    *("placeholder", "redshift", "redshift-serverless", "replace_statement_format"),
    *("sqlalchemy_query", "sqlalchemy_scheme", "workgroup-name"),
}
FLAGS = {"true": True, "false": False}  # a driver would take the text "false" for true

Options = dict[str, Any]


def read_login(scheme: str, rest: str) -> tuple[str, Options]:
    """The URL and the options to give Ibis. The options override the URL's parts."""
    if scheme == "databricks":
        rest = rest.removeprefix("https://")  # Airflow keeps a host's protocol
    url = urlsplit(f"{scheme}://{rest}")
    options = _query_options(url)
    if scheme == "databricks":
        return "", _for_databricks(url, options)
    # Ibis decodes only the password, and a user's name is often an address with an @.
    if "%" in (url.username or ""):
        options.setdefault("user", unquote(url.username or ""))
    if scheme == "snowflake":
        options = _for_snowflake(url, options)
    elif scheme == "mysql" and isinstance(options.get("ssl"), str):
        options["ssl"] = json.loads(options["ssl"])
    return f"{scheme}://{url.netloc}{unquote(url.path)}", options


def _query_options(url: SplitResult) -> Options:
    options: Options = dict(parse_qsl(url.query))
    options |= json.loads(options.pop(AIRFLOW_EXTRAS, "{}"))
    # Older versions of Airflow put this before each field of their form.
    prefix = f"extra__{url.scheme}__"
    return {
        name.removeprefix(prefix): FLAGS.get(str(value).lower(), value)
        for name, value in options.items()
        if name not in HOOK_OPTIONS and value not in (None, "")
    }


def _for_snowflake(url: SplitResult, options: Options) -> Options:
    path = unquote(url.path[1:])
    if "database" in options and path and "/" not in path:  # Airflow's path is the schema
        options = {"schema": path} | options
    if "private_key_file" in options or "private_key_content" in options:
        options = _with_private_key(unquote(url.password or ""), options)
    # Otherwise Ibis creates a database for functions of its own, which no query here calls.
    return options | {"create_object_udfs": False}


def _with_private_key(passphrase: str, options: Options) -> Options:
    """As in Airflow, the password unlocks the key, whose text is PEM, or that in base64."""
    others = options | {"password": None}
    if (text := others.pop("private_key_content", None)) is None:
        return {"private_key_file_pwd": passphrase or None} | others
    from cryptography.hazmat.primitives import serialization  # Snowflake's driver brings it

    pem = text.encode() if "-----BEGIN" in text else base64.b64decode(text)
    key = serialization.load_pem_private_key(pem, passphrase.encode() or None)
    form = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8
    return others | {"private_key": key.private_bytes(*form, serialization.NoEncryption())}


def _for_databricks(url: SplitResult, options: Options) -> Options:
    """Ibis reads no part of this URL. What is absent comes from the DATABRICKS_* variables."""
    login = {
        "server_hostname": options.pop("host", url.hostname),
        "port": url.port,
        "access_token": options.pop("token", unquote(url.password or "")),
    }
    if (path := unquote(url.path)).startswith("/sql/"):
        login["http_path"] = path
    else:
        login["catalog"], _, login["schema"] = path[1:].rpartition("/")
    return {name: value for name, value in login.items() if value} | options
