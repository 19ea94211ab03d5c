//! A server's time, as a test controls it.

use std::time::{Duration, SystemTime};

use crate::deployment::ClockChange;
use crate::net::Remote;

/// The one clock that the nodes of a deployment follow: their TTLs, field expiry, `TIME`, stream IDs, idle times,
/// LRU, blocking timeouts, `CLIENT PAUSE`, failovers and [delays](crate::Fault::delay).
///
/// It starts at the system's time, running. When a change returns, everything that fell due has
/// been done and its replies have been sent. It has nothing to do with `tokio::time::pause`, so a
/// test can use both.
///
/// ```
/// use std::time::Duration;
///
/// let server = resp_server_mini::Server::start()?;
/// server.clock().freeze();
/// server.run(["SET", "session", "7", "EX", "3600"])?;
/// server.clock().advance(Duration::from_secs(3599));
/// assert_eq!(server.run(["TTL", "session"])?.as_integer(), Some(1));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Clock<'a>(pub(super) &'a Remote);

fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

impl Clock<'_> {
    /// Stops it, so that it moves only by [`Self::advance`] and [`Self::set`].
    pub fn freeze(self) {
        self.change(ClockChange::Freeze);
    }

    /// Lets it run again from where it stands.
    pub fn resume(self) {
        self.change(ClockChange::Resume);
    }

    /// Moves it forward in one jump, frozen or not. It stops at the end of the year 9999.
    pub fn advance(self, by: Duration) {
        self.change(ClockChange::Advance(micros(by)));
    }

    /// Moves it forward or back, frozen or not, to a time between 1970 and the end of 9999. A key
    /// that has expired does not come back.
    pub fn set(self, time: SystemTime) {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.change(ClockChange::Set(micros(since_epoch)));
    }

    /// The time that it shows.
    pub fn now(self) -> SystemTime {
        let now = self.0.order(|net| net.deployment.clock.now());
        SystemTime::UNIX_EPOCH + Duration::from_micros(now.cast_unsigned())
    }

    fn change(self, change: ClockChange) {
        self.0.order(move |net| net.deployment.change_clock(change));
    }
}
