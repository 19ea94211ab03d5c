//! Times in replies.

use std::time::{Duration, SystemTime};

use crate::Error;

pub(crate) fn since_1970(span: Duration) -> Result<SystemTime, Error> {
    let time = SystemTime::UNIX_EPOCH.checked_add(span);
    time.ok_or_else(|| Error::mismatch("the time is out of this system's range"))
}

pub(super) fn millis(count: i64) -> Duration {
    optional_millis(Some(count)).unwrap_or_default()
}

/// A negative number stands for "never".
pub(super) fn optional_millis(count: Option<i64>) -> Option<Duration> {
    count?.try_into().ok().map(Duration::from_millis)
}
