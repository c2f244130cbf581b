"""The incremental fuzzy associative classifier (I-FAC) of Huo, Qu and Cheng."""

from driftline.fuzzy.miner import MinerSettings, RuleMiner
from driftline.fuzzy.rule_base import RuleBase
from driftline.fuzzy.stream import StreamRules

__all__ = ["MinerSettings", "RuleBase", "RuleMiner", "StreamRules"]
