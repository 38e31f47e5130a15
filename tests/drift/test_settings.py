from app.wiring.reference import settings_page
from app.wiring.settings import Settings
from tests.support.commands import ROOT


def test_the_settings_page_is_current():
    assert (ROOT / "docs/operations/settings.md").read_text() == settings_page(), "Run `make openapi`."


def test_every_setting_is_explained():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []
