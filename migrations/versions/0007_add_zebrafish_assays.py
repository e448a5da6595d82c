"""Add zebrafish assays"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "zebrafish_assays",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("compound", sa.String(), nullable=False),
        sa.Column("unit", sa.String(), nullable=False),
        sa.Column("start_date", sa.Date()),
        sa.Column("hours", sa.JSON(), nullable=False),
        sa.Column("defects", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("batch_id", sa.Integer(), sa.ForeignKey("image_sets.id")),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("finished_at", sa.DateTime()),
        sa.Column("deleted_at", sa.DateTime()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "zebrafish_wells",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "assay_id",
            sa.Integer(),
            sa.ForeignKey("zebrafish_assays.id"),
            nullable=False,
            index=True,
        ),
        sa.Column("plate", sa.String(), nullable=False),
        sa.Column("position", sa.String(), nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.Column("concentration", sa.Double(), nullable=False),
        sa.Column("embryos", sa.Integer(), nullable=False),
        sa.Column("excluded", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "zebrafish_imports",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("choices", sa.JSON(none_as_null=True)),
        sa.Column("confirmed_at", sa.DateTime()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "zebrafish_scores",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "well_id", sa.Integer(), sa.ForeignKey("zebrafish_wells.id"), nullable=False, index=True
        ),
        sa.Column("hours", sa.Double(), nullable=False),
        sa.Column("counts", sa.JSON(none_as_null=True)),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("import_id", sa.Integer(), sa.ForeignKey("zebrafish_imports.id")),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "zebrafish_filings",
        sa.Column("image_id", sa.Integer(), sa.ForeignKey("images.id"), primary_key=True),
        sa.Column("well_id", sa.Integer(), sa.ForeignKey("zebrafish_wells.id"), index=True),
        sa.Column("hours", sa.Double(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
    )
