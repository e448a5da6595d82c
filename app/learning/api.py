from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import FileResponse
from sqlalchemy import select

from app import names
from app.audit import service as audit
from app.captures import uploads
from app.captures.api import CACHED
from app.captures.models import Photo
from app.errors import NotFoundError
from app.exports.formats import write_csv
from app.learning import batches, images, label_files, sets, trainings, views
from app.learning.access import TheImage, TheModel, TheSet
from app.learning.batches import CallState
from app.learning.models import ImageModel, ImageSet
from app.learning.report import Options
from app.learning.schemas import (
    ImageChange,
    ImageOut,
    ModelOut,
    ProgressOut,
    ReviewedIn,
    SetChange,
    SetIn,
    SetOut,
    TableOut,
    TrainingOut,
    UploadOut,
)
from app.learning.vocabulary import Answer
from app.web.access import CurrentLab, CurrentUser, Db, PathId

api = APIRouter(tags=["Image models"])


@api.post("/image-sets", status_code=201)
def create_set(wanted: SetIn, db: Db) -> SetOut:
    """A learning set or, given a model, a batch of images for it to call."""
    return SetOut.model_validate(sets.create(db, wanted))


@api.get("/image-sets")
def list_sets(db: Db) -> list[SetOut]:
    kept = select(ImageSet).where(ImageSet.deleted_at.is_(None)).order_by(ImageSet.id)
    return [SetOut.model_validate(one) for one in db.scalars(kept)]


@api.patch("/image-sets/{set_id}")
def change_set(image_set: TheSet, wanted: SetChange, db: Db) -> SetOut:
    sets.change(db, image_set, wanted)
    return SetOut.model_validate(image_set)


@api.delete("/image-sets/{set_id}", status_code=204)
def delete_set(image_set: TheSet, db: Db) -> None:
    """Its models are no longer offered. It can be restored."""
    trainings.set_deleted(db, image_set, image_set, True)


@api.post("/image-sets/{set_id}/restoration", status_code=204)
def restore_set(set_id: PathId, db: Db) -> None:
    if (image_set := images.lock(db, set_id)) is None:
        raise NotFoundError(f"There is no set of images number {set_id}")
    trainings.set_deleted(db, image_set, image_set, False)


@api.post("/image-sets/{set_id}/images", status_code=201)
def add_image(
    set_id: PathId,
    file: UploadFile,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    folders: Annotated[bool, Form(description="The folder in its name is its label.")] = False,
) -> UploadOut:
    """The same file twice is one image."""
    sets.check_stands_alone(images.load_set(db, set_id))
    received = uploads.receive(lab.store, file.file, file.filename or "")
    image_set = images.load_set(db, set_id, for_writing=True)
    vocabulary = sets.vocabulary_of(db, image_set)
    words = label_files.uploaded_words(received.name, vocabulary) if folders else []
    image, is_repeat = sets.upload(db, image_set, received, user, words)
    return UploadOut(id=image.id, duplicate=is_repeat)


@api.get("/image-sets/{set_id}/images")
def list_images(image_set: TheSet, db: Db, user: CurrentUser) -> list[ImageOut]:
    return views.describe(db, image_set, user)


@api.post("/image-sets/{set_id}/table")
def import_labels(image_set: TheSet, file: UploadFile, db: Db, user: CurrentUser) -> TableOut:
    """Columns `file` and `label`, and optionally `animal`, `day` and `labeller`."""
    name = names.tidy(file.filename or "") or "The table"
    return sets.import_table(db, image_set, file.file.read(), name, user)


@api.get("/image-sets/{set_id}/images.csv", response_class=Response)
def export_labels(image_set: TheSet, db: Db, user: CurrentUser) -> Response:
    """Each image's label, or its standing call."""
    model, table = batches.model_of(db, image_set), BytesIO()
    described, vocabulary = views.describe(db, image_set, user), sets.vocabulary_of(db, image_set)
    write_csv(views.table_rows(described, vocabulary, model.name if model else ""), table)
    saved_as = {"Content-Disposition": f'attachment; filename="images-{image_set.id}.csv"'}
    return Response(table.getvalue(), headers=saved_as, media_type="text/csv")


