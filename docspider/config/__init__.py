"""Sources and settings, from `seeds.toml` and the environment."""

from docspider.config.load import load_config, switched_on
from docspider.config.model import Config, Pin, Selectors, Settings, Source

__all__ = ["Config", "Pin", "Selectors", "Settings", "Source", "load_config", "switched_on"]
