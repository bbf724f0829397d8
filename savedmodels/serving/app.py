"""The server: its models, its routes, and its errors."""

import asyncio
import concurrent.futures
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from savedmodels.serving.limits import MOST_BYTES, MOST_NUMBERS, SMALL, BusyError, Room
from savedmodels.serving.page import forecast_pasted_table, render_page
from savedmodels.serving.protocol import Prediction, read_request, write_response
from savedmodels.serving.served import Served
from zoo_io.errors import InputError, describe_failure

MODEL = "/v1/models/{name:[^/:]+}"
AVAILABLE = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
CUT_ROWS = "Zoo-Cut-Rows"
NUMBER_BYTES = 4
SLOWEST_READ = 60  # seconds in which a client must take the next piece of a large answer

log = logging.getLogger(__name__)


def find_versions(paths: Sequence[Path]) -> dict[str, dict[int, Path]]:
    """Return each model's exports, by its name and their numbers."""
    folders: dict[str, dict[int, Path]] = {}
    for path in paths:
        name = re.sub(r"[^\w.+-]", "_", path.resolve().name)
        if name in folders:
            raise InputError(f"two models are named '{name}'. Rename one's folder.")
        versions = {int(one.name): one for one in path.glob("*/") if one.name.isdecimal()}
        folders[name] = dict(sorted(versions.items())) or {1: path}
    return folders


class Server:
    def __init__(self, paths: Sequence[Path]) -> None:
        folders = find_versions(paths)
        self.models = {
            name: {number: Served(path) for number, path in versions.items()}
            for name, versions in folders.items()
        }
        self._page = render_page({name: own[max(own)] for name, own in self.models.items()})
        self._reader = concurrent.futures.ThreadPoolExecutor(1)
        self._requests = Room(16 * MOST_BYTES, "requests")
        self._answers = Room(2 * MOST_NUMBERS * NUMBER_BYTES, "answers")

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_errors_as_json], client_max_size=MOST_BYTES)
        app.router.add_get("/", self.page)
        app.router.add_post("/page/{name}/forecast", self.forecast_table)
        app.router.add_get("/health", self.health)
        app.router.add_get("/v1/models", self.listing)
        for model in (MODEL, MODEL + "/versions/{version:[0-9]{1,18}}"):
            app.router.add_get(model, self.status)
            app.router.add_get(f"{model}/metadata", self.metadata)
            app.router.add_post(f"{model}:predict", self.predict)
        return app

    def _versions(self, request: web.Request) -> dict[int, Served]:
        """The one that is asked for, or all."""
        name, wanted = request.match_info["name"], request.match_info.get("version")
        versions = self.models.get(name, {}).items()
        if found := {
            number: one for number, one in versions if wanted is None or number == int(wanted)
        }:
            return found
        asked = f"Latest({name})" if wanted is None else f"Specific({name}, {wanted})"
        raise web.HTTPNotFound(
            text=f"Servable not found for request: {asked}. Served: {', '.join(self.models)}."
        )

    async def health(self, request: web.Request) -> web.Response:
        """The server listens only once every model is loaded."""
        return web.json_response({"status": "ok"})

    async def listing(self, request: web.Request) -> web.Response:
        models = [
            {"name": name, "versions": list(map(str, own)), "task": own[max(own)].model.task}
            for name, own in self.models.items()
        ]
        return web.json_response({"models": models})

    async def status(self, request: web.Request) -> web.Response:
        versions = [{"version": str(number), **AVAILABLE} for number in self._versions(request)]
        return web.json_response({"model_version_status": versions})

    async def metadata(self, request: web.Request) -> web.Response:
        number, served = max(self._versions(request).items())
        spec = {"name": request.match_info["name"], "signature_name": "", "version": str(number)}
        metadata = {"signature_def": {"signature_def": served.metadata}}
        return web.json_response({"model_spec": spec, "metadata": metadata})

    async def predict(self, request: web.Request) -> web.StreamResponse:
        _, served = max(self._versions(request).items())
        with self._requests.holding(_stated_size(request)):
            asked = await self._read(request, served)
            with self._answers.holding(NUMBER_BYTES * await served.admit(asked)):
                outputs, cut = await served.answer(asked)
                headers = {CUT_ROWS: ",".join(map(str, cut))} if cut else {}
                return await _send(request, write_response(outputs, asked.by_row), headers)

    async def _read(self, request: web.Request, served: Served) -> Prediction:
        """Large bodies are converted one at a time, beside the event loop."""
        body, signatures = await request.read(), served.model.signatures
        if len(body) <= SMALL:
            return read_request(body, signatures)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._reader, read_request, body, signatures)

    async def forecast_table(self, request: web.Request) -> web.Response:
        _, served = max(self._versions(request).items())
        with self._requests.holding(_stated_size(request)):
            table, loop = await request.read(), asyncio.get_running_loop()
            found = await loop.run_in_executor(served.pool, forecast_pasted_table, served, table)
        return web.json_response(found)

    async def page(self, request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html")


def _stated_size(request: web.Request) -> int:
    if (size := request.content_length or 0) > MOST_BYTES:
        raise web.HTTPRequestEntityTooLarge(MOST_BYTES, size)
    return size


async def _send(
    request: web.Request, pieces: Iterator[str], headers: dict[str, str]
) -> web.StreamResponse:
    """Send a large answer piece by piece, so that it is never whole and others get their turn."""
    first, second = next(pieces), next(pieces, None)
    if second is None:
        return web.json_response(text=first, headers=headers)
    response = web.StreamResponse(headers=headers)
    response.content_type, response.charset = "application/json", "utf-8"
    await response.prepare(request)
    try:
        for piece in itertools.chain([first, second], pieces):
            await asyncio.wait_for(response.write(piece.encode()), SLOWEST_READ)
            await asyncio.sleep(0)
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
    return response


@web.middleware
async def _errors_as_json(request: web.Request, handler: Any) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as error:
        status, message = error.status, error.text
    except InputError as error:
        status, message = 400, str(error)
    except BusyError as error:
        status, message = 503, str(error)
    except Exception as error:
        log.warning(f"{request.path} failed. {describe_failure(error)}")
        status, message = 500, describe_failure(error)
    return web.json_response({"error": message}, status=status)
