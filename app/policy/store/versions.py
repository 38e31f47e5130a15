from dataclasses import fields
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Uuid, any_, func, select
from sqlalchemy.dialects.postgresql import distinct_on

from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.kernel.ids import new_id
from app.policy.model.policy import Review, TemplateVersion
from app.policy.tables import workflow_rule_versions as rules
from app.policy.tables import workflow_template_reviews as reviews
from app.policy.tables import workflow_template_versions as versions
from app.policy.tables import workflow_templates as templates

_COLUMNS = [field.name for field in fields(TemplateVersion)]
_ALL = select(versions, templates.c.template_key).join_from(versions, templates).where(mine(versions))
_OF_KEY = _ALL.where(mine(templates, "template_key"))
_ONE = Sql(_OF_KEY.where(mine(versions, "version_no")))
_NEWEST = Sql(_OF_KEY.order_by(versions.c.version_no.desc()).limit(1))
_BY_IDS = Sql(_ALL.where(versions.c.id == any_(param("ids", ARRAY(Uuid)))))
_NEWEST_PUBLISHED = Sql(
    select(func.coalesce(func.max(versions.c.version_no), 0).label("newest")).where(
        mine(versions, "template_id"), versions.c.published_at.is_not(None)
    )
)
_PAGE_OF_KEY = Sql(
    _OF_KEY.where(versions.c.version_no > param("after", Integer)).order_by(versions.c.version_no).limit(param("limit"))
)
_NEWEST_OF_EACH = Sql(
    _ALL.where(templates.c.template_key > param("after"))
    .ext(distinct_on(templates.c.template_key))
    .order_by(templates.c.template_key, versions.c.version_no.desc())
    .limit(param("limit"))
)
_REVIEWS = Sql(
    select(reviews).where(mine(reviews, "template_version_id")).order_by(reviews.c.reviewed_at, reviews.c.id)
)


def _version(row: Row) -> TemplateVersion:
    return TemplateVersion(**{name: getattr(row, name) for name in _COLUMNS})


def find(tx: Tx, template_key: str, version_no: int) -> TemplateVersion | None:
    row = tx.first(_ONE, template_key=template_key, version_no=version_no)
    return _version(row) if row else None


def newest(tx: Tx, template_key: str) -> TemplateVersion | None:
    row = tx.first(_NEWEST, template_key=template_key)
    return _version(row) if row else None


def by_ids(tx: Tx, ids: list[UUID]) -> dict[UUID, TemplateVersion]:
    return {row.id: _version(row) for row in tx.rows(_BY_IDS, ids=ids)}


def page_of(tx: Tx, template_key: str, after: int, limit: int) -> list[TemplateVersion]:
    return [_version(row) for row in tx.rows(_PAGE_OF_KEY, template_key=template_key, after=after, limit=limit)]


def newest_of_each(tx: Tx, after: str, limit: int) -> list[TemplateVersion]:
    return [_version(row) for row in tx.rows(_NEWEST_OF_EACH, after=after, limit=limit)]


def newest_published_no(tx: Tx, template_id: UUID) -> int:
    return int(tx.rows(_NEWEST_PUBLISHED, template_id=template_id)[0].newest)


def add_template(tx: Tx, template_id: UUID, template_key: str) -> None:
    tx.insert(templates, {"id": template_id, "template_key": template_key, "created_at": tx.now})


def save(tx: Tx, version: TemplateVersion) -> None:
    tx.upsert(versions, {name: getattr(version, name) for name in _COLUMNS if name != "template_key"})


def add_rules(tx: Tx, version: TemplateVersion) -> None:
    tx.insert(
        rules,
        *(
            {
                "id": version.rule_id(key),
                "template_version_id": version.id,
                "rule_key": key,
                "priority": rule.priority,
                "predicate_json": rule.to_json(),
            }
            for key, rule in version.definition.keyed_rules.items()
        ),
    )


def reviews_of(tx: Tx, version_id: UUID) -> list[Review]:
    return [
        Review(row.reviewer_membership_id, row.config_sha256, row.verdict, row.comment, row.reviewed_at)
        for row in tx.rows(_REVIEWS, template_version_id=version_id)
    ]


def add_review(tx: Tx, version_id: UUID, review: Review) -> None:
    values = {field.name: getattr(review, field.name) for field in fields(Review)}
    tx.insert(reviews, {"id": new_id(), "template_version_id": version_id, **values})
