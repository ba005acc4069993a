"""The OpenAPI document and Swagger UI, from local files so that they work offline."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse, HTMLResponse

from app.conventions import DOCS_PATH

# The same document that the front end's client and the tests are rendered from.
_OPENAPI = Path(__file__).parents[4] / "openapi.json"
_ASSETS = files("fastapi_offline") / "static"
_PAGE = f"""<!doctype html>
<html lang="en">
  <meta charset="utf-8" />
  <title>API documentation</title>
  <link rel="stylesheet" href="{DOCS_PATH}/swagger-ui.css" />
  <div id="docs"></div>
  <script src="{DOCS_PATH}/swagger-ui-bundle.js"></script>
  <script>SwaggerUIBundle({{ url: "/openapi.json", dom_id: "#docs", validatorUrl: null }});</script>
</html>"""

router = APIRouter()


@router.get("/openapi.json")
def openapi() -> FileResponse:
    return FileResponse(_OPENAPI)


@router.get(DOCS_PATH)
def page() -> HTMLResponse:
    return HTMLResponse(_PAGE)


@router.get(f"{DOCS_PATH}/swagger-ui.css")
def styles() -> FileResponse:
    return FileResponse(str(_ASSETS / "swagger-ui.css"))


@router.get(f"{DOCS_PATH}/swagger-ui-bundle.js")
def script() -> FileResponse:
    return FileResponse(str(_ASSETS / "swagger-ui-bundle.js"))
