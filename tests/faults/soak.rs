//! Seeded random faults, a few to a run, and a table of how they went. `scripts/soak` runs this.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::engine::Dockerd;
use crate::fault::{Blow, Fault};
use crate::log::Stage;
use crate::network;
use crate::trial::{self, Hit, USUAL, tell};

/// A task that is held by four dying workers is rightly blocked.
const MOST_IN_A_RUN: usize = 3;
const LONGEST_DELAY_MS: usize = 600;
const TARGETS: [(&str, &[Fault], Duration); 2] = [
    ("a worker's connection closes", &[Fault::WorkerKilled], Duration::from_secs(2)),
    ("a worker goes silent", &[Fault::WorkerPaused, Fault::Partition], Duration::from_secs(15)),
];

/// SplitMix64, so that a seed means the same in every version.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn blows(&mut self, kinds: &[Fault]) -> Vec<Blow> {
        let mut blows: Vec<Blow> = (0..MOST_IN_A_RUN).map(|_| self.blow(kinds)).collect();
        blows.sort_by_key(|blow| blow.stage);
        let has = |is: fn(Fault) -> bool| blows.iter().any(|blow| is(blow.fault));
        let needs_both = has(Fault::needs_external_redis) && has(|fault| fault == Fault::PrivateRedisKilled);
        if needs_both { self.blows(kinds) } else { blows }
    }

    fn blow(&mut self, kinds: &[Fault]) -> Blow {
        Blow {
            fault: kinds[self.below(kinds.len())],
            stage: Stage::ALL[self.below(Stage::ALL.len())],
            delay: Duration::from_millis(self.below(LONGEST_DELAY_MS) as u64),
            pick: self.below(60),
        }
    }
}

struct Tally {
    dice: Dice,
    runs: usize,
    /// Faults that have struck, or that a run in progress means to strike.
    dealt: usize,
    hits: Vec<Hit>,
    /// The faults of the runs that broke a promise.
    failed: Vec<Fault>,
}

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn possible_faults() -> Vec<Fault> {
    let mut kinds = Fault::ALL.to_vec();
    // The commonest faults are drawn more often, so that they reach every stage.
    kinds.extend([Fault::WorkerKilled, Fault::WorkerKilled, Fault::CoordinatorKilled, Fault::PrivateRedisKilled]);
    for (fault, obstacle) in [(Fault::Partition, network::obstacle()), (Fault::EngineKilled, Dockerd::obstacle())] {
        if let Some(why) = obstacle {
            tell(&format!("skipping {fault:?}: {why}"));
            kinds.retain(|kind| *kind != fault);
        }
    }
    kinds
}

#[test]
#[ignore = "it takes many minutes; run scripts/soak"]
fn soak() {
    let (wanted, seed, began) = (setting("SOAK_FAULTS", 200), setting("SOAK_SEED", 1), Instant::now());
    let kinds = possible_faults();
    // This builds the pack's image, which the second engine copies.
    LazyLock::force(&USUAL);
    let spare = Mutex::new(None);
    let tally = Mutex::new(Tally { dice: Dice(seed as u64), runs: 0, dealt: 0, hits: Vec::new(), failed: Vec::new() });
    let next = || {
        let mut tally = tally.lock().unwrap();
        let room = Some(wanted - tally.dealt).filter(|room| *room > 0)?;
        let blows: Vec<Blow> = tally.dice.blows(&kinds).into_iter().take(room).collect();
        (tally.runs, tally.dealt) = (tally.runs + 1, tally.dealt + blows.len());
        Some((tally.runs, blows))
    };
    let work = || {
        while let Some((number, blows)) = next() {
            let outcome = catch_unwind(AssertUnwindSafe(|| survive(&blows, &spare)));
            let mut tally = tally.lock().unwrap();
            match outcome {
                Ok(hits) => {
                    let said: Vec<_> = hits.iter().map(|hit| format!("{:?} at {:?}", hit.fault, hit.stage)).collect();
                    tell(&format!("run {number} survived {}", said.join(", ")));
                    tally.dealt -= blows.len() - hits.len();
                    tally.hits.extend(hits);
                }
                Err(_) => {
                    tell(&format!("run {number} FAILED under {blows:?}"));
                    tally.failed.extend(blows.iter().map(|blow| blow.fault));
                }
            }
        }
    };
    thread::scope(|scope| (0..setting("SOAK_AT_ONCE", 3)).for_each(|_| drop(scope.spawn(work))));

    let tally = tally.into_inner().unwrap();
    println!("\n{} faults in {} runs, seed {seed}, {} s\n", tally.dealt, tally.runs, began.elapsed().as_secs());
    print_kinds(&tally);
    print_resumptions(&tally.hits);
    assert!(tally.failed.is_empty(), "some runs broke a promise");
}

/// Runs that kill the second engine take turns with it.
fn survive(blows: &[Blow], spare: &Mutex<Option<Dockerd>>) -> Vec<Hit> {
    if blows.iter().all(|blow| blow.fault != Fault::EngineKilled) {
        return trial::survive(blows, None);
    }
    let mut turn = spare.lock().unwrap_or_else(PoisonError::into_inner);
    // A run that fails takes the engine with it, and the next gets a sound one.
    let mut dockerd = turn.take().unwrap_or_else(|| Dockerd::with_image("factory-python-sqlite"));
    let hits = trial::survive(blows, Some(&mut dockerd));
    *turn = Some(dockerd);
    hits
}

fn print_kinds(Tally { hits, failed, .. }: &Tally) {
    println!("| Fault | Survived | In a failed run | Stages struck, of {} |\n|---|---|---|---|", Stage::ALL.len());
    for fault in Fault::ALL {
        let stages: Vec<Stage> = hits.iter().filter(|hit| hit.fault == fault).map(|hit| hit.stage).collect();
        let distinct = Stage::ALL.iter().filter(|stage| stages.contains(stage)).count();
        let failures = failed.iter().filter(|kind| **kind == fault).count();
        println!("| {fault:?} | {} | {failures} | {distinct} |", stages.len());
    }
}

fn print_resumptions(hits: &[Hit]) {
    println!("\n| Work resumes after | Times | Median | Worst | Target | Over it |\n|---|---|---|---|---|---|");
    for (cause, faults, target) in TARGETS {
        let mut times: Vec<Duration> =
            hits.iter().filter(|hit| faults.contains(&hit.fault)).filter_map(|hit| hit.resumed_after).collect();
        times.sort();
        let Some(worst) = times.last() else { continue };
        let (median, over) =
            (times[times.len() / 2].as_secs_f64(), times.iter().filter(|time| **time > target).count());
        println!("| {cause} | {} | {median:.2} s | {:.2} s | {target:?} | {over} |", times.len(), worst.as_secs_f64());
    }
}
