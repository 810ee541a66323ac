"""Everything that stays the same from one episode of a study to the next."""

from dataclasses import dataclass

from mcp_lab.agent.ledger import Costs
from mcp_lab.agent.settings import Limits, Mitigations
from mcp_lab.agent.toolbox import Toolbox
from mcp_lab.faults import Behaviour, Faults


@dataclass(frozen=True, slots=True)
class Model:
    faults: Faults
    behaviour: Behaviour
    limits: Limits
    mitigations: Mitigations
    costs: Costs
    toolbox: Toolbox
