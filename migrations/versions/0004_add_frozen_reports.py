"""Add frozen reports"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "frozen_reports",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("source_name", sa.String(), nullable=False),
        sa.Column("source_path", sa.String(), nullable=False),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("content", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "frozen_files",
        sa.Column("report_id", sa.Integer(), sa.ForeignKey("frozen_reports.id"), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "frozen_sources",
        sa.Column("report_id", sa.Integer(), sa.ForeignKey("frozen_reports.id"), primary_key=True),
        sa.Column("assay_id", sa.Integer(), sa.ForeignKey("assays.id"), primary_key=True),
    )
