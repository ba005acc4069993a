"""Serves the API on this machine, with the stand-in for Supabase Auth under /auth/v1."""

import os

from app.platform.environment import read_settings
from app.platform.http.server import create_app, serve
from app.routes import ROUTERS
from app.settings import Settings
from local import database
from local.accounts import Accounts
from local.routes import auth_router

url = database.configured_url()
database.prepare(url)
# Anybody who can reach the stand-in can sign up as anybody, so it listens on loopback only.
fixed = {"DATABASE_URL": database.app_url(url), "HOST": "127.0.0.1"}
settings = read_settings(Settings, {**os.environ, **fixed})
accounts = Accounts(url)
serve(create_app(settings, accounts.verifier, [auth_router(accounts), *ROUTERS]), settings)
