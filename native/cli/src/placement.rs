//! `nearside simulate placement`.

use std::collections::HashMap;
use std::process::ExitCode;
use std::str::FromStr;

use nearside_placement::{Member, NodeKey, Ring, SectionKey};
use nearside_policy::NodeWeight;

use crate::output;

#[derive(clap::Args)]
pub(crate) struct SimulatePlacementArgs {
    /// Groups of nodes, each a count with an optional weight. For example, 10x2 is ten nodes of weight 2.
    #[arg(required = true, value_name = "NODES")]
    groups: Vec<NodeGroup>,
    /// The number of files to assign to nodes.
    #[arg(long = "files", value_name = "COUNT", default_value_t = 4_000_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    file_count: u32,
}

#[derive(Clone)]
struct NodeGroup {
    node_count: u16,
    weight: NodeWeight,
}

impl FromStr for NodeGroup {
    type Err = Box<dyn std::error::Error + Send + Sync>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (count, weight) = text.split_once(['x', 'X']).unwrap_or((text, "1"));
        Ok(Self { node_count: count.parse()?, weight: weight.parse::<f64>()?.try_into()? })
    }
}

/// The owner of a file in the original cluster, after the first node is removed, and after a node is
/// added to the original cluster.
type Owners = [NodeKey; 3];

/// The result of one hashing scheme.
struct SchemeStats {
    /// The minimum and maximum over all nodes of the actual number of files divided by the ideal number.
    relative_load_range: [f64; 2],
    /// The fractions of the files whose owner changes on the removal and on the addition.
    moved_fractions: [f64; 2],
    /// The mean number of distinct nodes in a file's [`Owners`].
    copy_count: f64,
}

impl SimulatePlacementArgs {
    pub(crate) fn print_comparison(&self) -> ExitCode {
        let weights = self.groups.iter().flat_map(|group| (0..group.node_count).map(|_| group.weight.get()));
        let create_member =
            |(index, weight)| Member { key: NodeKey::new(&format!("worker-{index}")), weight };
        let members: Vec<_> =
            weights.filter(|weight| *weight > 0.0).chain([1.0]).enumerate().map(create_member).collect();
        if !(3..=Ring::MAX_MEMBERS).contains(&members.len()) {
            output::print_error(format_args!(
                "NODES must describe from 2 to {} nodes with a weight above 0, but describes {}",
                Ring::MAX_MEMBERS - 1,
                members.len() - 1
            ));
            return ExitCode::from(2);
        }
        output::print_text(&self.compare_schemes(&members));
        ExitCode::SUCCESS
    }

    /// The last of `members` is the node that is added. The others are the original cluster.
    fn compare_schemes(&self, members: &[Member]) -> String {
        let (added_node, nodes) = members.split_last().expect("the cluster is not empty");
        let memberships = [nodes, &nodes[1..], members];
        let rings = memberships.map(|members| Ring::new(members.into()));
        let assign_by_ring =
            |section| rings.each_ref().map(|ring| ring.find_owner(section).expect("the ring is not empty"));
        let assign_by_modulo =
            |section: SectionKey| memberships.map(|members| members[section.0 as usize % members.len()].key);
        let assign_by_rendezvous = |section: SectionKey| {
            let get_score = |member: &Member| (member.key.hash_with_seed(section.0), member.key);
            let max_after_removal =
                nodes[1..].iter().map(get_score).max().expect("the cluster has at least two nodes");
            let original_max = max_after_removal.max(get_score(&nodes[0]));
            [original_max.1, max_after_removal.1, original_max.max(get_score(added_node)).1]
        };
        let total_weight: f64 = nodes.iter().map(|node| node.weight).sum();
        let moved_fractions = [nodes[0].weight / total_weight, 1.0 / (total_weight + 1.0)];
        let copy_count = 1.0 + moved_fractions[0] + moved_fractions[1];

        let headings =
            ["Scheme", "Least share", "Most share", "Moved by removal", "Moved by addition", "Copies"];
        let rows = [
            SchemeStats { relative_load_range: [1.0, 1.0], moved_fractions, copy_count }.format_row("ideal"),
            self.measure_scheme(nodes, assign_by_ring).format_row("ring"),
            self.measure_scheme(nodes, assign_by_modulo).format_row("modulo"),
            self.measure_scheme(nodes, assign_by_rendezvous).format_row("rendezvous"),
        ];
        format!(
            "{} files on {} nodes with a cache. The first node is removed and restored, and then a node of weight 1 is added.\n\
             A share is a node's fraction of the files, relative to its weight. \
             Copies is the mean number of nodes that have held a file.\n\n{}\n",
            self.file_count,
            nodes.len(),
            output::format_table(1, headings, rows)
        )
    }

    fn measure_scheme(&self, nodes: &[Member], find_owners: impl Fn(SectionKey) -> Owners) -> SchemeStats {
        let mut owned_fractions = HashMap::<NodeKey, f64>::new();
        let (mut moved_fractions, mut copy_count) = ([0.0; 2], 0.0);
        let to_fraction = |is_counted: bool| f64::from(is_counted) / f64::from(self.file_count);
        for file_index in 0..self.file_count {
            let [original, after_removal, after_addition] =
                find_owners(SectionKey::new(&file_index.to_le_bytes(), 0, 0));
            *owned_fractions.entry(original).or_default() += to_fraction(true);
            moved_fractions[0] += to_fraction(after_removal != original);
            moved_fractions[1] += to_fraction(after_addition != original);
            copy_count += to_fraction(true)
                + to_fraction(after_removal != original)
                + to_fraction(after_addition != original && after_addition != after_removal);
        }
        let total_weight: f64 = nodes.iter().map(|node| node.weight).sum();
        let loads = nodes
            .iter()
            .map(|node| owned_fractions.get(&node.key).unwrap_or(&0.0) * total_weight / node.weight);
        let relative_load_range = [loads.clone().fold(f64::MAX, f64::min), loads.fold(0.0, f64::max)];
        SchemeStats { relative_load_range, moved_fractions, copy_count }
    }
}

impl SchemeStats {
    fn format_row(&self, scheme: &str) -> [String; 6] {
        let [min_load, max_load] = self.relative_load_range.map(|load| format!("{load:.3}"));
        let [removal, addition] = self.moved_fractions.map(|fraction| format!("{:.3}%", fraction * 100.0));
        [scheme.into(), min_load, max_load, removal, addition, format!("{:.3}", self.copy_count)]
    }
}
