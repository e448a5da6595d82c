"""Keep how each import was read, and which of its counts a camera made"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("imports", sa.Column("reading", sa.JSON(none_as_null=True), nullable=True))
    op.add_column(
        "observations",
        sa.Column("by_camera", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column(
        "observations", sa.Column("vanished", sa.Integer(), nullable=False, server_default="0")
    )
