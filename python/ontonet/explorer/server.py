"""Serves the page on loopback, to its own origin only, and only under a secret path."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

from bokeh.document import Document
from bokeh.models import TabPanel, Tabs
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.settings import settings
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.web import ErrorHandler, RequestHandler

import ontonet as on
from ontonet.explorer.room import RoomView
from ontonet.explorer.trainer import FRAME_MS, TrainerView
from ontonet.explorer.workshop import Subject, Workshop


class _NoToken(RequestHandler):
    def prepare(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain")
        self.finish("Open the whole link that `ontonet explore` printed: it holds a secret token.")


class _Guarded(BokehTornado):  # type: ignore[misc]
    """Checking the host too stops a name that another site has pointed at this machine.

    The token is the first step of every path, the socket's too. It is no cookie, because a browser
    would send that to other users' servers on other ports.
    """

    hosts: Sequence[str]

    def find_handler(self, request: Any, **options: Any) -> Any:
        own = f"http://{request.host}"
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        foreign &= request.headers.get("Sec-Fetch-Dest") != "document"  # a link that was clicked
        if request.host not in self.hosts or request.headers.get("Origin", own) != own or foreign:
            return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})
        given = request.path[: len(self.prefix)].encode(errors="replace")
        if secrets.compare_digest(given, self.prefix.encode()) or request.path == "/favicon.ico":
            return super().find_handler(request, **options)
        return self.get_handler_delegate(request, _NoToken)


def serve(
    subject: Subject,
    scenes: Sequence[on.Scene],
    scene_first: bool,
    port: int,
    ready: Callable[[str], object],
) -> None:
    """Until Ctrl-C. Each visit to the page has a model and scenes of its own."""

    def page(document: Document) -> None:
        workshop = Workshop(subject)
        trainer, room = TrainerView(workshop), RoomView(scenes, document)
        trainer.refresh()
        panels = [
            TabPanel(child=trainer.layout, title="Trainer"),
            TabPanel(child=room.layout, title="Scene"),
        ]
        document.title = "ontonet"
        document.add_root(Tabs(tabs=panels, active=int(scene_first)))
        document.add_periodic_callback(trainer.refresh, FRAME_MS)
        document.on_session_destroyed(lambda context: workshop.stop())

    sockets = bind_sockets(port, "127.0.0.1")
    hosts = [f"{name}:{sockets[0].getsockname()[1]}" for name in ("127.0.0.1", "localhost")]
    settings.resources.set_value("server")  # never a CDN, whatever the environment says
    application = _Guarded({"/": page}, prefix=secrets.token_hex(16), extra_websocket_origins=hosts)
    application.hosts = hosts
    listener = HTTPServer(application)
    listener.add_sockets(sockets)
    server = BaseServer(IOLoop.current(), application, listener)
    server.start()
    ready(f"http://{hosts[0]}{application.prefix}/")
    server.io_loop.start()