@api.post("/image-sets/{set_id}/reviewed-images", status_code=204)
def adopt_reviewed_images(image_set: TheSet, wanted: ReviewedIn, db: Db) -> None:
    """Copy a batch's reviewed images into this learning set, for the next version."""
    sets.adopt_reviewed(db, image_set, images.load_set(db, wanted.batch_id))


@api.get("/image-sets/{set_id}/progress")
def read_batch_progress(image_set: TheSet, db: Db) -> ProgressOut:
    calls = batches.standing_calls(db, image_set.id).values()
    left = sum(call.state is CallState.PENDING for call in calls)
    return ProgressOut(pending=left > 0, photos_left=left)


@api.post("/image-sets/{set_id}/training", status_code=202)
def start_training(image_set: TheSet, options: Options, db: Db, user: CurrentUser) -> None:
    """Train the set's next model on the labels as they are when a worker starts."""
    trainings.start(db, image_set, options, user)


@api.get("/image-sets/{set_id}/training")
def read_training(image_set: TheSet, db: Db) -> TrainingOut:
    return trainings.status(db, image_set.id)


@api.delete("/image-sets/{set_id}/training", status_code=204)
def cancel_training(image_set: TheSet, db: Db) -> None:
    trainings.cancel(db, image_set)


@api.get("/images/{image_id}/{size}", response_class=FileResponse)
def view_image(found: TheImage, size: uploads.PreviewSize, lab: CurrentLab) -> FileResponse:
    """An upright JPEG, brightened if it is dim."""
    photo = Photo(sha256=found[1].sha256, name=found[1].name)  # never stored
    return FileResponse(uploads.preview(lab.store, photo, size), 200, CACHED)


@api.patch("/images/{image_id}", status_code=204)
def change_image(found: TheImage, wanted: ImageChange, db: Db) -> None:
    image_set, image = found
    sets.check_stands_alone(image_set)
    given = wanted.model_dump(exclude_none=True).items()
    values = [(field, names.key(one) if isinstance(one, str) else one) for field, one in given]
    audit.assign(db, image, image.name, values, image_set.place)
    images.set_aside(db, image_set, image, image.set_aside)


@api.put("/images/{image_id}/label", status_code=204)
def label_image(found: TheImage, answer: Answer, db: Db, user: CurrentUser) -> None:
    """Your vote in a learning set. In a batch it outranks the model."""
    sets.label(db, *found, user, answer)


@api.delete("/images/{image_id}/label", status_code=204)
def unlabel_image(found: TheImage, db: Db, user: CurrentUser) -> None:
    sets.label(db, *found, user, None)


@api.get("/models")
def list_models(db: Db) -> list[ModelOut]:
    """Newest first, with those that do not beat the baseline."""
    kept = select(ImageModel).join(ImageSet, ImageSet.id == ImageModel.set_id)
    kept = kept.where(ImageModel.deleted_at.is_(None), ImageSet.deleted_at.is_(None))
    return [ModelOut.model_validate(one) for one in db.scalars(kept.order_by(-ImageModel.id))]


@api.get("/models/{model_id}")
def read_model(model: TheModel) -> ModelOut:
    return ModelOut.model_validate(model)


@api.get("/models/{model_id}/file", response_class=FileResponse)
def download_model(model: TheModel, lab: CurrentLab) -> FileResponse:
    """For `wormcast classify`."""
    name = f"model-{model.set_id}-version-{model.version}.safetensors"
    path = lab.store.original(model.sha256)
    return FileResponse(path, media_type="application/octet-stream", filename=name)


@api.delete("/models/{model_id}", status_code=204)
def delete_model(model: TheModel, db: Db) -> None:
    """It is no longer offered. Its calls still stand, and it can be restored."""
    trainings.set_deleted(db, images.load_set(db, model.set_id, for_writing=True), model, True)


@api.post("/models/{model_id}/restoration", status_code=204)
def restore_model(model: TheModel, db: Db) -> None:
    trainings.set_deleted(db, images.load_set(db, model.set_id, for_writing=True), model, False)
