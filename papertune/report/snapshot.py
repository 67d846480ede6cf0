"""A run as it stood at one moment, which every report is made from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from papertune.report.attached import MalformedFlagsError
from papertune.search.configuration import Configuration, Records
from papertune.search.group import Group
from papertune.search.plan import Plan
from papertune.spec.exhibits import Exhibit
from papertune.spec.metrics import Metric, Stat
from papertune.spec.spaces.params import Params, matches, show_all, varying
from papertune.store.folder import Folder
from papertune.store.manifest import Manifest


@dataclass(frozen=True)
class Source:
    """A configuration as an exhibit sees it: `params` also names its source, as `setting`."""

    config: Configuration
    params: Params
    group: Group | None


@dataclass(frozen=True)
class Snapshot:
    """`problems` gathers, by name, why exhibits had to be left out."""

    folder: Folder
    manifest: Manifest
    records: Records
    plan: Plan
    problems: dict[str, str] = field(default_factory=dict)

    def metric(self, name: str) -> Metric | None:
        return next((metric for metric in self.manifest.metrics if metric.name == name), None)

    def any_metric(self, name: str) -> Metric:
        """The declared metric, or a plain number of this name."""
        return self.metric(name) or Metric(name, "max", percent=False)

    def name_of(self, group: Group) -> str:
        """For a heading. The group "all" goes by what sets it apart, which may be nothing."""
        if group.name != "all":
            return group.name
        apart = varying(each.params for each in self.plan.groups)
        return show_all({name: value for name, value in group.params.items() if name in apart})

    def titled(self, title: str, group: Group) -> str:
        return f"{title}: {name}" if (name := self.name_of(group)) else title

    def said_of(self, group: Group, remark: str) -> str:
        return f"{name}: {remark}" if (name := self.name_of(group)) else remark

    def nodes(self) -> dict[str, int]:
        """How many trials each node ran, if there were several."""
        counts = Counter(record.node for record in self.records.values() if record.node)
        return dict(sorted(counts.items())) if len(counts) > 1 else {}

    def stat(self, config: Configuration, metric: Metric) -> Stat | None:
        """As `Configuration.stat`, but also for a metric that is made from attached flags."""
        if not metric.flags:
            return config.stat(metric.name)
        flags = [self.folder.attachment(r.trial_id, metric.flags) for r in config.finished]
        if config.status != "completed" or not all(flags):
            return None
        if not all(isinstance(each, list) and len(each) == len(flags[0]) for each in flags):
            raise MalformedFlagsError(
                f"the attachment {metric.flags!r} must be a list, as long on every seed"
            )
        unanimous = [all(example) for example in zip(*flags, strict=True)]
        return Stat(sum(unanimous) / len(unanimous), None, len(flags))

    def sources(self, exhibit: Exhibit) -> list[Source]:
        """The configurations that an exhibit is made of."""
        found = []
        for name in exhibit.of:
            pairs: Sequence[tuple[Configuration, Group | None]]
            if name == "search":
                pairs = [(config, group) for group in self.plan.groups for config in group.configs]
            elif name == "confirm":
                pairs = [(g.confirmation, g) for g in self.plan.groups if g.confirmation]
            else:
                pairs = [(config, None) for config in self.plan.families.get(name, ())]
            setting = "winner" if name == "confirm" else name
            found += [Source(c, {**c.params, "setting": setting}, group) for c, group in pairs]
        return [source for source in found if matches(source.params, exhibit.where)]
