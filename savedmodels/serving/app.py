"""The server: its models, its routes, and its errors."""

import concurrent.futures
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web

from savedmodels.runtime.exported import Exported, count_callers
from savedmodels.serving.batching import Batcher, BusyError
from savedmodels.serving.protocol import read_request, write_response
from zoo_io.errors import InputError, describe_failure
from zoo_io.exports.formats import SAVEDMODEL
from zoo_io.exports.signatures import LoadedSignature, TensorForm
from zoo_io.tables.sources import input_names

MOST_BYTES = 8 * 2**20  # in a request's body
MODEL = "/v1/models/{name:[^/:]+}"
AVAILABLE = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}

log = logging.getLogger(__name__)


class Served:
    """One version of one model."""

    def __init__(self, path: Path, pool: concurrent.futures.Executor, callers: int) -> None:
        self.model = Exported(path)
        signatures = self.model.signatures.items()
        self.specs = {name: one.inputs for name, one in signatures}
        self.batchers = {name: Batcher(one, pool, callers) for name, one in signatures}
        self.metadata = {name: _definition(one) for name, one in signatures}
        self.bad_input: type[Exception] = InputError
        if self.model.format == SAVEDMODEL:
            from savedmodels.runtime import savedmodel

            self.metadata = savedmodel.signature_definitions(path)
            self.bad_input = savedmodel.BAD_INPUT

    def fields(self) -> dict[str, str]:
        """How the page asks for each input."""
        kinds = self.model.sources
        images = {name for column, name in input_names(kinds).items() if kinds[column] == "image"}
        return {
            name: "image" if name in images else _field_kind(spec)
            for name, spec in sorted(self.specs["serving_default"].items())
        }


def _field_kind(spec: TensorForm) -> str:
    if spec.dtype == "string":
        return "text"
    return "number" if spec == ("float32", (None,)) else "json"


def _definition(signature: LoadedSignature) -> dict[str, Any]:
    """Describe another format's signature as TensorFlow Serving would a SavedModel's."""

    def tensor(name: str, form: TensorForm) -> dict[str, Any]:
        dtype = f"DT_{form.dtype.replace('float32', 'float').upper()}"
        sizes = [{"size": str(size or -1)} for size in form.shape or ()]
        return {"name": f"{name}:0", "dtype": dtype, "tensor_shape": {"dim": sizes}}

    sides = {"inputs": signature.inputs, "outputs": signature.outputs}
    return {
        **{side: {n: tensor(n, form) for n, form in own.items()} for side, own in sides.items()},
        "method_name": "tensorflow/serving/predict",
    }


class Server:
    def __init__(self, paths: Sequence[Path]) -> None:
        folders: dict[str, dict[int, Path]] = {}
        for path in paths:
            name = re.sub(r"[^\w.+-]", "_", path.resolve().name)
            if name in folders:
                raise InputError(f"two models are named '{name}'. Rename one's folder.")
            versions = {int(one.name): one for one in path.glob("*/") if one.name.isdecimal()}
            folders[name] = dict(sorted(versions.items())) or {1: path}
        callers = count_callers()
        pool = concurrent.futures.ThreadPoolExecutor(callers)
        self.models = {
            name: {number: Served(path, pool, callers) for number, path in versions.items()}
            for name, versions in folders.items()
        }

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_errors_as_json], client_max_size=MOST_BYTES)
        app.router.add_get("/", self.page)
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

    async def status(self, request: web.Request) -> web.Response:
        versions = [{"version": str(number), **AVAILABLE} for number in self._versions(request)]
        return web.json_response({"model_version_status": versions})

    async def metadata(self, request: web.Request) -> web.Response:
        number, served = max(self._versions(request).items())
        spec = {"name": request.match_info["name"], "signature_name": "", "version": str(number)}
        metadata = {"signature_def": {"signature_def": served.metadata}}
        return web.json_response({"model_spec": spec, "metadata": metadata})

    async def predict(self, request: web.Request) -> web.Response:
        _, served = max(self._versions(request).items())
        if (request.content_length or 0) > MOST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MOST_BYTES, request.content_length or 0)
        asked = read_request(await request.read(), served.specs)
        try:
            outputs = await served.batchers[asked.signature].answer(asked.inputs)
        except InputError:
            raise
        except served.bad_input as error:
            raise InputError(describe_failure(error)) from error
        return web.json_response(write_response(outputs, asked.by_row))

    async def page(self, request: web.Request) -> web.Response:
        latest = {name: versions[max(versions)] for name, versions in self.models.items()}
        models = [
            {"name": name, "fields": one.fields(), "labels": one.model.description.get("labels")}
            for name, one in latest.items()
        ]
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("savedmodels", "."), autoescape=True
        )
        page = environment.get_template("serving/page.html").render(models=models)
        return web.Response(text=page, content_type="text/html")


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
