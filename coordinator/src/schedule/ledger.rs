//! What a run, its tasks and its roles have used. The most that a call can use is reserved before it is
//! made, so calls made at the same moment cannot overshoot a limit between them.

use std::time::Duration;

use factory_common::wire::{LogEntry, LogKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::run::{Run, State};
use super::{Floor, Write};
use crate::gateway::Call;
use crate::prompts::Role;

const RUN: &str = "run";
const TASK: &str = "task";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub microusd: u64,
    pub tokens: u64,
    pub turns: u64,
}

impl Amount {
    fn combine(self, other: Self, how: fn(u64, u64) -> u64) -> Self {
        Self {
            microusd: how(self.microusd, other.microusd),
            tokens: how(self.tokens, other.tokens),
            turns: how(self.turns, other.turns),
        }
    }

    fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    fn measures(self) -> [(&'static str, f64); 3] {
        [("usd", self.microusd as f64 / 1e6), ("tokens", self.tokens as f64), ("turns", self.turns as f64)]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub spent: Amount,
    pub reserved: Amount,
    first_call: Option<Timestamp>,
}

impl Account {
    /// Nobody heard how the calls that were in flight at a crash ended, and they may have been billed.
    pub fn write_off(&mut self) {
        self.spent = self.spent.plus(std::mem::take(&mut self.reserved));
    }
}

/// Whose accounts a call goes on.
#[derive(Clone)]
pub struct Payer {
    pub run: String,
    pub task: String,
    pub role: Role,
}

#[derive(Debug, PartialEq)]
pub enum Reservation {
    /// The call must be over within this time.
    Granted(Duration),
    /// It may fit once the calls in flight have been charged what they really used.
    NotYet,
    /// The task has reached a limit of its own, as this says.
    TaskSpent(String),
    RunStopped,
}

impl Run {
    pub fn cost_microusd(&self) -> u64 {
        self.record.accounts.get(RUN).map_or(0, |account| account.spent.microusd)
    }

    /// An error is why the run must pause.
    fn admit_call(&self, payer: &Payer, most: Amount, now: Timestamp) -> Result<Reservation, String> {
        let (record, mut time_left, mut must_wait) = (&self.record, Duration::MAX, false);
        let shared = [RUN, payer.role.name()].map(|scope| (scope, record.accounts.get(scope)));
        for (scope, account) in
            shared.into_iter().chain([(TASK, self.graph.get(&payer.task).map(|task| &task.account))])
        {
            let Account { spent, reserved, first_call } = account.cloned().unwrap_or_default();
            let cap = |measure: &str| record.limits.cap(scope, measure, payer.role);
            let passed_by = |before: Amount| {
                let totals = before
                    .plus(most)
                    .measures()
                    .into_iter()
                    .zip(most.measures())
                    .filter(|(_, (_, asked))| *asked > 0.0);
                totals.map(|(total, _)| total).find(|(measure, total)| cap(measure).is_some_and(|cap| *total > cap))
            };
            // Time counts from the first call since the run was last resumed.
            let elapsed = now.duration_since(first_call.unwrap_or(now).max(record.resumed_at)).unsigned_abs();
            let allowed = cap("minutes").map_or(Duration::MAX, |minutes| Duration::from_secs_f64(minutes * 60.0));
            time_left = time_left.min(allowed.saturating_sub(elapsed));
            must_wait |= passed_by(spent.plus(reserved)).is_some();

            let Some(measure) =
                passed_by(spent).map(|(measure, _)| measure).or(time_left.is_zero().then_some("minutes"))
            else {
                continue;
            };
            let flag = if (scope, measure) == (RUN, "usd") {
                "--budget".to_owned()
            } else {
                format!("--limit {scope}.{measure}=N")
            };
            let cap = cap(measure).unwrap_or_default();
            let reason =
                format!("the next call could pass the limit {scope}.{measure}={cap}; resume with a higher {flag}");
            return if scope == TASK { Ok(Reservation::TaskSpent(reason)) } else { Err(reason) };
        }
        Ok(if must_wait { Reservation::NotYet } else { Reservation::Granted(time_left) })
    }

    fn update_accounts(&mut self, payer: &Payer, change: impl Fn(&mut Account)) {
        for scope in [RUN, payer.role.name()] {
            change(self.record.accounts.entry(scope.to_owned()).or_default());
        }
        self.graph.account(&payer.task).map(change);
    }
}

impl Floor {
    pub fn reserve(&mut self, payer: &Payer, most: Amount) -> Reservation {
        let now = self.now;
        let Some(run) = self.run(&payer.run).filter(|run| run.record.state == State::Running) else {
            return Reservation::RunStopped;
        };
        match run.admit_call(payer, most, now) {
            Ok(Reservation::Granted(time_left)) => {
                let Some(run) = self.edit(&payer.run) else { return Reservation::RunStopped };
                run.update_accounts(payer, |account| {
                    account.reserved = account.reserved.plus(most);
                    account.first_call.get_or_insert(now);
                });
                Reservation::Granted(time_left)
            }
            Ok(refusal) => refusal,
            Err(reason) => {
                self.stop(&payer.run, State::OutOfBudget(reason));
                Reservation::RunStopped
            }
        }
    }

    /// Swaps a reservation for what the attempt used, and journals its reply in the same write.
    pub fn charge(&mut self, payer: &Payer, reserved: Amount, used: Amount, call: Option<Call>) {
        self.totals.microusd += used.microusd;
        self.totals.calls += u64::from(call.is_some());
        self.totals.usage += call.as_ref().map(|call| call.usage).unwrap_or_default();
        let Some(run) = self.edit(&payer.run) else { return };
        run.update_accounts(payer, |account| {
            account.reserved = account.reserved.combine(reserved, u64::saturating_sub);
            account.spent = account.spent.plus(used);
        });
        let Some(call) = call else { return };
        run.record.calls += 1;
        run.record.usage += call.usage;
        let what =
            if call.role == Role::Diagnostician { "diagnosis".to_owned() } else { format!("reply {}", call.round) };
        let text = format!("{what}: {} tokens in, {} out, {}", call.usage.prompt(), call.usage.output, call.model);
        let (task, kind) = (call.task.clone(), LogKind::Call.into());
        self.append(&payer.run, LogEntry { task, text, kind, millis: call.millis, ..LogEntry::default() });
        self.effects.writes.push(Write::Call { run: payer.run.clone(), call });
    }
}
