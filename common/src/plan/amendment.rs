//! An arbiter's change to a frozen plan. It replaces or adds parts by name, and leaves the slices, their
//! routes and their requirements alone.

use serde::{Deserialize, Serialize};

use super::{Contract, Entity, Plan, Schemas, Screens};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Amendment {
    pub operations: Contract,
    pub pages: Screens,
    pub schemas: Schemas,
    pub entities: Vec<Entity>,
}

impl Amendment {
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty() && self.pages.is_empty() && self.schemas.is_empty() && self.entities.is_empty()
    }

    /// An operation or page that no slice has is passed over.
    pub fn apply(self, plan: &mut Plan) {
        for (id, operation) in self.operations {
            plan.contracts
                .values_mut()
                .filter_map(|contract| contract.get_mut(&id))
                .for_each(|old| *old = operation.clone());
        }
        for (id, screen) in self.pages {
            plan.screens.values_mut().filter_map(|screens| screens.get_mut(&id)).for_each(|old| *old = screen.clone());
        }
        plan.outline.schemas.extend(self.schemas);
        for entity in self.entities {
            match plan.outline.entities.iter_mut().find(|old| old.name == entity.name) {
                Some(old) => *old = entity,
                None => plan.outline.entities.push(entity),
            }
        }
    }
}
