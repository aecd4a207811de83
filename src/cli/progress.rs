//! Shows how far a run has come: as a bar on a terminal, and else as a line now and then.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use super::terminal::tell;
use crate::pipeline::{Control, Phase, Progress};

const REDRAW: Duration = Duration::from_millis(100);
/// A short run prints no line. The wait doubles after each, up to the longest.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Returns when the sender of `ended` is dropped.
pub fn show(control: &Control, ended: &Receiver<()>) {
    let goes_on_after = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !io::stderr().is_terminal() {
        let (start, mut wait) = (Instant::now(), FIRST_WAIT);
        while goes_on_after(wait) {
            tell(line(control.progress(), start.elapsed()));
            wait = LONGEST_WAIT.min(2 * wait);
        }
        return;
    }
    let template = "{msg:7} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
    let style = ProgressStyle::with_template(template).expect("a valid template");
    let bar = ProgressBar::no_length().with_style(style);
    while goes_on_after(REDRAW) {
        let progress = control.progress();
        if progress.done < bar.position() {
            bar.reset();
        }
        bar.set_length(progress.total.max(progress.done));
        bar.set_position(progress.done);
        bar.set_message(verb(progress.phase));
    }
    bar.finish_and_clear();
}

fn verb(phase: Phase) -> &'static str {
    match phase {
        Phase::Reading => "Reading",
        Phase::Writing => "Writing",
    }
}

fn line(progress: Progress, elapsed: Duration) -> String {
    let Progress { phase, done, total } = progress;
    let mut line = format!("{} after {} s", verb(phase), elapsed.as_secs());
    if total > 0 {
        let [done, total] = [done, total.max(done)];
        let (bytes, all) = (DecimalBytes(done), DecimalBytes(total));
        line += &format!(": {bytes} of {all} ({}%)", 100 * done / total);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_the_share_that_is_done_once_the_total_is_known() {
        let line = |done, total| {
            let phase = Phase::Reading;
            line(Progress { phase, done, total }, FIRST_WAIT)
        };
        assert_eq!(line(0, 0), "Reading after 5 s");
        assert_eq!(line(250, 1000), "Reading after 5 s: 250 B of 1.00 kB (25%)");
    }
}
