"""The set, image or model in a route's path, with the set locked unless the request only reads."""

from typing import Annotated

from fastapi import Depends, Request

from app.db import require
from app.errors import NotFoundError
from app.learning import images
from app.learning.models import Image, ImageModel, ImageSet
from app.web.access import Db, PathId


def _set(request: Request, db: Db, set_id: PathId) -> ImageSet:
    return images.load_set(db, set_id, for_writing=request.method != "GET")


def _image(request: Request, db: Db, image_id: PathId) -> tuple[ImageSet, Image]:
    image = require(db, Image, image_id)
    return _set(request, db, image.set_id), image


def _model(db: Db, model_id: PathId) -> ImageModel:
    """Even a deleted one, since results may rest on it."""
    if model := db.get(ImageModel, model_id):
        return model
    raise NotFoundError(f"There is no model number {model_id}")


TheSet = Annotated[ImageSet, Depends(_set)]
TheImage = Annotated[tuple[ImageSet, Image], Depends(_image)]
TheModel = Annotated[ImageModel, Depends(_model)]
