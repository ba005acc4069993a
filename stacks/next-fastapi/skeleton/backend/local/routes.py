"""The part of Supabase Auth's HTTP API that the front end uses. There is no OAuth and no mail."""

from typing import Annotated

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from app.platform.http import inputs
from app.platform.http.guards import SignedIn
from app.platform.schema import types as t
from local.accounts import Accounts, Json

_SHORTEST_PASSWORD = 8


class SignUp(t.Model):
    email: t.Email
    password: t.Text
    data: dict[str, t.Json] | None = None


class Grant(t.Model):
    email: t.Text = ""
    password: t.Text = ""
    refresh_token: Annotated[t.Text, t.named("refresh_token")] = ""


def auth_router(accounts: Accounts) -> APIRouter:
    router = APIRouter(prefix="/auth/v1")

    @router.post("/signup")
    def sign_up(body: Annotated[SignUp, inputs.json(SignUp)]) -> Response:
        if len(body.password) < _SHORTEST_PASSWORD:
            message = f"Password should be at least {_SHORTEST_PASSWORD} characters."
            return _refuse(422, "weak_password", message)
        session = accounts.sign_up(body.email, body.password, body.data or {})
        return _give(session) or _refuse(422, "user_already_exists", "User already registered")

    @router.post("/token")
    def token(body: Annotated[Grant, inputs.json(Grant)], grant_type: str = "") -> Response:
        if grant_type == "password":
            session = accounts.sign_in(body.email, body.password)
            return _give(session) or _refuse(
                400, "invalid_credentials", "Invalid login credentials"
            )
        if grant_type == "refresh_token":
            session = accounts.refresh(body.refresh_token)
            return _give(session) or _refuse(
                400, "refresh_token_not_found", "Invalid refresh token"
            )
        return _refuse(400, "validation_failed", "Unsupported grant type")

    @router.get("/user")
    def user(caller: SignedIn) -> Response:
        found = accounts.user(caller.claims["session_id"])
        return _give(found) or _refuse(403, "session_not_found", "The session has ended")

    @router.post("/logout")
    def sign_out(caller: SignedIn, scope: str = "global") -> Response:
        accounts.sign_out(str(caller.id), caller.claims["session_id"], scope)
        return Response(status_code=204)

    @router.get("/settings")
    def settings() -> Json:
        return {"external": {"email": True}, "disable_signup": False, "mailer_autoconfirm": True}

    @router.get("/.well-known/jwks.json")
    def keys() -> Json:
        return {"keys": [accounts.public_jwk]}

    return router


def _give(body: Json | None) -> Response | None:
    return JSONResponse(body) if body else None


def _refuse(status: int, code: str, message: str) -> Response:
    return JSONResponse({"code": status, "error_code": code, "msg": message}, status)
