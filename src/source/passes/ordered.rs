//! Runs jobs on every thread of the rayon pool, and gathers each lane's results in order.
//!
//! There is no thread for reading or gathering: a free worker draws the next job from the first
//! lane that no one is drawing from, and the worker that completes the next result gathers it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::locks::lock;

/// At most `limit` jobs are drawn and not yet gathered. A break from `gather` drops those, and is
/// returned.
pub fn run<L: Iterator + Send, T: Send, B: Send>(
    lanes: Vec<L>,
    limit: usize,
    work: impl Fn(L::Item) -> T + Sync,
    gather: impl FnMut(T) -> ControlFlow<B> + Send,
) -> Option<B> {
    let state = State {
        results: lanes
            .iter()
            .map(|_| Results {
                first: 0,
                slots: VecDeque::new(),
            })
            .collect(),
        unfinished: lanes.len(),
        idle: lanes.into_iter().enumerate().collect(),
        free: limit.max(1),
        ready: VecDeque::new(),
        gather: Some(gather),
        stopped: false,
    };
    let runner = Runner {
        state: Mutex::new(state),
        changed: Condvar::new(),
    };
    // One loop a thread. Spawned loops could be stolen by a thread inside `work`, and then wait for
    // its own result.
    rayon::broadcast(|_| runner.serve(&work))
        .into_iter()
        .flatten()
        .next()
}

struct Runner<L, T, G> {
    state: Mutex<State<L, T, G>>,
    changed: Condvar,
}

struct State<L, T, G> {
    idle: BTreeMap<usize, L>,
    unfinished: usize,
    free: usize,
    results: Vec<Results<T>>,
    ready: VecDeque<T>,
    /// Taken by the worker that is gathering.
    gather: Option<G>,
    stopped: bool,
}

/// A slot for each job of one lane, from the number `first` on.
struct Results<T> {
    first: usize,
    slots: VecDeque<Option<T>>,
}

impl<L: Iterator, T, G> Runner<L, T, G> {
    fn serve<B>(&self, work: impl Fn(L::Item) -> T) -> Option<B>
    where
        G: FnMut(T) -> ControlFlow<B>,
    {
        let _guard = StopOnPanic(self);
        loop {
            let (lane, number, job) = self.draw()?;
            let result = work(job);
            let mut state = lock(&self.state);
            let State { results, ready, .. } = &mut *state;
            let Results { first, slots } = &mut results[lane];
            slots[number - *first] = Some(result);
            while slots.front().is_some_and(Option::is_some) {
                ready.extend(slots.pop_front().flatten());
                *first += 1;
            }
            if let ControlFlow::Break(outcome) = self.gather_ready(state) {
                self.stop();
                return Some(outcome);
            }
        }
    }

    fn draw(&self) -> Option<(usize, usize, L::Item)> {
        let mut state = lock(&self.state);
        while !state.stopped && state.unfinished > 0 {
            let next = if state.free > 0 {
                state.idle.pop_first()
            } else {
                None
            };
            let Some((lane, mut jobs)) = next else {
                state = self
                    .changed
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            state.free -= 1;
            drop(state);
            let job = jobs.next();
            state = lock(&self.state);
            self.changed.notify_all();
            if let Some(job) = job {
                state.idle.insert(lane, jobs);
                let Results { first, slots } = &mut state.results[lane];
                slots.push_back(None);
                return Some((lane, *first + slots.len() - 1, job));
            }
            state.free += 1;
            state.unfinished -= 1;
        }
        None
    }

    fn gather_ready<'a, B>(&'a self, mut state: MutexGuard<'a, State<L, T, G>>) -> ControlFlow<B>
    where
        G: FnMut(T) -> ControlFlow<B>,
    {
        let Some(mut gather) = state.gather.take() else {
            return ControlFlow::Continue(());
        };
        while let Some(result) = state.ready.pop_front() {
            drop(state);
            gather(result)?;
            state = lock(&self.state);
            state.free += 1;
            self.changed.notify_all();
        }
        state.gather = Some(gather);
        ControlFlow::Continue(())
    }
}

impl<L, T, G> Runner<L, T, G> {
    fn stop(&self) {
        lock(&self.state).stopped = true;
        self.changed.notify_all();
    }
}

/// Without it, the other workers would wait for ever for the result of one that panicked.
struct StopOnPanic<'a, L, T, G>(&'a Runner<L, T, G>);

impl<L, T, G> Drop for StopOnPanic<'_, L, T, G> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use super::*;

    fn pool(threads: usize) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
    }

    #[test]
    fn keeps_each_lane_in_order_and_within_the_limit() {
        for (threads, limit) in [(1, 1), (1, 4), (4, 1), (4, 3), (8, 16)] {
            let in_flight = AtomicUsize::new(0);
            let mut seen = vec![Vec::new(); 5];
            let lanes = (0..5)
                .map(|lane| (0..10 * lane).map(move |job| (lane, job)))
                .collect();
            let work = |(lane, job): (usize, usize)| {
                assert!(in_flight.fetch_add(1, Ordering::SeqCst) < limit);
                std::thread::sleep(Duration::from_micros((job * 7 % 5 * 100) as u64));
                (lane, job)
            };
            let gather = |(lane, job): (usize, usize)| {
                in_flight.fetch_sub(1, Ordering::SeqCst);
                seen[lane].push(job);
                ControlFlow::<()>::Continue(())
            };
            assert_eq!(
                pool(threads).install(|| run(lanes, limit, work, gather)),
                None
            );
            assert!(
                seen.into_iter()
                    .enumerate()
                    .all(|(lane, jobs)| jobs.into_iter().eq(0..10 * lane))
            );
        }
    }

    #[test]
    fn a_break_or_a_panic_ends_an_endless_lane() {
        let stop_at_9 = |job| {
            if job == 9 {
                ControlFlow::Break(job)
            } else {
                ControlFlow::Continue(())
            }
        };
        assert_eq!(
            pool(3).install(|| run(vec![0..], 4, |job| job, stop_at_9)),
            Some(9)
        );
        let panics = || {
            pool(3).install(|| {
                run(
                    vec![0..],
                    4,
                    |job| if job == 5 { panic!() } else { job },
                    stop_at_9,
                )
            })
        };
        assert!(std::panic::catch_unwind(panics).is_err());
    }
}
