"""The Gomocup protocol's numbers."""

from azjax.config.settings import Rule

RULE_CODES: dict[Rule, int] = {"freestyle": 0, "standard": 1, "renju": 4}
RULES_BY_CODE = {code: rule for rule, code in RULE_CODES.items()}
NO_LIMIT = 2**31 - 1
