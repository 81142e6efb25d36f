"""Prints what the package genai-prices says of each model today, as JSON. Prices are of a million tokens."""

import json
from datetime import datetime, timezone
from decimal import Decimal
from importlib.metadata import version

from genai_prices.data import providers
from genai_prices.types import ModelInfo

NAMES = {"input": "input_mtok", "output": "output_mtok", "cache-read": "cache_read_mtok", "cache-write": "cache_write_mtok"}


def flat_prices(model: ModelInfo) -> dict[str, float]:
    """Those of its prices that have no tiers."""
    today = model.get_prices(datetime.now(timezone.utc))
    prices = {ours: getattr(today, theirs, None) for ours, theirs in NAMES.items()}
    return {name: float(price) for name, price in prices.items() if isinstance(price, Decimal)}


models = [
    {"provider": provider.id, "name": model.id, "context-window": model.context_window, "prices": flat_prices(model)}
    for provider in providers
    for model in provider.models
    if not model.deprecated
]
versions = [f"{package} {version(package)} on PyPI" for package in ("litellm", "genai-prices")]
print(json.dumps({"date": datetime.now(timezone.utc).date().isoformat(), "sources": versions, "models": models}))
