"""Serves the API in production, where Supabase Auth says who a caller is."""

import os

from app.platform.auth import SupabaseSettings, supabase_verifier
from app.platform.environment import read_settings
from app.platform.http.server import create_app, serve
from app.routes import ROUTERS
from app.settings import Settings

settings = read_settings(Settings, os.environ)
verifier = supabase_verifier(read_settings(SupabaseSettings, os.environ))
serve(create_app(settings, verifier, ROUTERS), settings)
