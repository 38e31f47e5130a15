"""Analysis by itself, of the test company's people in memory."""

from app.analysis.rules.findings import analyse
from app.analysis.rules.simulate import play
from tests.support.compiling import Desk, rate


class Analysed:
    """There is a rate from EUR to SEK unless `exchangeRates` is given."""

    def __init__(self, *definitions, only=None, change=lambda policy: policy, **options):
        desk = Desk(*definitions, **{"exchangeRates": [rate("EUR/SEK", "11")]} | options)
        self._world = change(desk.policy), desk.roster, desk.rates_on, desk.now
        self.findings = analyse(*self._world, only=only)

    def all(self, code=None, severity=None):
        """Without those about the types that have no template."""
        found = (f for f in self.findings if not f.message.startswith("No template covers"))
        return [f for f in found if code in (None, f.code) and severity in (None, f.severity)]

    def one(self, code, severity=None):
        (finding,) = self.all(code, severity)
        return finding

    def outcome(self, finding):
        return play(*self._world, finding.example)
