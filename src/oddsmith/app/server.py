"""Serving the app on loopback, to one browser."""

import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import waitress
from flask import Flask, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from oddsmith.app.copies import MOST_UPLOADED, private_folder
from oddsmith.app.pages import columns, home, progress, recipe, studies, use
from oddsmith.app.workspace import Workspace
from oddsmith.errors import InputError
from oddsmith.tables.names import counted

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "This page opens only at the address that `oddsmith app` printed when it last started.\n"


def serve(folder: Path, port: int, *, open_browser: bool) -> None:
    """Run until stopped from the page, by Ctrl-C, or by the closing of the terminal."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try another --port."
        ) from None
    port, token, ticket = listener.getsockname()[1], secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with private_folder() as copies, closing(Workspace(folder.resolve(), copies)) as workspace:
        tempfile.tempdir = str(copies)  # Libraries spill patient rows to temporary files too.
        app = create_app(workspace)
        admit_only(app, port, token, {ticket})
        server = waitress.create_server(
            app, sockets=[listener], threads=8, max_request_body_size=MOST_UPLOADED
        )
        threading.Thread(target=server.run, daemon=True).start()
        with suppress(KeyboardInterrupt):
            print(f"http://{LOOPBACK}:{port}/?token={token}", flush=True)
            print(f"Studies are kept in {workspace.folder}. Press Ctrl-C to stop.", file=sys.stderr)
            if open_browser:
                address = f"http://{LOOPBACK}:{port}/?token={ticket}"
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            while not workspace.stopping.wait(0.5):  # On Windows, Ctrl-C cannot break an endless wait.
                pass


def create_app(workspace: Workspace) -> Flask:
    app = Flask("oddsmith.app")
    app.config["MAX_FORM_MEMORY_SIZE"] = 20_000_000  # The widest table's form.
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(counted=counted, MOST_UPLOADED=MOST_UPLOADED)
    app.extensions["workspace"] = workspace
    for module in (home, columns, recipe, progress, studies, use):
        app.register_blueprint(module.pages)

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[str, int]:
        return render_template("error.html", error=error), error.code or 500

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers["Cache-Control"] = "no-store"
        return response

    return app


def admit_only(app: Flask, port: int, token: str, tickets: set[str]) -> None:
    """Refuse every request but those of a browser that has the token, from the app's own pages.

    A ticket admits once. The browser is started with one, since other users can read its command line.
    """
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
    cookie = f"oddsmith-{port}"

    def is_token(offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), token.encode())

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        host, offered = request.headers.get("Host"), request.args.get("token", "")
        if host in hosts and request.headers.get("Origin") in (None, f"http://{host}"):
            if request.path == "/" and (is_token(offered) or offered in tickets):
                tickets.discard(offered)
                response = redirect("/")
                response.set_cookie(cookie, token, httponly=True, samesite="Lax")
                return response
            if is_token(request.cookies.get(cookie, "")):
                return None
        return Response(REFUSAL, 403, mimetype="text/plain")
