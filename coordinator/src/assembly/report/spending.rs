//! Tokens and cost by task, role and model. Each of the three adds up to the total.

use indexmap::IndexMap;
use serde::Serialize;

use crate::gateway::Call;
use crate::schedule::Run;

/// A call that timed out, broke off or was cut off by a crash is charged at its ceiling, and leaves no reply.
const UNANSWERED: &str = "calls with no reply";

#[derive(Serialize)]
pub struct Spending<'a> {
    total: Tally,
    by_model: IndexMap<&'a str, Tally>,
    by_role: IndexMap<&'a str, Tally>,
    by_task: IndexMap<&'a str, Tally>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    calls: u64,
    /// Cached tokens included.
    prompt_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    cost_microusd: u64,
}

impl Tally {
    fn add(&mut self, call: &Call) {
        self.calls += 1;
        self.prompt_tokens = self.prompt_tokens.saturating_add(call.usage.prompt());
        self.cached_tokens = self.cached_tokens.saturating_add(call.usage.cache_read);
        self.output_tokens = self.output_tokens.saturating_add(call.usage.output);
        self.cost_microusd = self.cost_microusd.saturating_add(call.microusd.unwrap_or(0));
    }
}

impl<'a> Spending<'a> {
    pub fn of(calls: &'a [Call], run: &Run) -> Self {
        let mut total = Tally::default();
        calls.iter().for_each(|call| total.add(call));
        let unanswered = run.cost_microusd().saturating_sub(total.cost_microusd);
        total.cost_microusd += unanswered;

        let by = |key: fn(&'a Call) -> &'a str| {
            let mut rows = IndexMap::<_, Tally>::new();
            calls.iter().for_each(|call| rows.entry(key(call)).or_default().add(call));
            rows.sort_by_key(|_, row| std::cmp::Reverse((row.cost_microusd, row.prompt_tokens)));
            rows.extend(
                (unanswered > 0).then_some((UNANSWERED, Tally { cost_microusd: unanswered, ..Tally::default() })),
            );
            rows
        };
        Self {
            total,
            by_model: by(|call| &call.model),
            by_role: by(|call| call.role.name()),
            by_task: by(|call| &call.task),
        }
    }
}
