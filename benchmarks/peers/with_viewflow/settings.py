import os
import secrets

from psycopg.conninfo import conninfo_to_dict

_login = conninfo_to_dict(os.environ["PEER_DATABASE"])

SECRET_KEY = secrets.token_hex()
ALLOWED_HOSTS = ["127.0.0.1"]
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "viewflow", "viewflow.workflow", __package__]
MIDDLEWARE = [f"{__package__}.middleware.bearer_token"]
ROOT_URLCONF = f"{__package__}.flows"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _login["dbname"],
        "CONN_MAX_AGE": None,
        **{name.upper(): _login[name] for name in ("user", "password", "host", "port")},
    }
}
