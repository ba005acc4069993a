//! The last few values that were costly to make, each by the digest of what it was made from.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::{Digest, locked};

const KEPT: usize = 8;

pub struct Recent<T>(Mutex<VecDeque<(Digest, Arc<T>)>>);

impl<T> Recent<T> {
    pub const fn empty() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    pub fn get(&self, source: Digest) -> Option<Arc<T>> {
        locked(&self.0).iter().find(|(known, _)| *known == source).map(|(_, value)| value.clone())
    }

    pub fn keep(&self, source: Digest, value: T) -> Arc<T> {
        let (mut kept, value) = (locked(&self.0), Arc::new(value));
        kept.push_front((source, value.clone()));
        kept.truncate(KEPT);
        value
    }
}
