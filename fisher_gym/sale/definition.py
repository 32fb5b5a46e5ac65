"""A sale's market and policy, as the parts that its file stores, and back again."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fisher_agents
from fisher_agents.storage import MANIFEST, named_weights
from fisher_gym.core.limits import MAX_STEPS, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation.policies import CODE, make_policy, spelling
from fisher_gym.evaluation.policy_names import parse_name, policy_spec
from fisher_gym.evaluation.search import search
from fisher_gym.fisher.conditions.keywords import checked_periods
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.sale.events import Terms

MAX_CELLS = 10_000_000  # of a market, which each process that records must read

Part = Callable[[str], bytes]


def parts_of(policy: Any, keywords: dict[str, Any]) -> dict[str, bytes]:
    """Return all that a sale needs of its policy and its env's keywords."""
    for keyword in ("replay", "reveal_buyer"):
        if keywords.get(keyword):
            raise ValueError(f"{keyword} is for simulated buyers. A live sale does not take it.")
    problem: Any = make_problem(FISHER, **keywords)
    _check_storable(problem)
    name, agent = _chosen(policy, problem)
    s, conditions = problem.constants, problem.conditions
    lots = zip(conditions.times, conditions.amounts, strict=True) if conditions else [(0, s.c)]
    terms = Terms(
        goods=list(problem.names),
        policy=name,
        hard=bool(s.rules.hard),
        whole=bool(s.rules.whole),
        periods=list(checked_periods(keywords.get("price_period", 1), MAX_STEPS)),
        lots=[(t, list(map(float, amounts))) for t, amounts in lots],
        shelf_life=conditions and conditions.shelf_life,
    )
    env = {"keywords": problem.keywords(), "saved_agent": agent is not None}
    parts = {"terms": json.dumps(terms._asdict()).encode(), "env": json.dumps(env).encode()}
    return parts if agent is None else parts | _agent_parts(agent)


class Definition:
    """The stored market and policy of a sale."""

    def __init__(self, part: Part) -> None:
        env = json.loads(part("env"))
        self.terms, self.keywords = Terms(**json.loads(part("terms"))), env["keywords"]
        self._agent = (part("agent"), part("weights")) if env["saved_agent"] else None

    def problem(self, revised: dict[str, Any]) -> FisherProblem:
        """Return the sale's problem, with some of its keywords revised."""
        return FisherProblem(**self.keywords | revised)

    def policy(self, problem: FisherProblem) -> Policy:
        """Return the sale's policy for a problem. An agent goes on under a revised supply."""
        if self._agent is None:
            return parse_name(self.terms.policy, problem).make(problem)
        manifest, weights = self._agent
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / MANIFEST).write_bytes(manifest)
            (folder / str(named_weights(folder))).write_bytes(weights)
            try:
                return fisher_agents.load(folder, problem, transfer=True)
            except ValueError as error:  # the scratch folder means nothing to a seller
                raise ValueError(str(error).replace(name, "the sale's file")) from None


def _check_storable(problem: FisherProblem) -> None:
    for market in filter(None, [problem.market, problem.forecast]):
        if market.finite:
            count("The number of cells in a sale's market", market.utilities.size, MAX_CELLS)
        elif not market.preset:
            raise ValueError(
                f"Market {market.name!r} draws its buyers by code, which a sale's file cannot "
                "hold. Give it a table of buyers, or an unchanged preset."
            )


def _chosen(given: Any, problem: FisherProblem) -> tuple[str, fisher_agents.Agent | None]:
    """Return the text that stands for a policy, and the agent to store if text is not enough."""
    spec = policy_spec(given, problem)
    if spec and spec.cls.knows == "past buyers":
        raise ValueError(
            f"{given} must be told each buyer's budget and utilities, and a sale records only "
            "purchases. Use inferred or universal, which learn from those."
        )
    if spec and spec.tuned:
        given = search(spec, problem, given)
    name = spelling(given, problem)
    if name == CODE and _is_plain_agent(given):
        return type(given).__name__, given.for_problem(problem)
    if not isinstance(name, str) or name == CODE:
        raise ValueError(
            "A sale's file cannot hold Python code. Give a policy's name, as in "
            "'guarded:guard=2', or the folder of a saved agent."
        )
    if isinstance(given, str | os.PathLike) and not spec:
        return name, make_policy(given, problem)  # type: ignore[return-value]
    policy = parse_name(name, problem).make(problem)
    # By name, `pretrained` would refuse a revised supply.
    return name, policy.agent if isinstance(policy, fisher_agents.PretrainedAgent) else None


def _is_plain_agent(given: Any) -> bool:
    """Tell whether this is an agent that saves whole, as a user's own subclass would not."""
    ours = type(given).__module__.startswith(f"{fisher_agents.__name__}.")
    return ours and isinstance(given, fisher_agents.Agent) and given.record is not None


def _agent_parts(agent: fisher_agents.Agent) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fisher_agents.save(agent, folder)
        weights = folder / str(named_weights(folder))
        return {"agent": (folder / MANIFEST).read_bytes(), "weights": weights.read_bytes()}
