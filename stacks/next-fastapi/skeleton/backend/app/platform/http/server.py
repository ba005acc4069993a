"""Assembles the FastAPI app, and serves it."""

from collections.abc import Sequence
from threading import Thread

import uvicorn
from fastapi import APIRouter, FastAPI
from fastapi.responses import JSONResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute

from app.conventions import HEALTH_BODY, HEALTH_PATH
from app.outside import Outside
from app.platform.db.database import Database
from app.platform.db.expiry import keep_sweeping
from app.platform.errors import HttpError
from app.platform.http import docs
from app.platform.http.boundary import Boundary
from app.platform.http.failures import failure
from app.platform.log import configure_logging, log
from app.platform.runtime import Running, Runtime
from app.platform.tokens import TokenVerifier
from app.settings import Settings

# Longer than a proxy keeps an idle connection, so that the proxy is the one to close it.
_KEEP_ALIVE_SECONDS = 125

_health = APIRouter()


@_health.get(HEALTH_PATH)
def check_health(runtime: Running) -> JSONResponse:
    try:
        runtime.database.ping()
    except SQLAlchemyError:
        log.exception("the health check failed")
        raise HttpError(503, "The database is unreachable") from None
    return JSONResponse(HEALTH_BODY)


def create_app(
    settings: Settings, verifier: TokenVerifier, routers: Sequence[APIRouter]
) -> FastAPI:
    database = Database(settings.DATABASE_URL, settings.DATABASE_POOL_SIZE)
    database.require_row_security()

    routes = [route for router in [_health, docs.router, *routers] for route in router.routes]
    app = FastAPI(routes=sorted(routes, key=_rank), openapi_url=None, redirect_slashes=False)
    app.state.runtime = Runtime(settings, database, verifier, Outside(settings))
    app.add_exception_handler(HTTPException, lambda _request, error: failure(error))
    app.add_middleware(Boundary, log_requests=settings.LOG_REQUESTS)
    return app


def _rank(route: BaseRoute) -> list[bool]:
    """The first match wins, so /things/new must come before /things/{id}."""
    return [segment.startswith("{") for segment in getattr(route, "path", "").split("/")]


def serve(app: FastAPI, settings: Settings) -> None:
    configure_logging()
    Thread(target=keep_sweeping, args=[app.state.runtime.database], daemon=True).start()
    log.info("serving on http://%s:%s", settings.HOST, settings.PORT)
    uvicorn.run(
        app,
        host=settings.HOST,
        port=settings.PORT,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
