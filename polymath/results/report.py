"""What evaluations come to. The terminal, the page, the JSON and the model card all draw this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from polymath.core.display import Block, Table, Text
from polymath.core.environment import Metric
from polymath.core.task import DIFFICULTIES
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.results.breakdown import ClassAccuracy, class_table
from polymath.results.choice import Decision, player_for
from polymath.results.comparison import Comparison, compare, cut_off, on_shared_tasks
from polymath.results.decision import AGREEMENT, PLAYERS, BestPrompt
from polymath.results.handover import Handover
from polymath.results.records import Record
from polymath.results.summary import Summary, summarise
from polymath.results.tables import difference_table, field_tables, handover_table, summary_table
from polymath.runs.folder import EVALUATIONS
from polymath.runs.privacy import before_quotations, without_quotations
from polymath.runs.storage import Row

Evaluations = dict[str, list[Record]]  # by label; the first is compared with the rest

TUNED = "The tuned model"
_RESULT = ("accuracy", "mean_reward", "mean_tokens")
_BASELINES = {EVALUATIONS["start"]: "the phase 1 model", EVALUATIONS["base"]: "the base model"}


@dataclass(frozen=True)
class Report:
    summary: str
    decision: Decision | None = None  # None where no rival prompt was tried
    caveats: Sequence[str] = ()
    notes: Sequence[str] = ()  # on how the run was made; the page has them in the run's status
    players: Mapping[str, Summary] = field(default_factory=dict)  # by label
    paired: Mapping[str, Comparison] = field(default_factory=dict)  # the first less each other
    metrics: Sequence[Metric] = ()
    classes: Sequence[ClassAccuracy] = ()
    prompt: BestPrompt | None = None  # where the decision is to use it
    evidence: Sequence[str] = ()  # for the decision, a sentence for each player
    training: Sequence[str] = ()  # what it learned from, and where the minutes went
    handover: Handover | None = None
    mistakes: Sequence[Table] = ()
    taught: bool = False  # so accuracy is agreement with a teacher
    details: Row = field(default_factory=dict)  # the other keys of its command's JSON

    @property
    def title(self) -> str:
        return "Decision" if self.decision else "Verdict"

    def to_json(self) -> Row:
        told = {"decision": self.decision, "summary": self.summary, "caveats": list(self.caveats)}
        return {**self.details, **told}

    def blocks(self) -> list[Block]:
        return [*self.conclusion(), *self.tables()]

    def conclusion(self) -> list[Text]:
        texts = [Text(self.title, self.summary)]
        if self.prompt:
            turns = [f"System: {self.prompt['system_prompt']}"]
            turns += [f"User: {user}\nAssistant: {said}" for user, said in self.prompt["examples"]]
            texts.append(Text("The prompt", "\n".join(turns)))
        if self.evidence:
            texts.append(Text("Evidence", "\n".join(self.evidence)))
        if self.training:
            texts.append(Text("Training", "\n".join(self.training)))
        if self.caveats:
            texts.append(Text("Caveats", "\n".join(self.caveats)))
        if self.notes:
            texts.append(Text("Notes", "\n".join(self.notes)))
        return texts

    def tables(self) -> list[Table]:
        if not self.players:
            return []
        tables = self._decision_tables() if self.decision else self._comparison_tables()
        return [*map(_as_agreement, tables)] if self.taught else tables

    @property
    def contenders(self) -> dict[str, Summary]:
        """A decision's players, the recommended first, without a warm-up that is the tuned one."""
        leader = PLAYERS[player_for(self.decision)]
        labels = [EVALUATIONS[file] for file in (leader, *PLAYERS.values())]
        players = {label: self.players[label] for label in labels if label in self.players}
        warmup, tuned = (players.get(EVALUATIONS[file]) for file in ("warmup", "final"))
        if warmup and tuned and all(warmup.get(key) == tuned.get(key) for key in _RESULT):
            del players[EVALUATIONS["warmup"]]
        return players

    def _decision_tables(self) -> list[Table]:
        players = self.contenders
        names = {EVALUATIONS[file]: name for name, file in PLAYERS.items()}
        columns = {names[label]: label for label in players if names[label] != "commonest"}
        tested = max(summary["n"] for summary in self.players.values())
        headings = {
            name: label if (n := players[label]["n"]) == tested else f"{label}, on {n} in all"
            for name, label in columns.items()
        }
        return [
            *([class_table(self.classes, headings)] if self.classes else []),
            *field_tables({label: players[label] for label in columns.values()}),
            *self.mistakes,
            *([handover_table(self.handover)] if self.handover and self.handover["curve"] else []),
            summary_table({label: players[label] for label in columns.values()}, self.metrics),
        ]

    def _comparison_tables(self) -> list[Table]:
        first = next(iter(self.players))
        tables = [summary_table(self.players, self.metrics)]
        if any(pair["n"] for pair in self.paired.values()):
            title = f"How much “{first}” differs from each, on the same tasks"
            tables.append(difference_table(title, self.paired))
        if len(self.paired) > 1:  # a lone verdict is the summary
            verdicts = tuple(
                (label, " ".join([pair["verdict"], *pair["caveats"]]))
                for label, pair in self.paired.items()
            )
            tables.append(Table(f"Verdicts on “{first}”", ("Against", "Verdict"), verdicts))
        return tables + field_tables(self.players)

    def reworded(self, reword: Callable[[str], str]) -> "Report":
        """With every sentence that may hold a path or a row passed through `reword`."""
        paired = {label: pair.copy() for label, pair in self.paired.items()}
        for pair in paired.values():
            pair["caveats"] = [*map(reword, pair["caveats"])]
        return replace(
            self,
            summary=reword(self.summary),
            caveats=[*map(reword, self.caveats)],
            notes=[*map(reword, self.notes)],
            paired=paired,
        )

    def without_rows(self) -> "Report":
        """For a reader who may not see the tasks: no class, field, example or quotation."""
        players = {label: summary.copy() for label, summary in self.players.items()}
        for summary in players.values():
            summary.pop("by_field", None)
        paired = {label: pair.copy() for label, pair in self.paired.items()}
        for pair in paired.values():
            pair["changed"] = []
        return Report(
            without_quotations(self.summary),
            self.decision,
            [*map(before_quotations, self.caveats)],
            [*map(before_quotations, self.notes)],
            players,
            paired,
            self.metrics,
            evidence=self.evidence,
            training=self.training,
            handover=self.handover,
            taught=self.taught,
        )


