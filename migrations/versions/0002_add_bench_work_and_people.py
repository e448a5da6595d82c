"""Add plate codes, studies, notes, transfers, roles and the audit trail"""

import sqlalchemy as sa
from alembic import op

from app.assays.codes import new_code

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _create_tables()
    _extend_assays()
    _extend_plates()
    _extend_observations()
    _extend_accounts()
    op.add_column("photos", sa.Column("label_code", sa.String()))
    op.add_column("deliveries", _filled("kind", sa.String(32), "notice"))
    with op.batch_alter_table("deliveries") as deliveries:
        deliveries.alter_column("notice_id", existing_type=sa.Integer(), nullable=True)


def _filled(name: str, kind: sa.types.TypeEngine, value: str) -> sa.Column:  # type: ignore[type-arg]
    return sa.Column(name, kind, nullable=False, server_default=value)


def _create_tables() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("name_key", sa.String(), nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id")),
        sa.Column("assay_id", sa.Integer(), sa.ForeignKey("assays.id"), index=True),
        sa.Column("place_path", sa.String(), index=True),
        sa.Column("place_name", sa.String()),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("assay_id", sa.Integer(), sa.ForeignKey("assays.id"), nullable=False, index=True),
        sa.Column("plate_id", sa.Integer(), sa.ForeignKey("plates.id")),
        sa.Column("day", sa.Double()),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("for_scorers", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "transfers",
        sa.Column("plate_id", sa.Integer(), sa.ForeignKey("plates.id"), primary_key=True),
        sa.Column("day", sa.Integer(), primary_key=True),
    )


def _extend_assays() -> None:
    with op.batch_alter_table("assays") as assays:
        assays.add_column(sa.Column("study_id", sa.Integer()))
        assays.add_column(sa.Column("key_holder_id", sa.Integer()))
        assays.add_column(_filled("was_unblinded", sa.Boolean(), "0"))
        for name in ("scoring_weekdays", "scoring_days", "dead_reasons"):
            assays.add_column(_filled(name, sa.JSON(), "[]"))
        assays.add_column(sa.Column("finished_at", sa.DateTime()))
        assays.add_column(sa.Column("deleted_at", sa.DateTime()))
        assays.create_index("ix_assays_study_id", ["study_id"])
        assays.create_foreign_key("fk_assays_study_id", "studies", ["study_id"], ["id"])
        assays.create_foreign_key("fk_assays_key_holder_id", "users", ["key_holder_id"], ["id"])


def _extend_plates() -> None:
    op.add_column("plates", _filled("code", sa.String(), ""))
    op.add_column("plates", _filled("excluded", sa.Boolean(), "0"))
    op.add_column("plates", sa.Column("censored_from_day", sa.Double()))
    op.add_column("plates", _filled("loss_reason", sa.String(), ""))
    database = op.get_bind()
    ids = database.scalars(sa.text("SELECT id FROM plates")).all()
    codes: set[str] = set()
    while len(codes) < len(ids):
        codes.add(new_code())
    if ids:
        database.execute(
            sa.text("UPDATE plates SET code = :code WHERE id = :id"),
            [{"id": plate_id, "code": codes.pop()} for plate_id in ids],
        )
    op.create_index("ix_plates_code", "plates", ["code"], unique=True)


def _extend_observations() -> None:
    op.add_column("observations", sa.Column("censored_by_reason", sa.JSON()))
    op.add_column("observations", _filled("blind", sa.Boolean(), "0"))
    as_object = "json_object" if op.get_bind().dialect.name == "sqlite" else "json_build_object"
    op.execute(
        f"UPDATE observations SET censored_by_reason = {as_object}"
        "(censor_reason, coalesce(censored, 0)) WHERE censor_reason IS NOT NULL"
    )
    with op.batch_alter_table("observations") as observations:
        observations.drop_column("censor_reason")
    op.create_index("ix_observations_user_id_plate_id", "observations", ["user_id", "plate_id"])


def _extend_accounts() -> None:
    op.add_column("tokens", sa.Column("role", sa.String(32)))
    op.add_column("users", _filled("role", sa.String(32), "member"))
    op.add_column("users", _filled("active", sa.Boolean(), "1"))
    op.add_column("users", _filled("takes_digest", sa.Boolean(), "0"))
    op.add_column("users", sa.Column("digest_on", sa.Date()))
    op.execute(
        "UPDATE users SET role = 'admin' "
        "WHERE id = (SELECT min(id) FROM users WHERE password_hash IS NOT NULL)"
    )
