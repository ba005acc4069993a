//! The pictures that came with a PRD, and the list of what in it was not read.

use factory_common::program::{Fatal, printable};
use factory_common::{Digest, Tree, records, wire};
use serde::{Deserialize, Serialize};

use crate::inputs::Source;
use crate::prompts::Role;
use crate::store::Blobs;

const MAX_BYTES: usize = 20 << 20;
const MAX_IGNORED_LINES: usize = 100;
const MAX_IGNORED_CHARS: usize = 4_000;

/// They are stored apart, since every attempt loads a run's inputs and few need these.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mockups(Option<Digest>);

/// A submission's pictures, checked and not yet stored.
pub struct Submitted(Tree);

impl Submitted {
    pub fn check(pictures: Option<wire::Tree>) -> Result<Self, Fatal> {
        let pictures = Tree::try_from(pictures).map_err(Fatal::bad_input)?;
        let are_png = pictures.iter().all(|(name, png)| name.as_str().ends_with(".png") && png.starts_with(b"\x89PNG"));
        if !are_png || pictures.iter().map(|(_, png)| png.len()).sum::<usize>() > MAX_BYTES {
            return Err(Fatal::bad_input("mock-ups must be PNG files, of at most 20 MB together"));
        }
        Ok(Self(pictures))
    }

    pub async fn save(&self, blobs: &Blobs) -> Result<Mockups, Fatal> {
        if self.0.is_empty() {
            return Ok(Mockups::default());
        }
        Ok(Mockups(Some(blobs.put_tree(&self.0).await.map_err(Fatal::unavailable)?)))
    }

    /// What the client left out, and the pictures if a model that should get them cannot see.
    pub fn ignored(&self, by_client: Vec<String>, source: &Source, has_pages: bool) -> Vec<String> {
        let shown = |line: &String| printable(line).chars().take(MAX_IGNORED_CHARS).collect();
        let mut lines: Vec<String> = by_client.iter().take(MAX_IGNORED_LINES).map(shown).collect();
        if by_client.len() > MAX_IGNORED_LINES {
            lines.push(format!("more, for {} other reasons", by_client.len() - MAX_IGNORED_LINES));
        }
        if let (Source::Models(ladders), false) = (source, self.0.is_empty()) {
            let viewers = [Role::Planner].into_iter().chain(has_pages.then_some(Role::Designer));
            let first_tiers = viewers.filter_map(|role| ladders.of(role).first().copied());
            let mut blind: Vec<_> = first_tiers.filter(|tier| !tier.profile.sees).map(|tier| &tier.model).collect();
            blind.dedup();
            let names = self.0.paths().collect::<Vec<_>>().join(", ");
            lines.extend(blind.iter().map(|model| format!("mock-ups, by {model}, which cannot see: {names}")));
        }
        lines
    }
}

impl Mockups {
    async fn load(self, blobs: &Blobs) -> anyhow::Result<Tree> {
        match self.0 {
            Some(digest) => Ok(blobs.tree(digest).await?),
            None => Ok(Tree::default()),
        }
    }

    /// As a consultation takes them. Only the planner and the designer get any.
    pub async fn shown_to(self, role: Role, blobs: &Blobs) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
        if !matches!(role, Role::Planner | Role::Designer) {
            return Ok(Vec::new());
        }
        Ok(self.load(blobs).await?.iter().map(|(name, png)| (name.to_string(), png.to_vec())).collect())
    }

    /// Puts them where the links in the saved PRD lead.
    pub async fn add_to(self, files: &mut Tree, blobs: &Blobs) -> anyhow::Result<()> {
        for (name, png) in self.load(blobs).await?.iter() {
            files.add(format!("{}/{name}", records::MOCKUPS), png)?;
        }
        Ok(())
    }
}