def _as_agreement(table: Table) -> Table:
    def named(text: str) -> str:
        return AGREEMENT.capitalize() if text == "Accuracy" else text

    rows = tuple((named(row[0]), *row[1:]) for row in table.rows)
    return Table(
        table.title.replace("Accuracy", "Agreement"), tuple(map(named, table.columns)), rows
    )


def evaluations_report(
    evaluations: Evaluations, notes: Sequence[str] = (), sampled: bool = False
) -> Report:
    """The first evaluation against each of the others. `notes` lead its caveats."""
    (label, first), *others = evaluations.items()
    name = TUNED if label == EVALUATIONS["final"] else f"“{label}”"
    metrics = _metrics_of(first[0]["env"])
    players = {
        label: summarise(records, _metrics_of(records[0]["env"]))
        for label, records in evaluations.items()
    }
    if not others:
        summary = f"{name} has nothing to be compared with ({result_of(first)})."
        return Report(summary, caveats=notes, players=players, metrics=metrics)
    paired = {
        label: compare(first, records, (name, f"“{label}”"), sampled) for label, records in others
    }
    against = baseline(evaluations)
    second = evaluations[against]
    summary = _verdict(first, second, (name, _BASELINES.get(against, f"“{against}”")))
    caveats = [*notes, *paired[against]["caveats"], *_tiers_lost(first, second)]
    return Report(summary, caveats=caveats, players=players, paired=paired, metrics=metrics)


def baseline(evaluations: Evaluations) -> str:
    """The label that the first is to be read against."""
    others = list(evaluations)[1:] or list(evaluations)
    return next((label for label in _BASELINES if label in others), others[0])


def result_of(records: Sequence[Record], any_format: bool = False) -> str:
    """Such as “80% right at 12 tokens”. It says which accuracy that is, where the two differ."""
    summary = summarise(records)
    if not summary["n"]:
        return "nothing scored"
    right, in_any_format = summary["accuracy"], summary["accuracy_any_format"]
    if right is None or in_any_format is None:
        merit = f"reward {summary['mean_reward']:.2f}"
    elif any_format or not summary["format_asked"]:
        merit = f"{in_any_format:.0%} right in any format"
    elif right != in_any_format:
        merit = f"{right:.0%} right in the format"
    else:
        merit = f"{right:.0%} right"
    return f"{merit} at {summary['mean_tokens']:.0f} tokens"


def _verdict(first: Sequence[Record], second: Sequence[Record], names: tuple[str, str]) -> str:
    """The comparison's, with each side's result put in."""
    pair = compare(first, second, names)
    if not pair["n"]:
        return pair["verdict"]
    sides = on_shared_tasks(first, second)
    ours, theirs = (result_of(side, pair["mostly_format"]) for side in sides)
    cut = "".join(map(cut_off, names, sides))
    claim = pair["verdict"].removesuffix(cut).removesuffix(".")
    return f"{claim} ({ours}, against {theirs}).{cut}"


def _tiers_lost(first: Sequence[Record], second: Sequence[Record]) -> list[str]:
    """A mean can hide a clear loss on the harder tasks."""
    lost, (first, second) = [], on_shared_tasks(first, second)
    for tier in DIFFICULTIES:
        one, other = ([r for r in side if r["difficulty"] == tier] for side in (first, second))
        if one and other and len(one) < len(first):
            gap = compare(one, other)["accuracy_any_format_ci"]
            if gap and gap[1] < 0:
                ours, theirs = (result_of(side, any_format=True) for side in (one, other))
                lost.append(f"On {tier} tasks it is less accurate: {ours}, against {theirs}.")
    return lost


def _metrics_of(env: str) -> tuple[Metric, ...]:
    """Results still open once their environment is uninstalled."""
    try:
        return get_environment(env).metrics
    except InputError:
        return ()
