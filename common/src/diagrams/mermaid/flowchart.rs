//! Boxes and arrows: the architecture, and the graph of tasks.

use std::collections::{BTreeSet, HashMap};

use super::{in_pieces, label};
use crate::diagrams::{Kind, Link, Part, Task};

const MAX_BOXES: usize = 100;

/// A piece has its own parts, the links that end at them, and the parts that those start from.
pub fn flowchart(direction: &str, parts: &[Part], links: &[Link]) -> Vec<String> {
    let numbers: HashMap<&str, usize> = parts.iter().map(|part| part.id.as_str()).zip(0..).collect();
    let number = |id: &str| numbers.get(id).copied();
    let group_of = |n: usize| number(parts[n].inside.as_ref()?);
    let edges = Vec::from_iter(links.iter().filter_map(|link| Some((number(&link.from)?, number(&link.to)?, link))));
    let draw = |own: &[usize]| {
        let edges = Vec::from_iter(edges.iter().filter(|(_, to, _)| own.contains(to)));
        let ends = own.iter().chain(edges.iter().map(|(from, ..)| from));
        let shown: BTreeSet<usize> = ends.flat_map(|&n| [Some(n), group_of(n)]).flatten().collect();
        let mut lines = vec![format!("flowchart {direction}")];
        for &n in shown.iter().filter(|n| group_of(**n).is_none()) {
            let members = Vec::from_iter(shown.iter().filter(|member| group_of(**member) == Some(n)));
            if members.is_empty() {
                lines.push(format!("  {}", node(n, &parts[n])));
                continue;
            }
            lines
                .extend([format!("  subgraph n{n}[\"{}\"]", heading(&parts[n])), format!("    direction {direction}")]);
            lines.extend(members.into_iter().map(|&member| format!("    {}", node(member, &parts[member]))));
            lines.push("  end".to_owned());
        }
        lines.extend(edges.into_iter().map(|(from, to, link)| match link.label.trim() {
            "" => format!("  n{from} --> n{to}"),
            text => format!("  n{from} -->|\"{}\"| n{to}", label(text, 40)),
        }));
        lines
    };
    in_pieces(&Vec::from_iter(0..parts.len()), MAX_BOXES, &draw)
}

fn heading(Part { name, detail, .. }: &Part) -> String {
    label(&if detail.is_empty() { name.clone() } else { format!("{name} ({detail})") }, 60)
}

fn node(number: usize, Part { name, kind, detail, .. }: &Part) -> String {
    let (open, close) = match kind {
        Kind::Person => ("([", "])"),
        Kind::Code => ("[", "]"),
        Kind::Store => ("[(", ")]"),
        Kind::Queue => ("[[", "]]"),
        Kind::Outside => ("{{", "}}"),
    };
    let detail = if detail.is_empty() { String::new() } else { format!("<br/>{}", label(detail, 60)) };
    format!("n{number}{open}\"<b>{}</b>{detail}\"{close}", label(name, 48))
}

/// An arrow that a longer path implies is left out.
pub fn task_graph(direction: &str, tasks: &[Task]) -> Vec<String> {
    let (mut earlier, mut links) = (HashMap::<&str, BTreeSet<&str>>::new(), Vec::new());
    for task in tasks {
        let direct = BTreeSet::from_iter(task.after.iter().map(String::as_str));
        let implied = BTreeSet::from_iter(direct.iter().filter_map(|id| earlier.get(id)).flatten().copied());
        let link = |from: &&str| Link { from: (*from).to_owned(), to: task.id.clone(), label: String::new() };
        links.extend(direct.difference(&implied).map(link));
        earlier.insert(&task.id, &direct | &implied);
    }
    let part = |Task { id, name, detail, inside, .. }: &Task| Part {
        inside: inside.clone(),
        ..Part::new(id, name, Kind::Code, detail)
    };
    flowchart(direction, &Vec::from_iter(tasks.iter().map(part)), &links)
}
