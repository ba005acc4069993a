//! Steps through Word's XML, by names without their namespace.

use roxmltree::Node;

pub fn child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    node.children().find(|child| child.has_tag_name(name))
}

pub fn below<'a, 'x>(node: Node<'a, 'x>, [first, second]: [&str; 2]) -> Option<Node<'a, 'x>> {
    child(child(node, first)?, second)
}

pub fn all<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.descendants().filter(move |node| node.has_tag_name(name))
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub fn value<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    attribute(node, "val")
}

pub fn is_on(switch: Node<'_, '_>) -> bool {
    !matches!(value(switch), Some("0" | "false" | "off"))
}
