from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from sqlalchemy import func, select

from app.errors import NotFoundError
from app.images.decode import SUFFIXES
from app.learning import batches, sets, trainings, views
from app.learning.access import TheModel, TheSet
from app.learning.models import Image, ImageModel, ImageSet
from app.schemas import MAX_ID
from app.web.access import CurrentUser, Db, PageNumber
from app.web.pages import render

pages = APIRouter()

IMAGES_ON_A_PAGE = 48
LABELLED_AT_A_SITTING = 300


@pages.get("/models")
def models_page(request: Request, db: Db) -> HTMLResponse:
    sizes = select(Image.set_id, func.count()).where(~Image.set_aside).group_by(Image.set_id)
    own = select(ImageSet).where(ImageSet.owner_path.is_(None)).order_by(ImageSet.id.desc())
    models = select(ImageModel).where(ImageModel.deleted_at.is_(None)).order_by(ImageModel.id)
    return render(
        request,
        "image_sets.html",
        image_sets=db.scalars(own).all(),
        sizes=dict(db.execute(sizes).all()),
        newest={model.set_id: model for model in db.scalars(models)},
    )


@pages.get("/models/{model_id}")
def model_page(request: Request, model: TheModel, db: Db) -> HTMLResponse:
    return render(request, "image_model.html", model=model, source=db.get(ImageSet, model.set_id))


@pages.get("/image-sets/{set_id}")
def set_page(
    request: Request,
    image_set: TheSet,
    db: Db,
    user: CurrentUser,
    page: PageNumber = 1,
    word: str = "",
    state: str = "",
) -> HTMLResponse:
    shown = described = views.describe(db, image_set, user)
    vocabulary, model = sets.vocabulary_of(db, image_set), batches.model_of(db, image_set)
    if word:
        shown = [one for one in described if word in views.words_of(one)]
    elif state in views.STATES:
        shown = list(filter(views.STATES[state], described))
    versions = select(ImageModel).filter_by(set_id=image_set.id).order_by(ImageModel.id.desc())
    aside = select(Image).filter_by(set_id=image_set.id, set_aside=True).order_by(Image.id)
    return render(
        request,
        "image_set.html",
        image_set=image_set,
        vocabulary=vocabulary,
        total=len(described),
        pending=any(one.pending for one in described),
        reviewed=sum(bool(one.votes) for one in described),
        to_label=len(views.to_label(described, vocabulary, image_set.is_batch)),
        tally=views.tally(described),
        states={name: sum(map(test, described)) for name, test in views.STATES.items()},
        shown=shown[(page - 1) * IMAGES_ON_A_PAGE :][:IMAGES_ON_A_PAGE],
        has_more=len(shown) > page * IMAGES_ON_A_PAGE,
        page=page,
        word=word,
        state=state,
        aside=db.scalars(aside).all(),
        versions=db.scalars(versions).all(),
        training=trainings.status(db, image_set.id),
        model=model,
        usable=batches.usable_models(db) if image_set.is_batch else [],
        suffixes=SUFFIXES,
    )


@pages.get("/image-sets/{set_id}/label")
def label_page(
    request: Request,
    image_set: TheSet,
    db: Db,
    user: CurrentUser,
    image: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
) -> HTMLResponse:
    """A labeller is not shown the others' votes, which would then be no check on them."""
    described, vocabulary = views.describe(db, image_set, user), sets.vocabulary_of(db, image_set)
    queue = views.to_label(described, vocabulary, image_set.is_batch)
    if image and not (queue := [one for one in described if one.id == image]):
        raise NotFoundError(f"{image_set.name} has no image number {image}")
    hidden = set() if image_set.is_batch else {"answer"}
    state = {
        "vocabulary": vocabulary.model_dump(),
        "queue": [one.model_dump(exclude=hidden) for one in queue[:LABELLED_AT_A_SITTING]],
        "total": len(queue),
    }
    return render(
        request,
        "image_label.html",
        image_set=image_set,
        vocabulary=vocabulary,
        state=state,
        pending=sum(one.pending for one in described),
    )
